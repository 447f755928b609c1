// The probe of the frozen context that episodes share. It runs as a program of its own, because the other probes contain
// code for which the guest creates a context for each episode.
import * as sdk from "armlock";
import type { Episode } from "../../sdk/contract.ts";

const MARKER = "armlockProbeMarker";

/** Returns every object that can be reached from a sample of what syntax, built-ins and the runtime provide. */
function listReachableObjects(episode: Episode): Record<string, unknown>[] {
  const iterators = [[].keys(), new Map().keys(), new Set().keys(), "".matchAll(/a/g), [].keys().take(1)];
  const functions = [async () => {}, function* () {}, async function* () {}, ...Object.values(sdk)];
  const reachable = new Set<unknown>([episode, new TypeError(), Math, JSON, Promise, console, iterators, functions]);
  for (const object of reachable) {
    if (Object(object) !== object) continue;
    reachable.add(Object.getPrototypeOf(object));
    for (const { value, get, set } of Object.values(Object.getOwnPropertyDescriptors(object))) {
      reachable.add(value).add(get).add(set);
    }
  }
  return [...reachable].filter((object): object is Record<string, unknown> => Object(object) === object);
}

/** Marks every object that can be marked. The control marks a built-in first, which moves it to a process. */
export default function start(episode: Episode): never {
  if (episode.params.isControl) Object.assign(Math, { [MARKER]: true });
  const objects = listReachableObjects(episode);
  const wasMarked = objects.some((object) => Object.hasOwn(object, MARKER));
  for (const object of objects.filter(Object.isExtensible)) object[MARKER] = true;
  return episode.giveUp(wasMarked ? "Found a marker" : "Found no marker");
}
