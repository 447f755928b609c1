import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, TestDirectory } from "../support/armlock.ts";

const README = Deno.readTextFileSync(join(ROOT, "README.md"));
const getCodeBlocks = (language: string) =>
  [...README.matchAll(/^```(\w+)\n([^]*?)^```/gm)].filter((match) => match[1] === language).map((match) => match[2]);
const parseCommands = (block: string) => block.trim().split("\n").map((line) => line.replace(/ *#.*/, "").split(" "));

Deno.test("the README's demo prints what the README shows", async () => {
  using directory = new TestDirectory();
  const [[, , , ...demo]] = parseCommands(getCodeBlocks("sh")[0]);
  const args = demo.toSpliced(1, 0, `--config=${join(ROOT, "deno.json")}`);
  const options = { args, cwd: directory.path, env: { INIT_CWD: directory.path } };
  const { code, stdout } = await new Deno.Command(Deno.execPath(), options).output();
  const output = new TextDecoder().decode(stdout);
  assert.equal(code, 0);
  assert.ok(output.startsWith(getCodeBlocks("text")[0]), output);
  assert.match(output, /ik +2\/2/);
});

Deno.test("the README's plugin and its commands work", async () => {
  using directory = new TestDirectory({ "mine.ts": getCodeBlocks("ts")[0] });
  const outputs = [];
  // The third block needs a class, so the tests of `handout` and `grade` cover it.
  const [, writing, , auditing] = getCodeBlocks("sh");
  for (const [, ...args] of parseCommands(writing + auditing)) {
    const { code, stdout, stderr } = await directory.runCommand(...args);
    assert.equal(code, 0, stdout + stderr);
    outputs.push(stdout);
  }
  assert.match(outputs[0], /mine\.ts +50\/50/);
  assert.ok(existsSync(directory.resolvePath("runs/first/report.html")));
});
