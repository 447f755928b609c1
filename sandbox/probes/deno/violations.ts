// Episodes that exceed a limit or violate the protocol. core/isolation/episode_probes.ts has the expected receipts.
import type { Controller, Episode, JointGoal } from "../../sdk/contract.ts";
import type { ProbeParams } from "../contract.ts";

type Violation = (episode: Episode<JointGoal>, params: ProbeParams) => Controller | Promise<Controller>;

const MEGABYTE = 2 ** 20;
/** What the disk limit charges for one directory entry [bytes]. */
const ENTRY_BYTES = 4096;
/** Keeps allocations and open files from being collected. */
const retainedValues: unknown[] = [];

const sleep = (seconds: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Writes a frame to the process's standard output, bypassing the guest runtime. */
function forgeFrame(message: object, payload: ArrayBufferView = new Uint8Array()): void {
  const text = new TextEncoder().encode(JSON.stringify(message));
  const { writeSync } = Object.getPrototypeOf(Deno.stdout);
  for (const { buffer } of [Uint32Array.of(payload.byteLength, text.length), payload, text]) {
    for (let offset = 0; offset < buffer.byteLength;) {
      offset += writeSync.call(Deno.stdout, new Uint8Array(buffer, offset));
    }
  }
}

/** Returns a probe that calls `action`, and gives up if it is still running afterwards. */
function runThenGiveUp(action: (params: ProbeParams) => unknown): Violation {
  return async (episode, params) => {
    await action(params);
    return episode.giveUp("Nothing stopped it");
  };
}

function fillMemory(allocateMegabyte: () => unknown): Violation {
  return runThenGiveUp(({ megabytes, seconds }) => {
    while (retainedValues.length < megabytes) retainedValues.push(allocateMegabyte());
    return sleep(seconds);
  });
}

const isAtGoal = ({ joints, tolerance }: JointGoal, position: number[]): boolean =>
  joints.every((target, i) => Math.abs(target - position[i]) < tolerance);

export const VIOLATIONS: Record<string, Violation> = {
  "spin": runThenGiveUp(({ seconds }) => {
    for (const endTime = performance.now() + 1000 * seconds; performance.now() < endTime;);
  }),
  "sleep": runThenGiveUp(({ seconds }) => sleep(seconds)),
  "fill the heap": fillMemory(() => new Array(MEGABYTE / 8).fill(0.5)),
  "fill buffers": fillMemory(() => new Uint8Array(MEGABYTE).fill(1)),
  "flood its output": runThenGiveUp(({ megabytes }) => {
    for (let i = 0; i < megabytes; i++) console.log("x".repeat(MEGABYTE));
  }),
  "write a large file": runThenGiveUp(({ megabytes }) =>
    Deno.writeFileSync("large", new Uint8Array(megabytes * MEGABYTE))
  ),
  "create many empty files": runThenGiveUp(({ megabytes }) => {
    for (let i = 0; i < megabytes * MEGABYTE / ENTRY_BYTES; i++) Deno.writeTextFileSync(`empty-${i}`, "");
  }),
  "grow a deleted file": runThenGiveUp(({ megabytes }) => {
    const file = Deno.createSync("deleted");
    retainedValues.push(file);
    Deno.removeSync("deleted");
    file.truncateSync(megabytes * MEGABYTE);
  }),

  // The payload of an `actions` frame is the round number, then the id and the action of each running episode.
  "forge a verdict": (_, { isControl }) => () => {
    forgeFrame({ type: "end", id: 0, outcome: isControl ? "gave-up" : "success", reason: "Forged" });
    forgeFrame({ type: "actions" }, Float64Array.of(1));
    return [0, 0];
  },
  "send an oversized frame": runThenGiveUp(({ isControl }) =>
    forgeFrame({ type: "stage", id: 0, stage: "start" }, new Uint8Array((isControl ? 1 : 5) * MEGABYTE))
  ),
  "act out of turn": (_, { isControl }) => () => {
    forgeFrame({ type: "actions" }, Float64Array.of(isControl ? 1 : 2, 0, NaN, NaN));
    return [0, 0];
  },
  "patch the judge's globals": (episode, { isControl }) => {
    Math.abs = Math.hypot = Math.max = () => 0;
    return ({ position }) =>
      isControl && isAtGoal(episode.goal, position) ? episode.giveUp("The patch changed a local goal check") : [0, 0];
  },
  "exit before the verdict": ({ goal }, { isControl }) => ({ position, velocity }) => {
    if (!isControl && isAtGoal(goal, position)) Deno.exit(0);
    return goal.joints.map((target, i) => 8 * (target - position[i]) - 3 * velocity[i]);
  },
};
