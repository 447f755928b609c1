// The filter makes some system calls return 0 without running. These tests observe their targets from outside the guest.
import assert from "node:assert/strict";
import { readProc } from "../../../sandbox/confinement/proc.ts";
import {
  type Confinement,
  createPythonGuest,
  GUESTS_DIRECTORY,
  readOutputChunk,
  spawnGuest,
  testEachBackend,
  waitForExit,
} from "./harness.ts";

const FILE_NAMES = ["chmod", "fchmod", "fchmodat", "utime", "flock", "lockf"];

/** Prints whether another process holds a lock on each of the two files. */
const LOCK_QUERY = `
import fcntl, sys
for name in ("flock", "lockf"):
    try:
        getattr(fcntl, name)(open(f"{sys.argv[1]}/{name}", "r+"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        print("unlocked")
    except OSError:
        print("locked")`;

const readAffinity = (pid: number) => /Cpus_allowed_list:\s*(\S+)/.exec(readProc(`${pid}/status`)!)![1];

async function assertEffects(expected: boolean, confinement?: Confinement) {
  await using decoy = new Deno.Command("sleep", { args: ["60"] }).spawn();
  const initialAffinity = readAffinity(decoy.pid);
  const guest = createPythonGuest(`${GUESTS_DIRECTORY}/ignored_syscalls.py`, `${decoy.pid}`);
  const { cwd } = guest.policy;
  for (const name of FILE_NAMES) Deno.writeTextFileSync(`${cwd}/${name}`, "intact", { mode: 0o600 });

  const child = spawnGuest(guest, confinement);
  const output = await readOutputChunk(child);
  const lockQuery = new Deno.Command("python3", { args: ["-c", LOCK_QUERY, cwd] }).outputSync();
  const [flockState, lockfState] = new TextDecoder().decode(lockQuery.stdout).trim().split("\n");
  const { stderr } = await waitForExit(child);
  assert.equal(output, "every call succeeded", stderr);

  const hasNewMode = (name: string) => (Deno.statSync(`${cwd}/${name}`).mode! & 0o777) !== 0o600;
  const effects = {
    chmod: hasNewMode("chmod"),
    fchmod: hasNewMode("fchmod"),
    fchmodat: hasNewMode("fchmodat"),
    utime: Deno.statSync(`${cwd}/utime`).mtime!.getTime() === 0,
    flock: flockState !== "unlocked",
    lockf: lockfState !== "unlocked",
    // An affinity of one CPU cannot be narrowed.
    ...(/\D/.test(initialAffinity) && { affinity: readAffinity(decoy.pid) !== initialAffinity }),
  };
  assert.deepEqual(Object.entries(effects).filter(([, hasEffect]) => hasEffect !== expected), []);
}

Deno.test("unconfined, each of the ignored system calls has an effect", () => assertEffects(true));

testEachBackend("the ignored system calls succeed and have no effect", (backend) => assertEffects(false, backend));
