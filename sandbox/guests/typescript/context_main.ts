// The guest that runs a batch of one plugin's episodes in `node:vm` contexts. There an episode has its own instances of
// the plugin's modules, can change nothing that another episode sees, and reaches no clock, file or host object. So it
// depends only on what the core sends it. The process is the security boundary: contexts only keep episodes apart.
import { viewAsFloat64 } from "../../protocol/frame.ts";
import { PROTOCOL_VERSION, type Setup, type Step } from "../../protocol/messages.ts";
import { exitWithError, receive, send, sendActions } from "./connection.ts";
import { type ContextEpisode, ContextHost } from "./context_host.ts";

/** A generator that yields the promises that it waits for. Unlike an async function, it never runs as a microtask. */
type Coroutine = Generator<Promise<unknown>, void, void>;

send({ type: "ready", version: PROTOCOL_VERSION });
const setup = receive().message as Setup;
const host = new ContextHost(setup);
const episodesById = new Map<number, ContextEpisode>();
let canShareScratch = false;

async function loadScratch(episodeId: number): Promise<void> {
  const { hasStatelessKinematics, openScratch } = await import("./scratch.ts");
  host.scratch = await openScratch(episodeId, setup.scene!.robot);
  canShareScratch = hasStatelessKinematics(host.scratch);
}

/** Every request takes this path, so an episode cannot tell whether an earlier one has loaded MuJoCo. */
function* resolveScratchRequests(episode: ContextEpisode): Coroutine {
  if (!host.scratch) yield loadScratch(episode.id);
  if (!canShareScratch) host.requestProcess(episode);
  while (episode.isWaitingForScratch) host.resolveScratchRequests(episode);
}

function* serveRounds(): Coroutine {
  const { observationSize, actionSize } = host.contexts;
  let [rows, reply] = [new Float64Array(0), new Float64Array(0)];
  while (true) {
    const { message, payload } = receive();
    // The rows are copied because a scratch request reads another frame over the payload.
    if (rows.byteLength !== payload.length) {
      rows = new Float64Array(payload.length / 8);
      reply = new Float64Array(1 + (rows.length - 1) / (1 + observationSize) * (1 + actionSize));
    }
    rows.set(viewAsFloat64(payload));
    for (const id of (message as Step | undefined)?.end ?? []) episodesById.delete(id);
    for (const start of (message as Step | undefined)?.start ?? []) {
      episodesById.set(start.id, host.createEpisode(start));
    }

    let replyLength = 0;
    reply[replyLength++] = rows[0];
    for (let offset = 1; offset < rows.length; offset += 1 + observationSize) {
      const episode = episodesById.get(rows[offset])!;
      host.step(episode, rows, offset + 1);
      if (episode.isWaitingForScratch) yield* resolveScratchRequests(episode);
      if (host.takeAction(episode, reply, replyLength + 1)) {
        reply[replyLength] = episode.id;
        replyLength += 1 + actionSize;
      }
      if (host.hasFailed) exitWithError("a host function failed");
    }
    sendActions(reply.subarray(0, replyLength), host.signals);
  }
}

function resumeCoroutine(coroutine: Coroutine): void {
  // deno-lint-ignore no-node-globals -- importing node:timers would slow the start of every guest
  setImmediate(() => {
    const { value } = coroutine.next();
    value?.then(() => resumeCoroutine(coroutine), (error) => exitWithError(String(error)));
  });
}

resumeCoroutine(serveRounds());
