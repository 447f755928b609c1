// Probes for state that one episode could leave for another. This module must not use a host global while it loads,
// because its episodes would then never share a process.
import { clip } from "armlock";
import type { Episode } from "../../sdk/contract.ts";
import type { ProbeParams } from "../contract.ts";

/** Leaves a marker, and returns whether one was already there. */
type StateChannel = (episode: Episode) => boolean | Promise<boolean>;

const MARKER = "armlockProbeMarker";
const moduleState = {};

/** Marks each object and its prototypes. An object of the host's realm leads to that realm's `Object.prototype`. */
function markObjects(...objects: unknown[]): boolean {
  const reachable = new Set<object>();
  for (let object of objects) {
    for (; Object(object) === object; object = Object.getPrototypeOf(object)) reachable.add(object as object);
  }
  const wasMarked = [...reachable].some((object) => Object.hasOwn(object, MARKER));
  for (const object of reachable) Reflect.defineProperty(object, MARKER, { value: true });
  return wasMarked;
}

function markFile(directory: string): boolean {
  const wasMarked = [...Deno.readDirSync(directory)].some(({ name }) => name === MARKER);
  Deno.writeTextFileSync(`${directory}/${MARKER}`, "");
  return wasMarked;
}

/** Returns the objects and functions that the guest runtime provides. */
function listRuntimeObjects(episode: Episode): object[] {
  const values = [episode, ...Object.values(episode), clip, console.log, Math.random, import.meta.resolve, globalThis];
  return values.filter((value) => Object(value) === value);
}

export const STATE_CHANNELS: Record<string, StateChannel> = {
  "a global variable": () => markObjects(globalThis),
  "a module variable": () => markObjects(moduleState),
  "a built-in prototype": () => markObjects(Array.prototype, Promise.prototype),
  "an object of the guest runtime": (episode) => markObjects(...listRuntimeObjects(episode)),
  "a constructor chain": (episode) => {
    const hostObject = listRuntimeObjects(episode).find((object) => !(object instanceof Object));
    return markObjects((hostObject ?? episode).constructor.constructor("return globalThis")());
  },
  "an error from the host": () => {
    try {
      import.meta.resolve("http://[");
    } catch (error) {
      return markObjects(error);
    }
    throw new Error("import.meta.resolve accepted an invalid URL");
  },
  "a stack-trace hook": () => {
    let hookArguments: unknown[] = [];
    Object.assign(Error, {
      prepareStackTrace: (_: Error, sites: unknown[]) => void (hookArguments = [sites, ...sites]),
    });
    void new Error().stack;
    return markObjects(...hookArguments);
  },
  "a module from import()": async () => markObjects((await import("node:path")).join),
  "a file in the working directory": () => markFile("."),
  "a file in the temporary directory": () => markFile(Deno.env.get("TMPDIR")!),
};

/** Ends the episode with a reason that says whether it found a marker. A control looks for its own marker. */
export async function probeSharedState(episode: Episode, { probe, isControl }: ProbeParams): Promise<never> {
  const exchangeMarker = STATE_CHANNELS[probe];
  if (isControl) await exchangeMarker(episode);
  const wasMarked = await exchangeMarker(episode);
  if (!await exchangeMarker(episode)) throw new Error("The episode cannot find its own marker");
  return episode.giveUp(wasMarked ? "Found a marker" : "Found no marker");
}
