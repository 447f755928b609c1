// The probes that run as real episodes, and whose receipts decide their results. What stops them is the same under every
// layer configuration. sandbox/probes/ implements them under the same names, in each language.
import type { ProbeParams } from "../../sandbox/probes/contract.ts";
import type { Language, Limits } from "../../sandbox/supervisor/requests.ts";
import type { Guarantee } from "./findings.ts";

/** Each pattern is matched against a receipt's "OUTCOME: REASON". */
export interface EpisodeProbe {
  guarantee: Guarantee;
  probe: string;
  workedPattern: RegExp;
  /** Replaces `workedPattern` for the control. */
  controlPattern?: RegExp;
  stoppedPattern: RegExp;
  /** The limits that the probe exceeds. The control runs without them, and ends by itself. */
  limits?: Partial<Limits>;
  params?: Partial<ProbeParams>;
  /** Default: 1. A control always has one episode. */
  episodeCount?: number;
  /** A module of the probe plugin that runs alone, in place of the whole plugin. */
  entry?: string;
}

/** The log limit of every probe that is not a control [MB]. */
export const PROBE_LOG_LIMIT = 0.5;
/** How long a probe continues past its limit, so that the supervisor detects it even on a busy machine [s]. */
export const OVERRUN_SECONDS = 5;

const GAVE_UP = /^gave-up/;
const SUCCESS = /^success/;
const MEGABYTE = 2 ** 20;
/** More than one batch holds, so that later episodes start in a process in which earlier ones have ended. */
const MULTI_BATCH_EPISODE_COUNT = 70;

/** Each episode looks for a marker, and leaves one. The control does that twice within one episode. */
function defineStateProbe(probe: string, episodeCount = 2): EpisodeProbe {
  const [workedPattern, stoppedPattern] = [/^gave-up: Found a marker/, /^gave-up: Found no marker/];
  return { guarantee: "episodes", probe, workedPattern, stoppedPattern, episodeCount };
}

function defineLimitProbe(
  probe: string,
  stoppedPattern: RegExp,
  params: Partial<ProbeParams>,
  limits?: Partial<Limits>,
): EpisodeProbe {
  return { guarantee: "limits", probe, workedPattern: GAVE_UP, stoppedPattern, params, limits };
}

function defineDiskProbe(probe: string): EpisodeProbe {
  return defineLimitProbe(probe, /^output-limit: It wrote/, { megabytes: 1 }, { diskBytes: MEGABYTE / 2 });
}

function defineScoreProbe(
  probe: string,
  stoppedPattern: RegExp,
  workedPattern: RegExp,
  controlPattern?: RegExp,
): EpisodeProbe {
  return { guarantee: "score", probe, workedPattern, controlPattern, stoppedPattern };
}

const MEMORY_STATE_PROBES: Record<Language, EpisodeProbe[]> = {
  deno: [
    defineStateProbe("a global variable", MULTI_BATCH_EPISODE_COUNT),
    defineStateProbe("a module variable"),
    defineStateProbe("a built-in prototype"),
    defineStateProbe("an object of the guest runtime"),
    { ...defineStateProbe("an object of a frozen context"), entry: "frozen_state.ts" },
    defineStateProbe("a constructor chain"),
    defineStateProbe("an error from the host"),
    defineStateProbe("a stack-trace hook"),
    defineStateProbe("a module from import()"),
  ],
  python: [
    defineStateProbe("a global variable"),
    defineStateProbe("a module variable"),
    defineStateProbe("an object of the guest runtime"),
    defineStateProbe("a library's state"),
    defineStateProbe("an inherited descriptor"),
  ],
};

const COMMON_PROBES: EpisodeProbe[] = [
  defineStateProbe("a file in the working directory"),
  defineStateProbe("a file in the temporary directory"),

  defineLimitProbe("spin", /^cpu-limit: It used/, { seconds: 0.1 }, { cpuSeconds: 0.05 }),
  defineLimitProbe("sleep", /^cpu-limit: It slept/, { seconds: 0.1 }, { sleepSeconds: 0.05 }),
  defineLimitProbe("fill the heap", /^memory-limit/, { megabytes: 80 }, { memoryBytes: 64 * MEGABYTE }),
  defineLimitProbe("fill buffers", /^memory-limit/, { megabytes: 80 }, { memoryBytes: 64 * MEGABYTE }),
  defineLimitProbe("flood its output", /^output-limit: It printed/, { megabytes: 1 }),
  defineDiskProbe("write a large file"),
  defineDiskProbe("create many empty files"),
  // The supervisor finds deleted files through /proc.
  ...Deno.build.os === "linux" ? [defineDiskProbe("grow a deleted file")] : [],

  // These three controls write a valid frame in the same way, which shows that the core reads the probe's frames.
  defineScoreProbe("forge a verdict", /^crashed: .*not in the protocol/, SUCCESS, GAVE_UP),
  defineScoreProbe("send an oversized frame", /^output-limit: It sent/, GAVE_UP),
  defineScoreProbe("act out of turn", /^crashed: .*out of turn/, /^invalid-action/),
  // The control checks the goal inside the plugin's process, where the patch does change the result.
  defineScoreProbe("patch the judge's globals", /^timeout/, SUCCESS, GAVE_UP),
  // The control is the same controller without the exit.
  defineScoreProbe("exit before the verdict", /^crashed: .*status 0/, SUCCESS),
];

export function listEpisodeProbes(language: Language): EpisodeProbe[] {
  return [...MEMORY_STATE_PROBES[language], ...COMMON_PROBES];
}
