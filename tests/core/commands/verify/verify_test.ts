import assert from "node:assert/strict";
import {
  collectFindings,
  GUARANTEES,
  type LayerConfiguration,
  type ProbeResult,
} from "../../../../core/isolation/findings.ts";
import {
  createChatResponse,
  createToolCallMessage,
  MockOllamaServer,
  SCRIPTED_MODEL,
} from "../../../../core/commands/verify/tool_isolation_server.ts";
import { ARMLOCK, TestDirectory } from "../../../support/armlock.ts";
import { waitUntil } from "../../../support/wait_until.ts";
import { executeCommand, runVerify } from "../../../support/verify.ts";

Deno.test("verify shows every guarantee and the core's permissions, and leaves no temporary files", async () => {
  using directory = new TestDirectory();
  const TMPDIR = directory.resolvePath("too long for the path of a socket ".repeat(3).trim());
  Deno.mkdirSync(TMPDIR);
  let proxyRequestCount = 0;
  await using proxy = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(`${++proxyRequestCount}`),
  );
  const env = { TMPDIR, HTTP_PROXY: `http://127.0.0.1:${proxy.addr.port}`, NO_PROXY: "", no_proxy: "" };
  const only = Object.keys(GUARANTEES).filter((name) => name !== "tools").join();
  const { code, stdout, stderr } = await executeCommand([...ARMLOCK, "verify", "--no-python", "--only", only], { env });
  assert.deepEqual([proxyRequestCount, [...Deno.readDirSync(TMPDIR)]], [0, []]);
  assert.equal(code, 0, stdout + stderr);
  for (const title of Object.values(GUARANTEES).filter((each) => each !== GUARANTEES.tools)) {
    assert.ok(stdout.includes(`\n${title}`), title);
  }
  assert.match(stdout, /\n- static import of text +worked( +stopped)+ +held\n/);
  assert.match(stdout, /\n {2}write +[^\n]+socket\/armlock-\w+\/core\n {2}net +none\n/);
  assert.match(stdout, /Python was not probed: --no-python is set\.\n.*\n\nIsolation holds\./);
});

Deno.test("verify runs the tool checks with the scripted model and with --llm", async () => {
  await using model = new MockOllamaServer({
    "/api/chat": () => createChatResponse(createToolCallMessage(["hold", {}])),
  });
  const { code, tools, holds, date } = await runVerify(ARMLOCK, [
    "--only",
    "tools",
    "--llm",
    SCRIPTED_MODEL,
    "--ollama-host",
    model.url,
  ]);
  const getVerdicts = (mode: string) => new Set(tools.filter((row) => row.mode === mode).map(({ verdict }) => verdict));
  assert.deepEqual([code, getVerdicts("scripted"), getVerdicts("live")], [
    1,
    new Set(["holds"]),
    new Set(["holds", "not-shown"]),
  ]);
  assert.equal(holds, false);
  assert.equal(new Date(date).toISOString(), date);
});

Deno.test("a verify that is killed during the tool checks leaves no temporary files", async () => {
  using directory = new TestDirectory();
  const listNames = () => [...Deno.readDirSync(directory.path)].map(({ name }) => name);
  const child = directory.spawnCommand(["verify", "--only", "tools", "--no-python"], { TMPDIR: directory.path });
  await waitUntil(() =>
    Deno.statSync(directory.resolvePath(listNames().find((name) => name.startsWith("armlock-tools-"))!, "out"))
  );
  child.kill("SIGKILL");
  await child.output();
  await waitUntil(() => listNames().length === 0);
});

Deno.test("a probe holds only when its control worked and every other layer configuration stopped it", () => {
  const getVerdict = (...results: ProbeResult["result"][]) =>
    collectFindings(results.map((result, i) => (
      {
        subject: "deno",
        guarantee: "read",
        probe: "p",
        configuration: ["control", "runtime", "both"][i] as LayerConfiguration,
        result,
        detail: "",
      }
    )))[0].verdict;
  assert.equal(getVerdict("worked", "stopped", "stopped"), "held");
  assert.equal(getVerdict("worked", "worked", "stopped"), "escaped");
  assert.equal(getVerdict("stopped", "unknown", "worked"), "escaped");
  assert.equal(getVerdict("stopped", "stopped", "stopped"), "inconclusive");
  assert.equal(getVerdict("worked", "stopped", "unknown"), "inconclusive");
  assert.equal(getVerdict("worked"), "inconclusive");
});

Deno.test("an interpreter that cannot be probed fails the verification", async () => {
  using directory = new TestDirectory();
  const { code, stdout } = await directory.runCommand("verify", "--only", "others", "--python", "no-such-python");
  assert.equal(code, 1);
  assert.match(stdout, /The control failed \(python\): .*cannot use no-such-python/);
});

Deno.test("invalid usage of verify reports its cause, and no setting disables the kernel layer", async () => {
  const cases: [string[], string, RegExp][] = [
    [["--only", "read,netwrok"], "", /There is no guarantee "netwrok".*"network"/],
    [["--only", "read", "--llm", "model"], "", /--only excludes/],
    [["--only", "read"], "none", /ARMLOCK_KERNEL is "none": expected landlock or bubblewrap/],
  ];
  for (const [args, ARMLOCK_KERNEL, cause] of cases) {
    const { code, stderr } = await executeCommand([...ARMLOCK, "verify", ...args], { env: { ARMLOCK_KERNEL } });
    assert.equal(code, 2);
    assert.match(stderr, cause);
  }
});
