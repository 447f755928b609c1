import assert from "node:assert/strict";
import { join, relative } from "node:path";
import { quoteShellArgument } from "../../core/base/escape.ts";
import { ARMLOCK, ROOT, TestDirectory } from "../support/armlock.ts";
import { writeSolution } from "../support/exercise.ts";

const TUTORIAL = Deno.readTextFileSync(`${ROOT}/docs/tutorial.md`);
const CODE_BLOCK_OR_DIRECTIVE =
  /^```(\w+)\n(.*?)^```$|^<!-- .*? (solves the exercise|makes that mistake) here\. -->$/gms;
const NETWORK_SOURCE = Deno.readTextFileSync(`${ROOT}/plugins/imitation/network.ts`);
const collapseSpaces = (text: string) => text.replace(/ +/g, " ").trim();

/** The fixture's `gradient` uses finite differences, so the tutorial's check would compare it with itself. */
function useBackpropagation(solution: string) {
  return `import { backward } from "./network.ts";\n${solution.slice(0, solution.indexOf("export function gradient"))}
    export const gradient = (weights, input, target) => backward(weights, [{ input, target }]).gradient;`;
}

/** Runs each line in a new `sh`, and preserves the working directory and `HASH` between lines. */
class Shell {
  /** Relative to the test directory. */
  workingDirectory = ".";
  stdout = "";
  stderr = "";
  #hash = "";

  constructor(readonly directory: TestDirectory) {}

  resolvePath(path: string) {
    return join(this.workingDirectory, path);
  }

  async runLine(line: string) {
    const root = Deno.realPathSync(this.directory.path);
    const script = `armlock() { ${ARMLOCK.map(quoteShellArgument).join(" ")} "$@"; }
      ${line}\nstatus=$?; { pwd -P; echo "$HASH"; } > "$STATE_FILE"; exit $status`;
    const env = { NO_COLOR: "1", ARMLOCK_CWD: "", HASH: this.#hash, STATE_FILE: join(root, "shell_state") };
    const cwd = join(root, this.workingDirectory);
    const { code, stdout, stderr } = await new Deno.Command("sh", { args: ["-c", script], cwd, env }).output();
    [this.stdout, this.stderr] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
    const expectedStatus = Number(/# exits (\d)$/.exec(line)?.[1] ?? 0);
    assert.equal(code, expectedStatus, `${line}\n${this.stdout}${this.stderr}`);
    const [workingDirectory, hash] = this.directory.readFile("shell_state").split("\n");
    [this.workingDirectory, this.#hash] = [relative(root, workingDirectory), hash];
  }
}

async function followTutorial(directory: TestDirectory, markdown: string) {
  const shell = new Shell(directory);
  const executedCommands = new Set<string>();
  for (const [, language, body, directive] of markdown.matchAll(CODE_BLOCK_OR_DIRECTIVE)) {
    const controllerPath = shell.resolvePath("my_arm/controller.ts");
    if (directive === "solves the exercise") {
      directory.writeFile(shell.resolvePath("my_arm/network.ts"), NETWORK_SOURCE);
      writeSolution(directory, controllerPath, useBackpropagation);
    } else if (directive) {
      writeSolution(directory, controllerPath, (text) => text.replace("- 3 * speed", "+ 3 * speed"));
    } else if (language === "ts") directory.writeFile(controllerPath, directory.readFile(controllerPath) + body);
    else if (language === "jsonc") directory.writeFile(shell.resolvePath(/^\/\/ (.*)/.exec(body)![1]), body);
    for (const line of body?.trim().split("\n") ?? []) {
      if (language === "sh") {
        await shell.runLine(line);
        executedCommands.add(/armlock (\w+)/.exec(line)?.[1] ?? "");
      } else if (language === "text") {
        assert.ok(collapseSpaces(shell.stdout).includes(collapseSpaces(line)), `${line}\nis not in\n${shell.stdout}`);
      }
    }
  }
  return { shell, executedCommands };
}

Deno.test("the tutorial's commands have the exit statuses and the output that it shows", async (test) => {
  using directory = new TestDirectory();
  const { shell, executedCommands } = await followTutorial(directory, TUTORIAL);
  for (const command of ["run", "trace", "new", "check", "train", "freeze", "replay"]) {
    assert.ok(executedCommands.has(command));
  }
  const { record, receipts } = directory.openRun(shell.resolvePath("runs/final"));
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "timeout"]);
  assert.equal(record.scenarios.public, false);
  assert.equal(directory.openRun(shell.resolvePath("runs/baseline")).record.scenarios.public, true);

  await test.step("a second pass from the same directory meets no file of the first", async () => {
    // The later sections write only to relative paths, so repeating them would test nothing more.
    const secondPass = await followTutorial(directory, TUTORIAL.slice(0, TUTORIAL.indexOf("\n## 2.")));
    assert.ok(secondPass.executedCommands.has("run"));
    assert.notEqual(secondPass.shell.workingDirectory, shell.workingDirectory);
  });

  await test.step("its finite-difference check rejects a wrong derivative of the activation", async () => {
    directory.writeFile(shell.resolvePath("my_arm/network.ts"), NETWORK_SOURCE.replace(" * Math.sqrt(complement)", ""));
    await shell.runLine("armlock train my_arm --out wrong.json # exits 2");
    assert.match(shell.stderr, /Derivative 0 is \S+, but finite differences give/);
  });
});
