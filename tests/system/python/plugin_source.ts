// The tests in this directory need a python3 on PATH that has NumPy, SciPy and MuJoCo.
import assert from "node:assert/strict";
import type { TestDirectory } from "../../support/armlock.ts";

export const PYTHON_PD = "8 * (episode.goal.joints - observation.position) - 3 * observation.velocity";
export const PD_WITHOUT_NUMPY =
  "[8 * (g - p) - 3 * v for g, p, v in zip(episode.goal.joints, observation.position, observation.velocity)]";

/** The Python equivalent of `createPluginSource`. `each` is on line 5 if `top` and `start` have one line each. */
export function createPythonSource({ top = "", start = "", each = "", action = PYTHON_PD } = {}) {
  const indent = (code: string, width: number) => code.replace(/^/gm, " ".repeat(width));
  return `${top}\ndef start(episode):\n${indent(start, 4)}\n    def act(observation):\n${indent(each, 8)}
        return ${action}\n    return act\n`;
}

/** Runs python3 outside the sandbox, and returns its standard output. */
export async function runPython(...args: string[]) {
  const { success, stdout, stderr } = await new Deno.Command("python3", { args: ["-B", ...args] }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** Creates an empty virtual environment `name`, and returns the path of its site-packages relative to `directory`. */
export async function createVirtualEnvironment(directory: TestDirectory, name: string) {
  await runPython("-m", "venv", "--without-pip", directory.resolvePath(name));
  const version = Deno.readDirSync(directory.resolvePath(name, "lib")).find(({ isDirectory }) => isDirectory)!.name;
  return `${name}/lib/${version}/site-packages`;
}
