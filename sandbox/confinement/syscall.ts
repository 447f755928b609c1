import { getSyscallNumber, type Syscall } from "./syscall_number.ts";

const SYMBOLS = {
  syscall: { parameters: ["i64", "i64", "i64", "i64", "i64", "i64", "i64"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
} as const;

/** The library is opened on first use, because this module is also imported on systems without glibc. */
let libc: Deno.DynamicLibrary<typeof SYMBOLS> | undefined;

type Argument = number | ArrayBufferView<ArrayBuffer>;

/** Converts a number to a 64-bit word, and a buffer to its address. */
function toWord(value: Argument = 0): bigint {
  return typeof value === "number" ? BigInt(value) : Deno.UnsafePointer.value(Deno.UnsafePointer.of(value));
}

/** Makes a Linux system call, and returns its result or the negated errno. The caller must keep each buffer alive. */
export function syscall(name: Syscall, ...[a, b, c, d, e]: Argument[]): number {
  const { symbols } = libc ??= Deno.dlopen("libc.so.6", SYMBOLS);
  const result = symbols.syscall(
    toWord(getSyscallNumber(Deno.build.arch, name)),
    toWord(a),
    toWord(b),
    toWord(c),
    toWord(d),
    toWord(e),
    0n,
  );
  return result >= 0 ? result : -new Deno.UnsafePointerView(symbols.__errno_location()!).getInt32();
}
