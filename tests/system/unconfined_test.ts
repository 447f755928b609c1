import assert from "node:assert/strict";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";

const PYTHON_PD = `import random

def start(episode):
    gain = 8 + random.random() / 100
    STATEMENT
    return lambda o: [gain * (t - p) - 3 * v for t, p, v in zip(episode.goal.joints, o.position, o.velocity)]
`;

/** Starts a command whose standard input stays open. `readUntil` consumes its standard error up to a match. */
function startInteractively(directory: TestDirectory, ...args: string[]) {
  const child = new Deno.Command(ARMLOCK[0], {
    args: [...ARMLOCK.slice(1), ...args],
    cwd: directory.path,
    env: { NO_COLOR: "1", ARMLOCK_CWD: "" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const [writer, reader] = [child.stdin.getWriter(), child.stderr.pipeThrough(new TextDecoderStream()).getReader()];
  let text = "";
  return {
    writeLine: (line: string) => writer.write(new TextEncoder().encode(`${line}\n`)),
    async readUntil(pattern: RegExp) {
      while (!pattern.test(text)) text += (await reader.read()).value ?? assert.fail(`No ${pattern} in: ${text}`);
      const match = pattern.exec(text)!;
      text = text.slice(match.index + match[0].length);
      return match;
    },
    async waitForExit() {
      await writer.close();
      while (!(await reader.read()).done);
      return { stdout: await new Response(child.stdout).text(), ...await child.status };
    },
  };
}

Deno.test("breakpoint() stops an unconfined episode, which then gives the trace that it has in the sandbox", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    "debugged.py": PYTHON_PD.replace("STATEMENT", "breakpoint()"),
    "plain.py": PYTHON_PD.replace("STATEMENT", "pass"),
  });
  const session = startInteractively(
    directory,
    "run",
    "debugged.py",
    "--suite=suite.json",
    "--unconfined",
    "--out=out",
  );
  await session.readUntil(/^Unconfined: /);
  for (const target of ["0.1", "0.2"]) {
    await session.readUntil(/debugged\.py\(\d\)start\(\)[^]*\(Pdb\) /);
    await session.writeLine("p int(gain), float(episode.goal.joints[0])");
    assert.equal((await session.readUntil(/(.*)\n\(Pdb\) /))[1], `(8, ${target})`);
    await session.writeLine("continue");
  }
  const { code, stdout } = await session.waitForExit();
  assert.equal(code, 0);
  assert.match(stdout, /2\/2 \(100%\)[^]*\nUnconfined: no sandbox and no limits\./);
  assert.doesNotMatch(stdout, /Pdb/);

  const [unconfined, confined] = [
    directory.openRun("out"),
    await directory.runPlugins("plain.py", "--suite=suite.json"),
  ];
  const listHashes = ({ receipts }: typeof unconfined) => receipts.map(({ trace }) => trace.sha256);
  assert.deepEqual(listHashes(unconfined), listHashes(confined));
  const { settings, confinement } = unconfined.record;
  assert.deepEqual([settings.unconfined, confinement.layers, confinement.kernel], [true, [], null]);
  assert.equal(confined.record.settings.unconfined, undefined);
  assert.match((await directory.runCommand("replay", "out")).stdout, /^Confirmed[^]*The run was unconfined/);
  assert.equal((await directory.runCommand("audit", "out", "--fail-on-denied")).code, 3);
});

Deno.test("Deno's inspector stops at a debugger statement, reads a variable and resumes", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "debugged.ts": createPluginSource({ start: "const answer: number = 6 * 7;\n  debugger;\n  console.log(answer);" }),
  });
  const args = ["debugged.ts", "--suite=suite.json", "--unconfined", "--inspect-port=0", "--json"];
  const session = startInteractively(directory, "run", ...args);
  const socket = new WebSocket((await session.readUntil(/(ws:\/\/127\.0\.0\.1:\S+)\s/))[1]);
  const send = (id: number, method: string, params = {}) => socket.send(JSON.stringify({ id, method, params }));
  const observed: Record<string, unknown> = {};
  const urlsByScript = new Map<string, string>();
  socket.onopen = () => {
    send(1, "Debugger.enable");
    send(2, "Runtime.runIfWaitingForDebugger");
  };
  socket.onmessage = ({ data }) => {
    const { id, method, params, result } = JSON.parse(data);
    if (method === "Debugger.scriptParsed") urlsByScript.set(params.scriptId, params.url);
    if (method === "Debugger.paused") {
      const [{ callFrameId, location: { scriptId, lineNumber } }] = params.callFrames;
      observed.location = `${urlsByScript.get(scriptId)}:${lineNumber + 1}`;
      send(3, "Debugger.evaluateOnCallFrame", { callFrameId, expression: "answer" });
    }
    if (id !== 3) return;
    observed.value = result.result.value;
    send(4, "Debugger.resume");
  };
  await new Promise((resolve) => socket.onclose = resolve);
  const { results, unconfined } = JSON.parse((await session.waitForExit()).stdout);
  assert.deepEqual(observed, { location: "plugin:///debugged.ts:5", value: 42 });
  assert.deepEqual([results[0].succeeded, unconfined], [1, true]);
});

Deno.test("check --unconfined has the user's permissions and no limit, and grade refuses the option", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "data.txt": "" });
  const top = `Deno.statSync(${JSON.stringify(directory.resolvePath("data.txt"))});
    for (const end = Date.now() + 200; Date.now() < end;);`;
  directory.writeFile("class/reader.ts", createPluginSource({ top }));
  const args = ["class/reader.ts", "--suite=suite.json", "--cpu-limit=0.05"];
  const check = await directory.runCommand("check", ...args, "--unconfined");
  assert.equal(check.code, 0, check.stdout + check.stderr);
  assert.match(check.stderr, /^Unconfined: /);
  const inspect = await directory.runCommand("check", ...args, "--inspect");
  assert.deepEqual([inspect.code, /--inspect needs --unconfined/.test(inspect.stderr)], [2, true]);
  const grade = await directory.runCommand("grade", "class", "--suite=suite.json", "--unconfined");
  assert.deepEqual([grade.code, /grade refuses --unconfined/.test(grade.stderr)], [2, true]);
});
