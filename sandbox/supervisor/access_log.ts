// What one guest tried to access, as the supervisor observed it.

export const OPERATIONS = ["read", "write", "connect", "listen", "execute", "environment", "tool"] as const;

export type Operation = typeof OPERATIONS[number];

export interface Access {
  operation: Operation;
  /** A path, an address or a name. The plugin chose it, so it is untrusted. */
  target: string;
  allowed: boolean;
  count: number;
}

export interface GuestAccess {
  /** Denied accesses, and uses of grants. */
  accesses: Access[];
  /** Denied accesses that routine_access.ts attributes to runtimes and libraries. */
  routine: Access[];
  /** The number of accesses of each category whose targets were not kept, because MAX_TARGETS was reached. */
  omitted: Record<AccessCategory, number>;
  /** What could not be observed in this guest, and why. */
  unobserved: string[];
}

export type AccessCategory = "denied" | "granted" | "routine";

/** Each category has its own bound, so that accesses of one cannot displace those of another. */
export const MAX_TARGETS = 64;
export const MAX_TARGET_LENGTH = 300;

/** Counts accesses by operation and target, in bounded memory. */
export class AccessLog {
  readonly #entries: Record<AccessCategory, Map<string, Access>> = {
    denied: new Map(),
    granted: new Map(),
    routine: new Map(),
  };
  readonly #omitted = { denied: 0, granted: 0, routine: 0 };

  add(category: AccessCategory, operation: Operation, fullTarget: string): void {
    const target = fullTarget.length > MAX_TARGET_LENGTH ? `${fullTarget.slice(0, MAX_TARGET_LENGTH)}…` : fullTarget;
    const entries = this.#entries[category];
    const key = `${operation} ${target}`;
    const entry = entries.get(key);
    if (entry) entry.count++;
    else if (entries.size >= MAX_TARGETS) this.#omitted[category]++;
    else entries.set(key, { operation, target, allowed: category === "granted", count: 1 });
  }

  /** Returns undefined if nothing was logged. */
  getResult(): GuestAccess | undefined {
    const { denied, granted, routine } = this.#entries;
    if (denied.size + granted.size + routine.size === 0) return undefined;
    const accesses = [...denied.values(), ...granted.values()];
    return { accesses, routine: [...routine.values()], omitted: this.#omitted, unobserved: [] };
  }
}

/** Watches one guest from the supervisor's thread. */
export interface AccessObserver extends Disposable {
  /** What the guest has written to report its accesses [bytes]. It does not count against the disk limit. */
  readonly reportedBytes: number;
  /** An upper estimate of the time that the guest has waited for the observer [s]. It does not count as sleep. */
  getWaitedSeconds(): number;
  /** Called before each check of the guest's limits. */
  poll(): void;
  /** Call this after the guest has exited. Returns undefined if there is nothing to record. */
  finish(): GuestAccess | undefined;
}

/** Returns the observer of a guest that cannot be observed. `reason` goes into the record. */
export function createBlindObserver(reason: string): AccessObserver {
  return {
    reportedBytes: 0,
    getWaitedSeconds: () => 0,
    poll() {},
    finish: () => ({ accesses: [], routine: [], omitted: { denied: 0, granted: 0, routine: 0 }, unobserved: [reason] }),
    [Symbol.dispose]() {},
  };
}
