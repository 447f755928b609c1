import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compileAllowlistFilter, compileStackedFilter } from "../../../sandbox/confinement/seccomp_filter.ts";
import {
  CHILD_RULES,
  createAllowlist,
  IGNORED_SYSCALLS,
  OBSERVED_CHILD_RULES,
  OBSERVED_DENIALS,
  OBSERVED_SYSCALLS,
  PID_PLACEHOLDER,
} from "../../../sandbox/confinement/syscall_rules.ts";

const EXEC_KEY = [11, 22, 33];
const VERDICTS = { 0x7fff0000: "allow", 0x7fc00000: "notify", 0x50000: "ignore", 0x50001: "EPERM", 0x50026: "ENOSYS" };
const AUDIT_ARCH = { x86_64: 0xc000003e, aarch64: 0xc00000b7, i386: 0x40000003, arm: 0x40000028 };

/** Interprets a classic BPF program on one struct seccomp_data, and returns its verdict. */
function runFilter(filter: number[], arch: keyof typeof AUDIT_ARCH, number: number, args: number[] = []) {
  const data = new DataView(new ArrayBuffer(64));
  data.setUint32(0, number, true);
  data.setUint32(4, AUDIT_ARCH[arch], true);
  args.forEach((value, index) => data.setBigUint64(16 + 8 * index, BigInt(value), true));
  let accumulator = 0;
  for (let offset = 0; offset < filter.length; offset += 2) {
    const [header, operand] = [filter[offset], filter[offset + 1]];
    const [opcode, jumpIfTrue, jumpIfFalse] = [header & 0xffff, header >>> 16 & 0xff, header >>> 24];
    if (opcode === 0x06) return VERDICTS[operand];
    else if (opcode === 0x20) accumulator = data.getUint32(operand, true);
    else if (opcode === 0x54) accumulator = (accumulator & operand) >>> 0;
    else if (opcode === 0x15) offset += 2 * (accumulator === operand ? jumpIfTrue : jumpIfFalse);
    else if (opcode === 0x35) offset += 2 * (accumulator >= operand ? jumpIfTrue : jumpIfFalse);
    else throw new Error(`Unknown BPF opcode ${opcode}`);
  }
  throw new Error("The program ended without a return instruction");
}

/** The numbers, for x86_64 and arm64, are deliberately not taken from the table under test. */
const CASES: [name: string, numbers: [number, number], args: number[], verdict: string, networkVerdict?: string][] = [
  ["read", [0, 63], [], "allow"],
  ["futex", [202, 98], [], "allow"],
  ["open to read", [257, 56], [0, 0, 0x80000], "allow"],
  ["open to read and truncate", [257, 56], [0, 0, 0x200], "EPERM"],
  ["open in access mode 3", [257, 56], [0, 0, 3], "EPERM"],
  ["openat2", [437, 437], [], "ENOSYS"],
  ["a thread", [56, 220], [0x3d0f00], "allow"],
  ["a process", [56, 220], [0x1200011], "EPERM"],
  ["a thread in a new namespace", [56, 220], [0x103d0f00], "EPERM"],
  ["clone3", [435, 435], [], "ENOSYS"],
  ["execve with the key", [59, 221], [0, 0, 0, ...EXEC_KEY], "allow"],
  ["execve with part of the key", [59, 221], [0, 0, 0, 11, 22, 0], "EPERM"],
  ["execveat", [322, 281], [], "EPERM"],
  ["kill itself", [62, 129], [PID_PLACEHOLDER], "allow"],
  ["kill its group", [62, 129], [0], "EPERM"],
  ["kill everything", [62, 129], [-1], "EPERM"],
  ["tkill", [200, 130], [], "EPERM"],
  ["read a limit", [302, 261], [0, 2, 0, 8], "allow"],
  ["set a limit from an address whose low half is zero", [302, 261], [0, 2, 2 ** 32], "EPERM"],
  ["private memory", [9, 222], [0, 0, 0, 0x22], "allow"],
  ["shared memory", [9, 222], [0, 0, 0, 0x21], "EPERM"],
  ["FIONBIO", [16, 29], [0, 0x5421], "allow"],
  ["TIOCSTI", [16, 29], [0, 0x5412], "EPERM"],
  ["O_ASYNC", [72, 25], [0, 4, 0x2000], "EPERM"],
  ["PR_SET_PDEATHSIG", [157, 167], [1], "EPERM"],
  ["a TCP socket", [41, 198], [2, 0x80801, 0], "EPERM", "allow"],
  ["an MPTCP socket", [41, 198], [2, 1, 262], "EPERM"],
  ["a UDP socket", [41, 198], [2, 2, 0], "EPERM"],
  ["a Unix socket", [41, 198], [1, 1, 0], "EPERM"],
  ["connect", [42, 203], [], "EPERM", "allow"],
  ["listen", [50, 201], [], "EPERM"],
  ["fast open by sendmsg", [46, 211], [0, 0, 0x20000000], "EPERM"],
  ["sendmmsg", [307, 269], [], "EPERM"],
  ["ptrace", [101, 117], [], "EPERM"],
  ["process_vm_readv", [310, 270], [], "EPERM"],
  ["io_uring_setup", [425, 425], [], "EPERM"],
  ["keyctl", [250, 219], [], "EPERM"],
  ["shmget", [29, 194], [], "EPERM"],
  ["setxattr", [188, 5], [], "EPERM"],
  ["fchmodat", [268, 53], [], "ignore"],
  ["fchmodat2", [452, 452], [], "ENOSYS"],
  ["unshare", [272, 97], [], "EPERM"],
  ["utimensat with times", [280, 88], [0, 0, 8], "ignore"],
  ["utimensat with times at an address whose low half is zero", [280, 88], [0, 0, 2 ** 32], "ignore"],
  ["utimensat without times", [280, 88], [], "EPERM"],
  ["flock", [73, 32], [], "ignore"],
  ["F_SETLK", [72, 25], [0, 6], "ignore"],
  ["F_SETLEASE", [72, 25], [0, 1024], "EPERM"],
  ["sched_setaffinity", [203, 122], [], "ignore"],
  ["fchownat", [260, 54], [], "EPERM"],
  ["truncate", [76, 45], [], "EPERM"],
  ["fallocate", [285, 47], [], "EPERM"],
  ["mkdirat with mode 700", [258, 34], [0, 0, 0o700], "allow"],
  ["mkdirat with mode 677", [258, 34], [0, 0, 0o677], "EPERM"],
  ["umask 077", [95, 166], [0o077], "allow"],
  ["umask 100", [95, 166], [0o100], "EPERM"],
  ["renameat2", [316, 276], [], "allow"],
  ["renameat2 with RENAME_WHITEOUT", [316, 276], [0, 0, 0, 0, 4], "EPERM"],
  ["mknodat", [259, 33], [], "EPERM"],
  ["linkat", [265, 37], [], "EPERM"],
  ["symlinkat", [266, 36], [], "EPERM"],
  ["close_range", [436, 436], [3, 9, 4], "allow"],
  ["close_range with CLOSE_RANGE_UNSHARE", [436, 436], [3, 9, 2], "EPERM"],
  ["wait4", [61, 260], [], "EPERM"],
];

