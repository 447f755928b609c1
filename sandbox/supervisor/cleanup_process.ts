import { join } from "node:path";

// The script keeps the last line of its input, which ends when Armlock exits for any reason.
const SCRIPT = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids; rm -rf "$1"';

/**
 * A private temporary directory, and a shell process that deletes it and kills the registered processes when this object
 * is disposed of, or when Armlock is killed.
 */
export class CleanupProcess {
  readonly directory: string;
  readonly #shell: Deno.ChildProcess;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;

  constructor(prefix: string) {
    this.directory = join(Deno.realPathSync(Deno.env.get("TMPDIR") || "/tmp"), prefix + crypto.randomUUID().slice(-12));
    this.#shell = new Deno.Command("/bin/sh", {
      args: ["-c", SCRIPT, "armlock-cleanup", this.directory],
      stdin: "piped",
      stdout: "null",
      stderr: "null",
      detached: true,
    }).spawn();
    this.#shell.unref();
    this.#writer = this.#shell.stdin.getWriter();
    // The shell starts first, so that killing Armlock can never leave the directory behind.
    Deno.mkdirSync(this.directory, { mode: 0o700 });
  }

  /** Replaces the list of processes to kill. */
  setProcessIds(pids: number[]): void {
    this.#writer.write(new TextEncoder().encode(`${pids.join(" ")}\n`)).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#shell.ref();
    await this.#writer.close().catch(() => {});
    await this.#shell.status;
  }
}
