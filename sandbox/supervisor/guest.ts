import { findGuestPid, type Usage } from "../confinement/meter.ts";
import type { AccessObserver } from "./access_log.ts";
import type { EpisodeDirectory } from "./episode_directory.ts";
import type { NetworkRelay } from "./network_relay.ts";
import { killChild } from "./process_spawner.ts";
import type { GuestExit, PipePaths } from "./requests.ts";

const STDERR_TAIL_LENGTH = 2048;

/** A process that runs plugin code, as the supervisor sees it. Disposing of it releases its pipes and its directory. */
export interface Guest extends Disposable {
  readonly pipes: PipePaths;
  /** Absent for a guest that cannot write. */
  readonly directory?: EpisodeDirectory;
  readonly stderr: StderrTail;
  /** Absent for a guest in which plugin code can attempt no access, and where `verify` has disabled the observed layer. */
  readonly observer?: AccessObserver;
  /** Present for a guest whose granted connections the supervisor relays. */
  readonly relay?: NetworkRelay;
  /** The usage that is not charged, where that is known before the guest has started. */
  readonly baseline?: Usage;
  /** Resolves once every thread of the process has exited. */
  readonly exited: Promise<Omit<GuestExit, "violation" | "stderr">>;
  getPid(): number;
  kill(): void;
  /** Called when the process cannot be measured, which may mean that it has exited. */
  checkForExit?(): void;
}

/** The end of a process's standard error, and its total size. */
class StderrTail {
  text = "";
  byteCount = 0;

  append(chunk: Uint8Array): void {
    this.text = (this.text + new TextDecoder().decode(chunk)).slice(-STDERR_TAIL_LENGTH);
    this.byteCount += chunk.length;
  }

  clear(): void {
    this.text = "";
    this.byteCount = 0;
  }

  /** If the text ends with a line that contains `token`, removes all from the token on, and returns what followed it. */
  takeLastLine(token: string): string | undefined {
    const offset = this.text.lastIndexOf(token);
    if (offset < 0 || !this.text.endsWith("\n")) return undefined;
    const line = this.text.slice(offset + token.length);
    this.text = this.text.slice(0, offset);
    return line;
  }
}

/** Returns the members of a Guest for a process that the supervisor spawned itself. */
export function watchChild(
  child: Deno.ChildProcess,
  onStderr?: () => void,
): Pick<Guest, "stderr" | "exited" | "getPid" | "kill"> {
  const stderr = new StderrTail();
  async function waitForExit(): Guest["exited"] {
    for await (const chunk of child.stderr) {
      stderr.append(chunk);
      onStderr?.();
    }
    const { signal, code } = await child.status;
    return { status: signal ?? `status ${code}` };
  }
  return { stderr, exited: waitForExit(), getPid: () => findGuestPid(child.pid), kill: () => killChild(child) };
}