/** The calls that a fork server may make and its children may not. */
const FORK_SERVER_CASES: [name: string, numbers: [number, number], args: number[]][] = [
  ["fork", [56, 220], [0x1200011]],
  ["kill another process", [62, 129], [1234]],
  ["kill everything", [62, 129], [-1]],
  ["tgkill another process", [234, 131], [1234]],
  ["PR_SET_PDEATHSIG", [157, 167], [1]],
  ["PR_SET_SECCOMP", [157, 167], [22]],
  ["wait4", [61, 260], []],
];

for (const [archIndex, arch] of (["x86_64", "aarch64"] as const).entries()) {
  const [guestFilter, networkFilter, serverFilter] = [{}, { hasNetwork: true }, { isForkServer: true }]
    .map((options) =>
      compileAllowlistFilter(
        arch,
        createAllowlist(EXEC_KEY, options),
        IGNORED_SYSCALLS,
        options.isForkServer ? OBSERVED_DENIALS : {},
      )
    );
  const stackedFilter = compileStackedFilter(arch, CHILD_RULES);
  const observedFilter = compileStackedFilter(arch, OBSERVED_CHILD_RULES, OBSERVED_SYSCALLS);

  /** The kernel runs both filters of a fork server's child. An errno takes precedence, and the newer filter's first. */
  const runChildFilters = (number: number, args: number[]) => {
    const verdict = runFilter(stackedFilter, arch, number, args);
    return verdict === "allow" ? runFilter(serverFilter, arch, number, args) : verdict;
  };

  Deno.test(`the ${arch} filter returns the expected verdict for each call, with and without a port grant`, () => {
    for (const [name, numbers, args, verdict, networkVerdict = verdict] of CASES) {
      const verdicts = [guestFilter, networkFilter].map((filter) => runFilter(filter, arch, numbers[archIndex], args));
      assert.deepEqual(verdicts, [verdict, networkVerdict], name);
    }
  });

  Deno.test(`the ${arch} filters deny every call of another architecture, including x32`, () => {
    for (let number = 0; number < 600; number++) {
      assert.equal(runFilter(networkFilter, arch, 0x40000000 | number), "ENOSYS");
      assert.equal(runChildFilters(0x40000000 | number, []), "ENOSYS");
      for (const otherArch of ["i386", "arm"] as const) {
        for (const filter of [networkFilter, stackedFilter]) {
          assert.equal(runFilter(filter, otherArch, number), "ENOSYS");
        }
      }
    }
  });

  Deno.test(`the ${arch} stacked filter removes a fork server's rights to fork and to signal`, () => {
    for (const [name, numbers, args] of FORK_SERVER_CASES) {
      const number = numbers[archIndex];
      const verdicts = [runFilter(serverFilter, arch, number, args), runChildFilters(number, args)];
      assert.deepEqual(verdicts, ["allow", "EPERM"], name);
    }
  });

  Deno.test(`on ${arch}, a fork server's child has exactly the rights of a guest that was launched directly`, () => {
    const knownValues = [...CASES, ...FORK_SERVER_CASES].flatMap(([, , args]) => args);
    const argument = fc.oneof(fc.constantFrom(...knownValues), fc.nat(32), fc.maxSafeInteger());
    fc.assert(
      fc.property(fc.array(argument, { minLength: 6, maxLength: 6 }), (args) => {
        for (let number = 0; number < 470; number++) {
          assert.equal(runChildFilters(number, args), runFilter(guestFilter, arch, number, args), `call ${number}`);
          // An observed child may run a call without the supervisor only if an unobserved child may run it.
          if ([observedFilter, serverFilter].every((filter) => runFilter(filter, arch, number, args) === "allow")) {
            assert.equal(runChildFilters(number, args), "allow", `observed call ${number}`);
          }
        }
      }),
      { seed: 1, numRuns: 150, examples: FORK_SERVER_CASES.map(([, , args]) => [args]) },
    );
  });
}
