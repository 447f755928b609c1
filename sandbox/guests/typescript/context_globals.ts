// Portable: see context_script.ts. Restricts the globals and built-ins of a context before plugin code runs in it.

/** What the traps need from the context's runtime. */
export interface TrapHandlers {
  /** Moves the current episode to a process of its own, and throws. */
  requestProcess(): never;
  isHostGlobal(name: string): boolean;
  random(): number;
  log(...args: unknown[]): void;
}

/** Replaces whatever could observe the time, the garbage collector or the host by a trap that requests a process. */
export function installTraps(
  deletedGlobals: string[],
  { requestProcess, isHostGlobal, random, log }: TrapHandlers,
): void {
  /** Returns a prototype that requests a process when one of the names that `isTrapped` accepts is looked up. */
  function createTrapPrototype(isTrapped: (name: string) => boolean): object {
    const checkName = (name: string | symbol): void => {
      if (typeof name === "string" && !(name in Object.prototype) && isTrapped(name)) requestProcess();
    };
    return new Proxy({}, {
      has: (target, name) => (checkName(name), name in target),
      get: (target, name, receiver) => (checkName(name), Reflect.get(target, name, receiver)),
    });
  }

  for (const name of deletedGlobals) delete (globalThis as Record<string, unknown>)[name];
  Object.setPrototypeOf(globalThis, createTrapPrototype(isHostGlobal));
  // Code generation is disabled in the context, and these constructors would throw an error that can be caught.
  for (const sample of [() => {}, async () => {}, function* () {}, async function* () {}]) {
    Object.defineProperty(Object.getPrototypeOf(sample), "constructor", { get: requestProcess, set: requestProcess });
  }
  // Deno would pass this hook call sites that belong to the host's realm.
  Object.defineProperty(Error, "prepareStackTrace", { get: () => undefined, set: requestProcess });
  const originalError = Error;
  Object.defineProperty(globalThis, "Error", { get: () => originalError, set: requestProcess, configurable: false });
  Math.random = random;
  const console = { log, info: log, warn: log, error: log, debug: log, __proto__: createTrapPrototype(() => true) };
  Object.defineProperty(globalThis, "console", { value: console, writable: true, configurable: true });
}

/** Freezes `sharedObjects` and every object that code can reach without creating it, so that episodes can share a context. */
export function freezeContext(sharedObjects: object[], requestProcess: () => never): void {
  // `RegExp.$1` and the like hold the last match.
  for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(RegExp))) {
    if (get) Object.defineProperty(RegExp, name, { get: requestProcess, set: requestProcess });
  }
  // These lead to the built-ins that no global leads to. An error leads to the accessors of `stack`.
  const samples = [
    [].values(),
    new Map().values(),
    new Set().values(),
    ""[Symbol.iterator](),
    "".matchAll(/./g),
    [].values().drop(0),
    Iterator.from({ next: () => ({ done: true, value: undefined }) }),
    async () => {},
    function* () {},
    async function* () {},
    new Error(),
  ];
  // A Set also iterates over the values that are added during the iteration.
  const reachable = new Set<unknown>([globalThis, Error, ...sharedObjects, ...samples]);
  for (const object of reachable) {
    if (Object(object) !== object) continue;
    Object.freeze(object);
    reachable.add(Object.getPrototypeOf(object));
    for (const key of Reflect.ownKeys(object as object)) {
      const { value, get, set } = Object.getOwnPropertyDescriptor(object, key)!;
      reachable.add(value).add(get).add(set);
    }
  }
}
