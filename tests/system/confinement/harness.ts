// Launches programs under the kernel layer alone, without a supervisor.
import { stripTypeScriptTypes } from "node:module";
import { fileURLToPath } from "node:url";
import { type Backend, BACKENDS, confine, type Policy } from "../../../sandbox/confinement/confine.ts";
import { createLauncherCommand, createLaunchPlan } from "../../../sandbox/confinement/plan.ts";

export const GUESTS_DIRECTORY = fileURLToPath(new URL("guests", import.meta.url));

const decodeText = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

const rootDirectory = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "armlock-confinement-" }));
addEventListener("unload", () => Deno.removeSync(rootDirectory, { recursive: true }));

export function createTemporaryDirectory() {
  return Deno.makeTempDirSync({ dir: rootDirectory });
}

export const LAUNCHER_PATH = `${createTemporaryDirectory()}/main.js`;
const launcherSource = Deno.readTextFileSync(new URL("../../../sandbox/confinement/launcher/main.ts", import.meta.url));
Deno.writeTextFileSync(LAUNCHER_PATH, stripTypeScriptTypes(launcherSource));

export function testEachBackend(name: string, body: (backend: Backend) => Promise<void> | void) {
  for (const backend of BACKENDS) Deno.test(`under ${backend}, ${name}`, () => body(backend));
}

/** A back end, or the Landlock ABI version of an older kernel to imitate. */
export type Confinement = Backend | number;

/** Runs `body` under each back end, and under the two Landlock versions that lack some file access rights. */
export function testEachConfinement(name: string, body: (confinement: Confinement) => Promise<void>) {
  testEachBackend(name, body);
  for (const abi of [1, 2]) Deno.test(`under Landlock ABI ${abi}, ${name}`, () => body(abi));
}

export interface Guest {
  command: string[];
  policy: Policy;
  env: Record<string, string>;
}

function createGuest(command: string[], read: string[], env: Guest["env"]): Guest {
  const cwd = createTemporaryDirectory();
  return { command, env, policy: { read: [...read, GUESTS_DIRECTORY, cwd], connect: [], memoryBytes: 2 ** 28, cwd } };
}

/** The guest runs `code` with every Deno permission, so only the kernel layer can deny it anything. */
export function createDenoGuest(code: string, ...args: string[]) {
  const env = { DENO_DIR: "/dev/null/deno", DENO_NO_PACKAGE_JSON: "1", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" };
  const guest = createGuest([Deno.execPath(), "run", "--no-config", "--allow-all", "main.js", ...args], [], env);
  Deno.writeTextFileSync(`${guest.policy.cwd}/main.js`, code);
  return guest;
}

let pythonPaths: string[] | undefined;

/** The `python3` on PATH may be a wrapper script, so this asks it for the paths of its binary and its installation. */
export function createPythonGuest(...args: string[]) {
  const query = ["-c", "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep=chr(10))"];
  pythonPaths ??= decodeText(new Deno.Command("python3", { args: query }).outputSync().stdout).trim().split("\n");
  const [program, ...prefixes] = pythonPaths;
  return createGuest([program, "-B", "-u", ...args], prefixes, {});
}

/** Gives `guest` a new writable directory, which becomes its working directory, and returns its path. */
export function addWritableDirectory({ policy }: Guest, maxFileBytes = 2 ** 20) {
  const cwd = createTemporaryDirectory();
  Object.assign(policy, { cwd, write: [cwd], maxFileBytes });
  return cwd;
}

/** Returns the guest's argv, which is unconfined if `confinement` is undefined. */
export function createArgv({ command, policy }: Guest, confinement?: Confinement) {
  if (confinement === undefined) return command;
  if (typeof confinement === "string") return confine(confinement, command, policy, LAUNCHER_PATH);
  return createLauncherCommand(LAUNCHER_PATH, createLaunchPlan(command, policy, confinement));
}

/** `prefix` is the command line of a program that executes the guest's argv. */
export function spawnGuest(guest: Guest, confinement?: Confinement, prefix: string[] = []) {
  const [program, ...args] = [...prefix, ...createArgv(guest, confinement)];
  const stdio = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  return new Deno.Command(program, { args, env: guest.env, clearEnv: true, cwd: guest.policy.cwd, ...stdio }).spawn();
}

/** Closes the child's standard input first. */
export async function waitForExit(child: Deno.ChildProcess) {
  await child.stdin.close();
  const { code, stdout, stderr } = await child.output();
  return { code, stdout: decodeText(stdout).trim(), stderr: decodeText(stderr) };
}

/** Returns the guest's standard output, and throws unless it exits with status 0. */
export async function runGuest(...args: Parameters<typeof spawnGuest>) {
  const { code, stdout, stderr } = await waitForExit(spawnGuest(...args));
  if (code !== 0) throw new Error(`The guest exited with status ${code}: ${stderr}`);
  return stdout;
}

export async function readOutputChunk(child: Deno.ChildProcess) {
  const reader = child.stdout.getReader();
  const { value = new Uint8Array() } = await reader.read();
  reader.releaseLock();
  return decodeText(value).trim();
}
