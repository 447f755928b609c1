import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { createChildFilter } from "../../../sandbox/confinement/plan.ts";
import { createPythonGuest, createTemporaryDirectory, GUESTS_DIRECTORY, runGuest, testEachBackend } from "./harness.ts";

const SANDBOX_DIRECTORY = fileURLToPath(new URL("../../../sandbox", import.meta.url));

testEachBackend("a fork server's child can neither fork nor signal another process", async (backend) => {
  const guest = createPythonGuest(`${GUESTS_DIRECTORY}/fork_children.py`, JSON.stringify(createChildFilter()));
  guest.env.PYTHONPATH = SANDBOX_DIRECTORY;
  guest.policy.read.push(SANDBOX_DIRECTORY);
  guest.policy.forkServer = { pipeDirectory: createTemporaryDirectory() };
  const [serverOperations, childOperations] = (await runGuest(guest, backend)).split("\n").map((line) =>
    JSON.parse(line)
  );
  assert.deepEqual(childOperations, ["start a thread", "kill itself", "tgkill itself"]);
  assert.deepEqual(
    serverOperations,
    [...childOperations, "fork", "kill the server", "tgkill the server", "set the parent-death signal"],
  );
});
