// Runs a program under a seccomp filter that fails some system calls with ENOSYS, as a kernel without them would.
import { getSyscallNumber, type Syscall } from "../../sandbox/confinement/syscall_number.ts";
import { syscall } from "../../sandbox/confinement/syscall.ts";

const MOUNT_NUMBERS = { x86_64: 165, aarch64: 40 };
const ENOSYS = 38;

/** Returns the prefix of an argv that runs a program without the system calls `names`. */
export function createSyscallDenyingCommand(...names: (Syscall | "mount")[]) {
  const numbers = names.map((name) =>
    name === "mount" ? MOUNT_NUMBERS[Deno.build.arch] : getSyscallNumber(Deno.build.arch, name)
  );
  return [Deno.execPath(), "run", "--no-config", "--allow-all", import.meta.filename!, numbers.join()];
}

export const WITHOUT_LANDLOCK = createSyscallDenyingCommand("landlock_create_ruleset");
/** Bubblewrap cannot work without `mount`. */
export const WITHOUT_KERNEL_LAYER = createSyscallDenyingCommand("landlock_create_ruleset", "mount");

if (import.meta.main) {
  const [numbers, program, ...args] = Deno.args;
  const LOAD_NUMBER = [0x20, 0],
    IF_EQUAL_ELSE_SKIP = 0x15 | 1 << 24,
    FAIL = [6, 0x50000 | ENOSYS],
    ALLOW = [6, 0x7fff0000];
  const checks = numbers.split(",").flatMap((number) => [IF_EQUAL_ELSE_SKIP, Number(number), ...FAIL]);
  const filter = Uint32Array.of(...LOAD_NUMBER, ...checks, ...ALLOW);
  const header = BigUint64Array.of(BigInt(filter.length / 2), Deno.UnsafePointer.value(Deno.UnsafePointer.of(filter)));
  const PR_SET_SECCOMP = 22, MODE_FILTER = 2;
  if (syscall("prctl", PR_SET_SECCOMP, MODE_FILTER, header) < 0) {
    throw new Error("Cannot install the seccomp filter: it needs root");
  }
  Deno.exit((await new Deno.Command(program, { args }).spawn().status).code);
}
