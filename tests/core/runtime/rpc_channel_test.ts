import assert from "node:assert/strict";
import { CommandError, InputError } from "../../../core/base/errors.ts";
import { RpcChannel } from "../../../core/runtime/rpc_channel.ts";

/** Connects a client that serves `clientService` to a server that serves `serverService`. */
function connectServices(serverService, clientService = {}) {
  const { port1, port2 } = new MessageChannel();
  return {
    client: new RpcChannel(port1, clientService),
    server: new RpcChannel(port2, serverService),
    [Symbol.dispose]: () => (port1.close(), port2.close()),
  };
}

Deno.test("concurrent calls get their own results, in the order in which they finish", async () => {
  const { promise, resolve } = Promise.withResolvers();
  using connection = connectServices({ waitForValue: () => promise, addNumbers: (a, b) => a + b });
  const pendingCall = connection.client.call("waitForValue");
  assert.equal(await connection.client.call("addNumbers", 2, 3), 5);
  resolve(Float64Array.of(7));
  assert.deepEqual(await pendingCall, Float64Array.of(7));
});

Deno.test("a failed call rejects with a CommandError, and the channel stays usable", async () => {
  using connection = connectServices({
    rejectInput: () => Promise.reject(new InputError("bad input")),
    throwTypeError: () => null.property,
    returnFunction: () => () => {},
    echoValue: (value) => value,
  });
  const { client } = connection;
  await assert.rejects(client.call("rejectInput"), CommandError);
  await assert.rejects(client.call("rejectInput"), { message: "bad input", status: 2 });
  await assert.rejects(client.call("throwTypeError"), {
    message: /^Internal error: TypeError.*throwTypeError/s,
    status: 3,
  });
  await assert.rejects(client.call("returnFunction"), { message: /^Internal error: DataCloneError/, status: 3 });
  await assert.rejects(client.call("missingMethod"), { message: /^Internal error/, status: 3 });
  assert.equal(await client.call("echoValue", 1), 1);
});

Deno.test("a notification that throws rejects the pending calls of its receiver", async () => {
  const error = new Error("the handler failed");
  using connection = connectServices({ waitForever: () => new Promise(() => {}) }, {
    fail: () => Promise.reject(error),
  });
  const calls = [connection.client.call("waitForever"), connection.client.call("waitForever")];
  connection.server.notify("fail");
  assert.deepEqual(await Promise.allSettled(calls), calls.map(() => ({ status: "rejected", reason: error })));
});

Deno.test("a MessagePort argument is transferred, by a call and by a notification", async () => {
  using connection = connectServices({ sendGreeting: (port) => (port.postMessage("hello"), port.close()) });
  for (const method of ["call", "notify"]) {
    const { port1, port2 } = new MessageChannel();
    const received = new Promise((resolve) => port2.onmessage = ({ data }) => resolve(data));
    await connection.client[method]("sendGreeting", port1);
    assert.equal(await received, "hello");
    port2.close();
  }
});
