// Observes a TypeScript guest. Deno's native code writes a line for each permission check to the named pipe that
// DENO_AUDIT_PERMISSIONS names. The plugin has no permission for that pipe, and a line that was written cannot be erased.
import { closeSync, constants, openSync, readSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { EXECUTE_MARKER } from "../protocol/messages.ts";
import { AccessLog, type AccessObserver, type GuestAccess, type Operation } from "./access_log.ts";
import type { FileOperation, PathClassifier } from "./path_classifier.ts";
import { isRoutineAccess } from "./routine_access.ts";

/** The default capacity of a pipe on Linux. */
const PIPE_BYTES = 1 << 16;
/** A pipe that holds this much may have made the guest wait. On macOS it is the initial capacity, less one line. */
const FULL_PIPE_BYTES = Deno.build.os === "linux" ? 0.75 * PIPE_BYTES : 15_000;
/** A longer line has a path that no system call accepts. */
const MAX_LINE_LENGTH = 8192;
const LINE_PATTERN = /"permission":"(\w+)","value":(.*)\}$/s;

const buffer = new Uint8Array(PIPE_BYTES);

export interface DenoPermissions {
  paths: PathClassifier;
  workingDirectory: string;
  net: string[];
  env: string[];
}

export class PermissionObserver implements AccessObserver {
  reportedBytes = 0;
  readonly #descriptor: number;
  readonly #permissions: DenoPermissions;
  readonly #log = new AccessLog();
  readonly #decoder = new TextDecoder();
  /** Deno logs a relative path as it is, and `chdir` as a read, so any of these may be the working directory. */
  readonly #baseDirectories: Set<string>;
  #partialLine = "";
  #lastPollTime = performance.now();
  #waitedSeconds = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** Another descriptor must hold `pipePath` open for writing. */
  constructor(pipePath: string, permissions: DenoPermissions) {
    this.#descriptor = openSync(pipePath, constants.O_RDONLY | constants.O_NONBLOCK);
    this.#permissions = permissions;
    this.#baseDirectories = new Set([permissions.workingDirectory]);
  }

  getWaitedSeconds(): number {
    return this.#waitedSeconds;
  }

  /** Reads at most one pipe's worth, so that a guest cannot keep the supervisor from metering others. */
  poll(): void {
    const now = performance.now();
    const byteCount = this.#readLines();
    if (byteCount >= FULL_PIPE_BYTES) this.#waitedSeconds += (now - this.#lastPollTime) / 1000;
    this.#lastPollTime = now;
    clearTimeout(this.#timer);
    if (byteCount >= FULL_PIPE_BYTES / 8) this.#timer = setTimeout(() => this.poll(), 1);
  }

  finish(): GuestAccess | undefined {
    while (this.#readLines() > 0);
    return this.#log.getResult();
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    closeSync(this.#descriptor);
  }

  #readLines(): number {
    let byteCount: number;
    try {
      byteCount = readSync(this.#descriptor, buffer);
    } catch (error) {
      if ((error as { code?: string }).code === "EAGAIN") return 0;
      throw error;
    }
    this.reportedBytes += byteCount;
    const text = this.#partialLine + this.#decoder.decode(buffer.subarray(0, byteCount), { stream: true });
    const lines = text.split("\n");
    this.#partialLine = lines.pop()!.slice(0, MAX_LINE_LENGTH);
    for (const line of lines) this.#recordLine(line);
    return byteCount;
  }

  #recordLine(line: string): void {
    const [, permission, json = ""] = LINE_PATTERN.exec(line) ?? [];
    const value = parseValue(json);
    if (permission === "read" || permission === "write") return this.#recordPath(permission, value);
    if (permission === "net") {
      // Deno has one permission for both operations.
      const operation = /^(0\.0\.0\.0|\[::\]):|:0$/.test(value ?? "") ? "listen" : "connect";
      const address = toAddress(value ?? "");
      if (this.#permissions.net.includes(address)) return this.#log.add("granted", operation, address);
      return this.#log.add("denied", operation, value ?? "(any address)");
    }
    if (permission === "env") {
      if (value?.startsWith(EXECUTE_MARKER)) return this.#addDenial("execute", value.slice(EXECUTE_MARKER.length));
      if (!this.#permissions.env.includes(value ?? "")) this.#addDenial("environment", value ?? "(all variables)");
    } else if (permission === "sys") this.#addDenial("environment", `(system information: ${value ?? "all"})`);
    else this.#addDenial(permission === "import" ? "connect" : "execute", value ?? "(native code)");
  }

  #addDenial(operation: Operation, target: string): void {
    this.#log.add(isRoutineAccess(operation, target) ? "routine" : "denied", operation, target);
  }

  #recordPath(operation: FileOperation, path: string | undefined): void {
    if (path === undefined) return this.#addDenial(operation, "(any path, which creating a link requires)");
    const { paths } = this.#permissions;
    // Deno logs its temporary directory as the relative path "<TMP>", which is classified as the guest's own.
    const bases = isAbsolute(path) || !path.includes("..")
      ? [this.#permissions.workingDirectory]
      : this.#baseDirectories;
    const candidates = [...bases].map((base) => resolve(base, path));
    const deniedPath = candidates.length > 1 && candidates.find((each) => paths.classify(operation, each) === "denied");
    paths.record(this.#log, operation, deniedPath || candidates[0]);
    if (paths.isRoot(candidates[0]) && statSync(candidates[0], { throwIfNoEntry: false })?.isDirectory()) {
      this.#baseDirectories.add(candidates[0]);
    }
  }
}

/** Returns HOST:PORT, as in a grant. Deno logs the whole URL for `fetch` and `WebSocket`. */
function toAddress(value: string): string {
  const url = /^(http|ws)s?:\/\//.test(value) && URL.parse(value);
  if (!url) return value.toLowerCase();
  return `${url.hostname}:${url.port || (url.protocol.endsWith("s:") ? 443 : 80)}`;
}

/** Returns undefined for a check that names no target. The value of a truncated line is returned as it is. */
function parseValue(json: string): string | undefined {
  try {
    const value = JSON.parse(json);
    return value === null ? undefined : String(value);
  } catch {
    return json;
  }
}
