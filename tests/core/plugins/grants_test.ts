import assert from "node:assert/strict";
import { checkGrants } from "../../../core/cli/check_grants.ts";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";

const startServer = (hostname = "127.0.0.1") =>
  Deno.serve({ hostname, port: 0, onListen() {} }, () => new Response("hello"));

Deno.test("a plugin receives the access that it requests and is granted, and no other plugin does", async () => {
  await using grantedServer = startServer();
  await using otherServer = startServer();
  const address = `127.0.0.1:${grantedServer.addr.port}`;
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "data, é/map.txt": "map",
    "more/key.txt": "key",
  });
  const data = directory.resolvePath("data, é");
  const attempts = [
    `Deno.readTextFile(${JSON.stringify(`${data}/map.txt`)})`,
    `Deno.readTextFile(${JSON.stringify(directory.resolvePath("more/key.txt"))})`,
    `Deno.writeTextFile(${JSON.stringify(`${data}/map.txt`)}, "changed")`,
    // The last address is the granted port under another host name.
    ...[address, `127.0.0.1:${otherServer.addr.port}`, `localhost:${grantedServer.addr.port}`]
      .map((host) => `fetch("http://${host}").then((response) => response.text())`),
  ];
  const start = `console.log(...await Promise.all([${attempts}].map((attempt) => attempt.catch(() => "-"))));`;
  const allAccess = { read: [directory.path], net: [address, `127.0.0.1:${otherServer.addr.port}`] };
  const needs = {
    absent: allAccess,
    caller: allAccess,
    reader: { read: ["../data, é"] },
    silent: {},
    wide: allAccess,
  };
  for (const [name, pluginNeeds] of Object.entries(needs)) {
    directory.writeFile(`${name}/controller.js`, createPluginSource({ start }));
    directory.writeFile(`${name}/plugin.json`, { needs: pluginNeeds });
  }
  const grants = [`caller:net=${address}`, "reader:read=data, é", "reader:read=more", "wide:read=more/key.txt"]
    .concat(`silent:read=${data}`, `silent:net=${address}`).flatMap((grant) => ["--grant", grant]);
  const { receipts, log, record, stderr } = await directory.runPlugins(
    ...Object.keys(needs),
    "--suite",
    "suite.json",
    ...grants,
  );

  assert.deepEqual(receipts.map((receipt) => `${receipt.plugin}: ${log(receipt).trim()}`), [
    "absent: - - - - - -",
    "caller: - - - hello - -",
    "reader: map - - - - -",
    "silent: - - - - - -",
    "wide: - key - - - -",
  ]);
  const recordedGrants = record.plugins.map((
    { grants }: { grants: Record<string, string[]> },
  ) => [...grants.read, ...grants.net]);
  assert.deepEqual(recordedGrants, [[], [address], [data], [], [directory.resolvePath("more/key.txt")]]);
  assert.deepEqual(record.confinement.core.net, []);
  assert.match(stderr, /absent requests read=.*, and runs without it/);
  assert.match(stderr, /silent does not request net=.*, so that grant is ignored/);
});

Deno.test("a grant that is ambiguous, or would expose scenarios or results, is refused", () => {
  using directory = new TestDirectory({ "exam/suite.json": "", "out/traces/a": "", "data/a": "" });
  const secrets = {
    "the suite": directory.resolvePath("exam/suite.json"),
    "the run directory": directory.resolvePath("out"),
  };
  const createCheck = (plugin: string, kind: "read" | "net", target: string) => () =>
    checkGrants([{ plugin, kind, target }], ["a", "b.ts", "b.py", "c.ts", "c.ts (2)"], secrets, [5000]);
  for (const plugin of ["a", "x/a/", "b.py", "c", "c.ts (2)"]) {
    createCheck(plugin, "read", directory.resolvePath("data"))();
  }
  assert.throws(createCheck("d", "read", directory.resolvePath("data")), /the plugins are a, b\.ts/);
  assert.throws(createCheck("b", "read", directory.resolvePath("data")), /could mean "b\.ts" or "b\.py"/);
  assert.throws(
    createCheck("second/c.ts", "read", directory.resolvePath("data")),
    /could mean "c\.ts" or "c\.ts \(2\)"/,
  );
  for (const path of ["/", directory.resolvePath("exam"), secrets["the suite"]]) {
    assert.throws(createCheck("a", "read", path), /the suite/);
  }
  assert.throws(createCheck("a", "read", directory.resolvePath("out/traces")), /the run directory/);
  for (const host of ["localhost:11434", "[::1]:5000"]) {
    assert.throws(createCheck("a", "net", host), /model server's port/);
  }
});

Deno.test("a grant is checked after its symbolic links are resolved", async () => {
  using directory = new TestDirectory({ "exam/suite.json": createSuite({}), "tmp/a": "" });
  Deno.symlinkSync("exam", directory.resolvePath("harmless"));
  for (const [path, exposed] of [["harmless", "the suite"], ["tmp", "other plugins' copies"]]) {
    const args = ["run", "pd", "--suite", "exam/suite.json", "--grant", `pd:read=${path}`];
    const { code, stderr } = await directory.spawnCommand(args, { TMPDIR: directory.resolvePath("tmp") }).output();
    assert.equal(code, 2);
    assert.match(new TextDecoder().decode(stderr), new RegExp(`it would expose ${exposed}`));
  }
});

Deno.test("the example policy server produces the same trace as pd, through its granted port", async () => {
  const example = `${ROOT}/examples/policy_server`;
  const args = ["run", "--allow-net=127.0.0.1", `${example}/server.ts`, "0"];
  await using server = new Deno.Command(Deno.execPath(), { args, stderr: "piped", env: { NO_COLOR: "1" } }).spawn();
  let serverOutput = "";
  for await (const text of server.stderr.pipeThrough(new TextDecoderStream())) {
    if (/:\d+\//.test(serverOutput += text)) break;
  }
  const [address] = /127\.0\.0\.1:\d+/.exec(serverOutput)!;
  const readExampleFile = (file: string) =>
    Deno.readTextFileSync(`${example}/remote/${file}`).replaceAll("127.0.0.1:8642", address);
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "remote/controller.ts": readExampleFile("controller.ts"),
    "remote/plugin.json": readExampleFile("plugin.json"),
  });
  const options = ["--suite", "suite.json", "--cpu-limit", "60", "--grant", `remote:net=${address}`];
  const { receipts: [pd, remote] } = await directory.runPlugins("pd", "remote", ...options);
  assert.deepEqual([remote.outcome, remote.trace.sha256], ["success", pd.trace.sha256]);
});
