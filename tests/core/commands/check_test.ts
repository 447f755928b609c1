import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { SOLUTION } from "../../support/exercise.ts";

Deno.test("the unmodified exercise fails, and prints what to implement", async () => {
  using directory = new TestDirectory();
  const { code, stdout } = await directory.runCommand("check", "learner");
  assert.equal(code, 1);
  assert.match(stdout, /FAIL +torque +not written yet \(at controller\.ts:\d+\)\n +to do +Return 8 × error/);
  assert.match(stdout, /FAIL +tipPosition .*\n.*\n- +estimate +optional/);
});

Deno.test("a single-file exercise is checked, and its log, its exception and the input of an infinite loop are reported", async () => {
  const source = SOLUTION
    .replace("return Math.max(-8", 'console.log("a\\nok    \\x1b[2J", error); return -Math.max(-8')
    .replace("const forearmAngle", "if (elbow > 1) null.x; const forearmAngle")
    .replace("const [q1", "while (gain > 0); const [q1");
  using directory = new TestDirectory({ "mine.ts": source + createPluginSource() });
  const { code, stdout } = await directory.runCommand("check", "mine.ts", "--cpu-limit", "0.5");
  assert.equal(code, 1);
  assert.match(stdout, /expected +1\n +actual +-1\n +printed +a\n +ok +\\u001b\[2J 0\.5\n +hint +Check the sign/);
  assert.match(stdout, /actual +TypeError: .*\(at mine\.ts:6\)/);
  assert.match(stdout, /FAIL +estimate +cpu-limit: .*\n +input +previous = \[0, 0, 0, 0\].*gain = 0\.1/);
});

Deno.test("each contract violation fails the corresponding check", async () => {
  const cases: Record<string, [source: string, checkName: string, expectedMessage: RegExp]> = {
    "syntax.ts": ["const a = ;", "loads", /SyntaxError.*syntax\.ts:1/],
    "none.ts": ["export const a = 1;", "starts", /export default function start/],
    "nan.ts": [createPluginSource({ each: "if (time > 0.012) return [0, NaN];" }), "acts", /invalid-action at step 4/],
    "quits.ts": [createPluginSource({ start: 'episode.giveUp("no");' }), "acts", /took no step.*gave-up: no/],
    "clock.ts": [
      createPluginSource({ each: "if (time > 0.007) return [performance.timeOrigin % 1e6 / 1e6, 0];" }),
      "repeats",
      /step 3 of s1/,
    ],
  };
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  for (const [name, [source, checkName, expectedMessage]] of Object.entries(cases)) {
    directory.writeFile(name, source);
    const { code, stdout } = await directory.runCommand("check", name, "--suite", "suite.json", "--json");
    const { passed, findings } = JSON.parse(stdout);
    assert.deepEqual(
      [code, passed, findings.at(-1).name, findings.at(-1).status],
      [1, false, checkName, "fail"],
      stdout,
    );
    assert.match(JSON.stringify(findings.at(-1)), expectedMessage);
  }
});

Deno.test("a plugin is checked in a compatible scene, and may use random numbers and globals, and fail the task", async () => {
  const source = `export const torque = () => 1;
    const count = globalThis.count = (globalThis.count ?? 0) + 1;
    export default ({ giveUp }) => ({ time }) => time > 0.1 ? giveUp("lost") : [Math.random(), count / 10, 0, 0, 0, 0];`;
  using directory = new TestDirectory({
    "six/controller.ts": source,
    "six/plugin.json": { scene: "so101-reach" },
    "six.ts": source,
  });
  for (const [name, scene] of [["six", /in so101-reach: 2 gave-up/], ["six.ts", /valid actions in so101/]] as const) {
    const { code, stdout } = await directory.runCommand("check", name);
    assert.equal(code, 0, stdout);
    assert.match(stdout, scene);
  }
});
