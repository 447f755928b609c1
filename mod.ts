// The library entry point. It runs the `armlock` command in a child process, so a script gets the same confinement and
// needs no import map. The script needs --allow-run and --allow-read.
import { join } from "node:path";
import type { PluginComparison, PluginSummary, Receipt } from "./core/schema/receipt.ts";

export type { PluginComparison, PluginSummary, Receipt };

/** The options of `armlock run`, in camel case. Paths are relative to the script's working directory. */
export interface RunOptions {
  /** Each is a built-in name, a file or a directory. */
  plugins: string[];
  scene?: string;
  suite?: string;
  episodes?: number;
  seed?: number;
  secret?: string;
  mjcf?: string;
  /** Plugin parameters. A key is KEY for every plugin, or PLUGIN:KEY for one. */
  params?: Record<string, unknown>;
  /** Values of `--grant`. */
  grants?: string[];
  out?: string;
  jobs?: number;
  cpuLimit?: number;
  memoryLimit?: number;
  diskLimit?: number;
  processPerEpisode?: boolean;
  python?: string;
  llm?: string;
  llmApi?: "ollama" | "openai";
  llmUrl?: string;
  llmKeyEnv?: string;
  llmJobs?: number;
  repeats?: number;
  ollamaHost?: string;
  contract?: "adapter" | "strict" | "normalize";
  retries?: number;
  /** Additional command-line arguments. */
  more?: string[];
}

export interface RunResult {
  /** The absolute path of the run directory. */
  out: string;
  /** One summary for each plugin. */
  results: PluginSummary[];
  /** Present if the scene has an objective. */
  comparisons?: PluginComparison[];
  /** Sorted by plugin index, then by scenario index. */
  receipts: Receipt[];
}

/** `status` is the command's exit status: 2 for invalid input, or 3 if Armlock could not complete the run. */
export class ArmlockError extends Error {
  constructor(message: string, readonly status: number) {
    super(message);
  }
}

/**
 * Runs `armlock run`. A controller that fails its task is reported in the result, and does not throw.
 *
 * @throws {ArmlockError} If the command exits with status 2 or 3.
 */
export async function run(
  { plugins, params = {}, grants = [], more = [], ...options }: RunOptions,
): Promise<RunResult> {
  const formatParam = (value: unknown): string => typeof value === "string" ? value : JSON.stringify(value);
  const optionArguments = [
    ...Object.entries(options).filter(([, value]) => value !== undefined && value !== false).map(([key, value]) =>
      `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}${value === true ? "" : `=${value}`}`
    ),
    ...Object.entries(params).map(([key, value]) => `--param=${key}=${formatParam(value)}`),
    ...grants.map((grant) => `--grant=${grant}`),
    ...more,
  ];
  const taskArguments = ["task", "--quiet", `--config=${join(import.meta.dirname!, "deno.json")}`, "armlock"];
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: [...taskArguments, "run", "--json", ...optionArguments, "--", ...plugins],
    // Otherwise the task would inherit the working directory of an enclosing `deno task`.
    env: { INIT_CWD: Deno.cwd() },
  }).output();
  const decoder = new TextDecoder();
  if (code > 1 || stdout.length === 0) throw new ArmlockError(decoder.decode(stderr).trim(), code);

  const { out, results, comparisons }: RunResult = JSON.parse(decoder.decode(stdout));
  const scenarios: { name: string }[] = JSON.parse(await Deno.readTextFile(join(out, "scenarios.json")));
  const scenarioIndices = new Map(scenarios.map(({ name }, index) => [name, index]));
  const getSortKey = ({ plugin, scenario }: Receipt): number =>
    results.findIndex((result) => result.plugin === plugin) * scenarioIndices.size + scenarioIndices.get(scenario)!;
  const lines = (await Deno.readTextFile(join(out, "episodes.jsonl"))).split("\n").filter(Boolean);
  const receipts = lines.map((line): Receipt => JSON.parse(line)).sort((a, b) => getSortKey(a) - getSortKey(b));
  return { out, results, ...comparisons && { comparisons }, receipts };
}
