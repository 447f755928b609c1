// Accesses /proc through raw system calls, because Deno opens it only for a process that has every permission.
import { syscall } from "./syscall.ts";

const AT_FDCWD = -100, O_RDONLY_CLOEXEC = 0x80000, O_WRONLY_CLOEXEC = 0x80001;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const pathBuffer = new Uint8Array(256);
/** A status file can list thousands of groups before its memory fields. */
const dataBuffer = new Uint8Array(2 ** 16);

/** Returns the text of /proc/`path`, or undefined if it cannot be read. */
export function readProc(path: string): string | undefined {
  const bytes = readIntoBuffer("read", path);
  return bytes && decoder.decode(bytes);
}

/** Returns the target of the link /proc/`path`, or undefined if it cannot be read. */
export function readProcLink(path: string): string | undefined {
  const length = syscall("readlinkat", AT_FDCWD, encodePath(path), dataBuffer, dataBuffer.length);
  return length < 0 ? undefined : decoder.decode(dataBuffer.subarray(0, length));
}

/** Writes `text` to /proc/`path`. A failure is ignored. */
export function writeProc(path: string, text: string): void {
  const descriptor = syscall("openat", AT_FDCWD, encodePath(path), O_WRONLY_CLOEXEC);
  if (descriptor < 0) return;
  syscall("write", descriptor, dataBuffer, encoder.encodeInto(text, dataBuffer).written);
  syscall("close", descriptor);
}

/** Returns the PIDs of the children of a process's main thread, or undefined if the kernel does not report them. */
export function listChildPids(pid: number): number[] | undefined {
  return readProc(`${pid}/task/${pid}/children`)?.split(" ").filter(Boolean).map(Number);
}

/** Returns the IDs of a process's threads, up to about 2,000. */
export function listThreadIds(pid: number | "self"): number[] {
  return listNumericEntries(`${pid}/task`);
}

/**
 * Returns the first defined result of `read` for the process or one of its threads. Once the main thread has exited,
 * /proc/PID no longer shows the process's memory and descriptors, but /proc/TID of each remaining thread does.
 */
export function readFromAnyThread<Result>(pid: number, read: (id: number) => Result | undefined): Result | undefined {
  let result = read(pid);
  if (result !== undefined) return result;
  for (const threadId of listThreadIds(pid).reverse()) {
    if ((result = read(threadId)) !== undefined) return result;
  }
}

/** Returns the sizes of the regular files that a process has open and that have no directory entry [bytes]. */
export function listUnlinkedFileSizes(pid: number): number[] {
  const STATX_BASIC_STATS = 0x7ff, S_IFMT = 0o170000, S_IFREG = 0o100000;
  const LINK_COUNT = 16, MODE = 28, INODE = 32, SIZE = 40; // Byte offsets in struct statx.
  const descriptorPaths = readFromAnyThread(pid, (id) => {
    const descriptors = listNumericEntries(`${id}/fd`);
    return descriptors.length > 0 ? descriptors.map((descriptor) => `${id}/fd/${descriptor}`) : undefined;
  });
  const status = new DataView(dataBuffer.buffer);
  const sizesByInode = new Map<bigint, number>();
  for (const path of descriptorPaths ?? []) {
    if (syscall("statx", AT_FDCWD, encodePath(path), 0, STATX_BASIC_STATS, dataBuffer) < 0) continue;
    if ((status.getUint16(MODE, true) & S_IFMT) !== S_IFREG || status.getUint32(LINK_COUNT, true) > 0) continue;
    sizesByInode.set(status.getBigUint64(INODE, true), Number(status.getBigUint64(SIZE, true)));
  }
  return [...sizesByInode.values()];
}

/** Returns how many deleted files below `directory` a process has mapped. Their sizes cannot be read. */
export function countDeletedMappedFiles(pid: number, directory: string): number {
  const maps = readFromAnyThread(pid, (id) => readWholeFile(`${id}/maps`) || undefined) ?? "";
  const lines = maps.split("\n").filter((line) => line.endsWith(" (deleted)") && line.includes(`${directory}/`));
  return new Set(lines.map((line) => line.split(" ")[4])).size;
}

/** The kernel returns a long file about one page at a time. */
function readWholeFile(path: string): string {
  const descriptor = syscall("openat", AT_FDCWD, encodePath(path), O_RDONLY_CLOEXEC);
  if (descriptor < 0) return "";
  let text = "";
  for (let length; (length = syscall("read", descriptor, dataBuffer, dataBuffer.length)) > 0;) {
    text += decoder.decode(dataBuffer.subarray(0, length));
  }
  syscall("close", descriptor);
  return text;
}

function listNumericEntries(directory: string): number[] {
  const RECORD_LENGTH = 16, NAME = 19; // Byte offsets in struct linux_dirent64.
  const records = readIntoBuffer("getdents64", directory) ?? new Uint8Array();
  const numbers = [];
  for (let offset = 0; offset < records.length; offset += records[offset + RECORD_LENGTH]) {
    numbers.push(Number(decoder.decode(records.subarray(offset + NAME, records.indexOf(0, offset + NAME)))));
  }
  return numbers.filter(Number.isInteger);
}

/** The result is valid until the next call to any function of this module. */
function readIntoBuffer(syscallName: "read" | "getdents64", path: string): Uint8Array | undefined {
  const descriptor = syscall("openat", AT_FDCWD, encodePath(path), O_RDONLY_CLOEXEC);
  if (descriptor < 0) return undefined;
  const length = syscall(syscallName, descriptor, dataBuffer, dataBuffer.length);
  syscall("close", descriptor);
  return length < 0 ? undefined : dataBuffer.subarray(0, length);
}

function encodePath(path: string): Uint8Array<ArrayBuffer> {
  encoder.encodeInto(`/proc/${path}\0`, pathBuffer);
  return pathBuffer;
}
