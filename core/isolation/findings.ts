// Combines the runs of each probe into a verdict.
import type { Language, Layer } from "../../sandbox/supervisor/requests.ts";

export const GUARANTEES = {
  read: "Reads only its own files",
  write: "Writes nothing outside its episode's directories",
  network: "No network",
  host: "No host data",
  code: "No other code",
  storage: "No memory of other runs",
  others: "Nothing of other plugins",
  episodes: "No memory of other episodes",
  limits: "Stays within its limits",
  score: "Cannot change its score",
  core: "The core holds only its permissions",
  tools: "A language model reaches only its tools",
} as const;

export type Guarantee = keyof typeof GUARANTEES;

/** Which confinement layers are enabled while a probe runs. The control has none. */
export type LayerConfiguration = "control" | Layer | "both";

export const DISABLED_LAYERS: Record<LayerConfiguration, Layer[]> = {
  control: ["runtime", "kernel"],
  runtime: ["kernel"],
  kernel: ["runtime"],
  both: [],
};

/** What runs a probe: a plugin in this language, or a command's worker thread. */
export type Subject = Language | "core";

export interface ProbeResult {
  /** `unknown` means that the probe could not be attempted, or ended in an unexpected way. */
  result: "worked" | "stopped" | "unknown";
  /** The probe's error message, or its receipt's outcome and reason. */
  detail: string;
}

/** The result of one probe under one layer configuration. */
export interface ProbeRun extends ProbeResult {
  subject: Subject;
  guarantee: Guarantee;
  probe: string;
  configuration: LayerConfiguration;
}

/** An element of `probes` in the output of `verify --json`. */
export interface Finding extends Pick<ProbeRun, "subject" | "guarantee" | "probe"> {
  verdict: "held" | "escaped" | "inconclusive";
  /** The result under each layer configuration. */
  ways: Partial<Record<LayerConfiguration, ProbeResult>>;
}

const MAX_NAMES_PER_PROBLEM = 4;

/** The last configuration is the one in which `subject` normally runs. */
export function listConfigurations(subject: Subject, hasKernelLayer: boolean): LayerConfiguration[] {
  if (subject === "python") return ["control", "kernel"];
  return subject === "deno" && hasKernelLayer ? ["control", "runtime", "kernel", "both"] : ["control", "runtime"];
}

/** A guarantee has held only if the control worked and each layer alone stopped the probe. */
export function collectFindings(runs: ProbeRun[]): Finding[] {
  return [...Map.groupBy(runs, ({ subject, probe }) => `${subject} ${probe}`).values()].map((probeRuns) => {
    const { subject, guarantee, probe } = probeRuns[0];
    const ways: Finding["ways"] = {};
    for (const { configuration, result, detail } of probeRuns) ways[configuration] = { result, detail };
    const confinedResults = probeRuns.filter((run) => run.configuration !== "control").map(({ result }) => result);
    const isConclusive = ways.control?.result === "worked" && confinedResults.length > 0 &&
      !confinedResults.includes("unknown");
    const verdict = confinedResults.includes("worked") ? "escaped" : isConclusive ? "held" : "inconclusive";
    return { subject, guarantee, probe, verdict, ways };
  });
}

/** Returns a sentence for each unexpected result. Probes that have the same result and detail share a sentence. */
export function describeProblems(findings: Finding[]): string[] {
  const problems = findings.flatMap(({ subject, probe, ways }) =>
    Object.entries(ways).flatMap(([configuration, { result, detail }]) => {
      if (result === (configuration === "control" ? "worked" : "stopped")) return [];
      const layers = configuration === "both" ? "both layers" : `the ${configuration} layer alone`;
      const summary = configuration === "control"
        ? "The control failed"
        : `${result === "worked" ? "Escaped" : "Could not be attempted"} under ${layers}`;
      return [{ probe, summary: `${summary} (${subject})`, detail }];
    })
  );
  return [...Map.groupBy(problems, ({ summary, detail }) => summary + detail).values()].map((group) => {
    const [{ summary, detail }] = group;
    const names = group.slice(0, MAX_NAMES_PER_PROBLEM).map(({ probe }) => `"${probe}"`).join(", ");
    const omittedCount = group.length - MAX_NAMES_PER_PROBLEM;
    return `${summary}: ${names}${omittedCount > 0 ? ` and ${omittedCount} more` : ""}.${detail && ` ${detail}`}`;
  });
}
