// Inspects processes through /proc, so it works only on Linux.
import { listChildPids, readProc } from "../../sandbox/confinement/proc.ts";

export function listDescendants(pid: number): number[] {
  return (listChildPids(pid) ?? []).flatMap((childPid) => [childPid, ...listDescendants(childPid)]);
}

export function isAlive(pid: number) {
  return /\nState:\t[^ZX]/.test(readProc(`${pid}/status`) ?? "");
}

/** Returns whether the process is a TypeScript guest that its launcher has executed. */
export function isGuest(pid: number) {
  return /guests\/typescript\/\w+_main\.js\0/.test(readProc(`${pid}/cmdline`) ?? "");
}
