import assert from "node:assert/strict";
import { ROOT } from "./armlock.ts";

/** Runs a program, asserts that it exits 0, and returns its standard output. */
export async function runProgram([program, ...args]: string[], options: Deno.CommandOptions = {}) {
  const { code, stdout, stderr } = await new Deno.Command(program, { args, ...options }).output();
  const text = new TextDecoder().decode(stdout);
  assert.equal(code, 0, `${[program, ...args].join(" ")}\n${text}${new TextDecoder().decode(stderr)}`);
  return text;
}

/**
 * Installs the working tree's Python package and its Deno into `directory`. Returns the environment variables with which
 * an interpreter that has Gymnasium imports it.
 */
export async function installPythonPackage(directory: string) {
  const [denoRequirement] = Deno.readTextFileSync(`${ROOT}/pyproject.toml`).match(/deno==[\d.]+/)!;
  const options = ["--quiet", "--python=python3", "--no-deps", "--reinstall-package=armlock", `--target=${directory}`];
  await runProgram(["uv", "pip", "install", ...options, ROOT, denoRequirement]);
  return { PYTHONPATH: directory };
}
