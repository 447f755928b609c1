// Times whole commands from outside, start-up included.
import { formatCount } from "../../core/base/format.ts";

/**
 * Returns the commands of one timed run, which execute concurrently. Each prints its number of control steps, either as
 * a bare number or in the format of `armlock --json`.
 */
export type Workload = () => string[][] | Promise<string[][]>;

/** By default, a case takes as many rounds as fit in this time [s], and at least one. */
const CASE_BUDGET_SECONDS = 30;
const MAX_ROUND_COUNT = 15;

export interface Measurement {
  seconds: number;
  stepCount: number;
  /** The peak resident memory of the largest process. */
  peakMegabytes: number;
}

export async function measureCommands(commands: string[][]): Promise<Measurement> {
  // Each core already has a process, so NumPy's BLAS threads would only oversubscribe the cores.
  const env = { OMP_NUM_THREADS: "1" };
  const startTime = performance.now();
  const results = await Promise.all(commands.map(async (command) => {
    const output = await new Deno.Command("time", { args: ["-f", "%M", ...command], env }).output();
    const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes).trim());
    if (!output.success) throw new Error(`${command.join(" ")} exited with status ${output.code}: ${stderr}`);
    const value = JSON.parse(stdout || "0");
    const stepCount = value.results?.reduce((sum: number, row: { steps: number }) => sum + row.steps, 0) ?? value;
    return { stepCount, peakMegabytes: Number(stderr.split("\n").at(-1)) / 1024 };
  }));
  return {
    seconds: (performance.now() - startTime) / 1000,
    stepCount: results.reduce((sum, { stepCount }) => sum + stepCount, 0),
    peakMegabytes: Math.max(...results.map(({ peakMegabytes }) => peakMegabytes)),
  };
}

/** Interleaves the workloads, so that drift in the machine's speed affects all. Prints and returns each median. */
export async function measureWorkloads(workloads: Record<string, Workload>, roundCount?: number) {
  const entries = Object.entries(workloads).map(([name, workload]) => ({
    name,
    workload,
    samples: [] as Measurement[],
  }));
  for (let round = 0; round < (roundCount ?? 1); round++) {
    for (const { workload, samples } of entries) samples.push(await measureCommands(await workload()));
    const roundSeconds = entries.reduce((sum, { samples }) => sum + samples[0].seconds, 0);
    // An odd number of samples has a median that was measured.
    roundCount ??= Math.min(MAX_ROUND_COUNT, Math.max(0, Math.floor(CASE_BUDGET_SECONDS / roundSeconds) - 1) | 1);
  }
  console.log(`  medians of ${formatCount(roundCount!, "round")}`);
  const medians: Record<string, Measurement> = {};
  for (const { name, samples } of entries) {
    const median = medians[name] = samples.sort((a, b) => a.seconds - b.seconds)[samples.length >> 1];
    console.log(
      `  ${name.padEnd(36)}${median.seconds.toFixed(2).padStart(7)} s${String(median.stepCount).padStart(10)} steps` +
        `${(getStepRate(median) / 1000).toFixed(1).padStart(8)}k steps/s` +
        `${median.peakMegabytes.toFixed(0).padStart(6)} MB`,
    );
  }
  return medians;
}

export function getStepRate({ stepCount, seconds }: Measurement) {
  return stepCount / seconds;
}

export function printRatio(label: string, ratio: number) {
  console.log(`  ${label}: ${ratio.toFixed(2)}×`);
}
