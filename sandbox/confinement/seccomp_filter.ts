// Compiles system call rules to classic BPF. Each instruction is encoded as two little-endian 32-bit words.
import { type Architecture, getSyscallNumber, type Syscall } from "./syscall_number.ts";
import type { Condition, SyscallRules } from "./syscall_rules.ts";

/** A jump offset is the number of instructions to skip. */
type Instruction = [opcode: number, operand: number, jumpIfTrue?: number, jumpIfFalse?: number];

const LOAD = 0x20, AND = 0x54, JUMP_IF_EQUAL = 0x15, JUMP_IF_GREATER_OR_EQUAL = 0x35, RETURN = 0x06;

/** Byte offsets in struct seccomp_data. */
const NUMBER_OFFSET = 0, ARCH_OFFSET = 4, ARGUMENTS_OFFSET = 16;
const AUDIT_ARCH: Record<Architecture, number> = { x86_64: 0xc000003e, aarch64: 0xc00000b7 };

const ALLOW: Instruction = [RETURN, 0x7fff0000];
const NOTIFY: Instruction = [RETURN, 0x7fc00000];
const RETURN_ZERO: Instruction = [RETURN, 0x50000];
const RETURN_EPERM: Instruction = [RETURN, 0x50001];
const RETURN_ENOSYS: Instruction = [RETURN, 0x50026];

/**
 * Calls that match `allowed` run, calls that match `ignored` return 0 without running, calls that match `notified` go to
 * the filter's listener, and all others fail.
 */
export function compileAllowlistFilter(
  arch: Architecture,
  allowed: SyscallRules,
  ignored: SyscallRules,
  notified: SyscallRules = {},
): number[] {
  const program = compileRules(arch, allowed, ignored, notified);
  // Numbers from clone3 upwards fail with ENOSYS, as on an old kernel, so libc falls back to calls whose flags a filter
  // can inspect. That includes the x32 calls, whose numbers have bit 30 set.
  program.push([JUMP_IF_GREATER_OR_EQUAL, getSyscallNumber(arch, "clone3")!, 0, 1], RETURN_ENOSYS, RETURN_EPERM);
  return program.flatMap(encodeInstruction);
}

/** Compiles a filter to stack on an allowlist filter. It restricts the calls that it lists, and passes all others. */
export function compileStackedFilter(arch: Architecture, rules: SyscallRules, notified: SyscallRules = {}): number[] {
  return [...compileRules(arch, rules, {}, notified), ALLOW].flatMap(encodeInstruction);
}

/** Dispatches on the call's number. A listed call that matches no case fails with EPERM; an unlisted one falls through. */
function compileRules(
  arch: Architecture,
  allowed: SyscallRules,
  ignored: SyscallRules,
  notified: SyscallRules,
): Instruction[] {
  const program: Instruction[] = [
    [LOAD, ARCH_OFFSET],
    [JUMP_IF_EQUAL, AUDIT_ARCH[arch], 1, 0],
    RETURN_ENOSYS,
    [LOAD, NUMBER_OFFSET],
  ];
  for (const name of Object.keys({ ...allowed, ...ignored, ...notified }) as Syscall[]) {
    const number = getSyscallNumber(arch, name);
    if (number === undefined) continue;
    const body = [
      ...(allowed[name] ?? []).flatMap((conditions) => compileCase(conditions, ALLOW)),
      ...(ignored[name] ?? []).flatMap((conditions) => compileCase(conditions, RETURN_ZERO)),
      ...(notified[name] ?? []).flatMap((conditions) => compileCase(conditions, NOTIFY)),
    ];
    // A body of one instruction is an unconditional return.
    if (body.length !== 1) body.push(RETURN_EPERM);
    program.push([JUMP_IF_EQUAL, number, 0, body.length], ...body);
  }
  return program;
}

/** The code executes `result` if all `conditions` hold, and otherwise continues after its last instruction. */
function compileCase(conditions: Condition[], result: Instruction): Instruction[] {
  return conditions.reduceRight((tail, condition) => [...compileCondition(condition, tail.length), ...tail], [result]);
}

/** The code falls through if the condition holds, and otherwise skips the next `skipCount` instructions. */
function compileCondition(condition: Condition, skipCount: number): Instruction[] {
  const { argumentIndex, values, mask, isHighWord, isNegated } = condition;
  const [skipIfMatch, skipIfNoMatch] = isNegated ? [skipCount, 0] : [0, skipCount];
  const instructions: Instruction[] = [[LOAD, ARGUMENTS_OFFSET + 8 * argumentIndex + (isHighWord ? 4 : 0)]];
  if (mask !== undefined) instructions.push([AND, mask]);
  values.forEach((value, index) => {
    const remainingCount = values.length - 1 - index;
    instructions.push([JUMP_IF_EQUAL, value, remainingCount + skipIfMatch, remainingCount === 0 ? skipIfNoMatch : 0]);
  });
  return instructions;
}

function encodeInstruction([opcode, operand, jumpIfTrue = 0, jumpIfFalse = 0]: Instruction): number[] {
  const jump = Math.max(jumpIfTrue, jumpIfFalse);
  if (jump > 255) throw new Error(`Cannot encode a BPF jump of ${jump} instructions: the maximum is 255`);
  return [(opcode | jumpIfTrue << 16 | jumpIfFalse << 24) >>> 0, operand >>> 0];
}
