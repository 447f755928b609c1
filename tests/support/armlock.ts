// Runs the `armlock` command in a child process, with a temporary working directory.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { decodeNpy } from "../../core/base/npy.ts";
import type { Receipt } from "../../core/schema/receipt.ts";
import { chooseCompilers } from "./v8_flags.ts";

export const ROOT = dirname(dirname(import.meta.dirname!));
export const FIXTURES = join(ROOT, "tests/fixtures");

/** The Deno flags of the `armlock` task, including its permissions. */
const DENO_FLAGS = JSON.parse(Deno.readTextFileSync(join(ROOT, "deno.json"))).tasks.armlock.match(/--\S+/g);
/** The command line that starts Armlock. */
export const ARMLOCK = [
  Deno.execPath(),
  "run",
  `--config=${join(ROOT, "deno.json")}`,
  ...DENO_FLAGS,
  join(ROOT, "main.ts"),
];

/** Returns the path of a third-party model, or undefined if ARMLOCK_MODELS is unset. A test is then ignored. */
export function findMenagerieModel(file: string) {
  const modelsDirectory = Deno.env.get("ARMLOCK_MODELS");
  return modelsDirectory ? Deno.realPathSync(join(modelsDirectory, file)) : undefined;
}

/** A temporary directory that is removed on disposal. Declare it with `using`. */
export class TestDirectory {
  readonly path = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "armlock test, é " }));
  /** Environment variables for every command that runs in this directory. */
  env: Record<string, string> = {};
  #runCount = 0;

  /** `files` maps relative paths to their content, as for `writeFile`. */
  constructor(files: Record<string, unknown> = {}) {
    for (const [name, content] of Object.entries(files)) this.writeFile(name, content);
  }

  resolvePath(...names: string[]) {
    return join(this.path, ...names);
  }

  /** Writes bytes or a string unchanged, and any other value as JSON. */
  writeFile(name: string, content: unknown) {
    const path = this.resolvePath(name);
    Deno.mkdirSync(dirname(path), { recursive: true });
    if (content instanceof Uint8Array) Deno.writeFileSync(path, content);
    else Deno.writeTextFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }

  readFile(...names: string[]) {
    return Deno.readTextFileSync(this.resolvePath(...names));
  }

  spawnCommand(args: string[], env: Record<string, string> = {}) {
    return new Deno.Command(ARMLOCK[0], {
      args: [...ARMLOCK.slice(1), ...args],
      cwd: this.path,
      env: { NO_COLOR: "1", ARMLOCK_CWD: "", ...chooseCompilers(args), ...this.env, ...env },
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
  }

  async runCommand(...args: string[]) {
    const { code, stdout, stderr } = await this.spawnCommand(args).output();
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  /** Runs `armlock run` into a new run directory, asserts that it exits 0, and opens that directory. */
  async runPlugins(...args: string[]) {
    const out = `run-${this.#runCount++}`;
    const result = await this.runCommand("run", ...args, "--out", out);
    assert.equal(result.code, 0, result.stderr + result.stdout);
    return { ...result, ...this.openRun(out) };
  }

  /** Reads a run directory without validating or migrating it. Receipts are sorted by plugin and scenario name. */
  openRun(out: string) {
    const getSortKey = (receipt: Receipt) => `${receipt.plugin}\n${receipt.scenario}`;
    const lines = this.readFile(out, "episodes.jsonl").split("\n").filter(Boolean);
    const receipts: Receipt[] = lines.map((line) => JSON.parse(line));
    return {
      out,
      receipts: receipts.sort((a, b) => getSortKey(a) < getSortKey(b) ? -1 : 1),
      record: JSON.parse(this.readFile(out, "run.json")),
      log: (receipt: Receipt) => receipt.log ? this.readFile(out, receipt.log) : "",
      trace: (receipt: Receipt) => decodeNpy(Deno.readFileSync(this.resolvePath(out, receipt.trace.file)))!,
    };
  }

  [Symbol.dispose]() {
    Deno.removeSync(this.path, { recursive: true });
  }
}

/** The README's PD control law, as an expression in `goal`, `position` and `velocity`. */
export const PD = "goal.joints.map((target, i) => 8 * (target - position[i]) - 3 * velocity[i])";

/** Returns the source of a PD plugin that runs `top` on loading, `start` per episode and `each` before every action. */
export function createPluginSource({ top = "", start = "", each = "" } = {}) {
  return `${top}
export default async function start(episode) {
  const { goal } = episode;
  ${start}
  return ${/\bawait\b/.test(each) ? "async " : ""}(observation) => {
    const { time, position, velocity } = observation;
    ${each}
    return ${PD};
  };
}
`;
}

/** Returns a two-link suite with one scenario for each of `overrides`. Scenario `sN` has the goal [0.1 N, -0.2]. */
export function createSuite(...overrides: object[]) {
  return {
    scene: "two-link",
    scenarios: overrides.map((override, index) => ({
      name: `s${index + 1}`,
      start: [0, 0],
      goal: { joints: [(index + 1) / 10, -0.2] },
      ...override,
    })),
  };
}
