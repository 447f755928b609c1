// The options that `run` and `grade` share.
import { type Command, InvalidArgumentError, Option } from "commander";
import { MAX_SAMPLED_SCENARIOS, type RunSettings } from "../rollout/settings.ts";
import type { Shard } from "../schema/run_record.ts";
import { createEngineOption, type EngineFlags } from "./engine_option.ts";
import { addLlmOptions } from "./llm_options.ts";
import { addPluginOptions, type PluginFlags } from "./plugin_options.ts";
import { createIntegerParser, createNumberParser, createRepeatedParser, parseAbsolutePath } from "./option_parsers.ts";

export type RunFlags = Omit<RunSettings, "params" | "grants" | "out"> & PluginFlags & EngineFlags & { out?: string };

export function addSceneOptions(command: Command): Command {
  return command
    .optionsGroup("Scenarios:")
    .option("--scene <NAME|PATH>", "a built-in scene or a scene file; by default, runs its scenarios")
    .option("--suite <FILE>", "scenarios from a file, which names its scene", parseAbsolutePath)
    .option(
      "--episodes <N>",
      "sample N scenarios from the scene's ranges",
      createIntegerParser(1, MAX_SAMPLED_SCENARIOS),
    )
    .option("--seed <N>", "the seed for sampling scenarios", createIntegerParser(0), 0)
    .option("--secret <TEXT>", "the key of every random stream, if the suite has no secret")
    .option("--mjcf <FILE>", "replace the scene's model by one with the same element names", parseAbsolutePath);
}

export function createScenarioOption(): Option {
  return new Option("--scenario <NAME>", "run only this scenario; may be repeated")
    .argParser(createRepeatedParser(String)).helpGroup("Scenarios:");
}

export function addRunOptions(command: Command): Command {
  addPluginOptions(addSceneOptions(command))
    .option("--process-per-episode", "start a new process for each episode; slower, and changes no result", false);
  return addLlmOptions(command)
    .optionsGroup("The run:")
    .option("--out <DIR>", "the run directory, new or empty (default: a new directory under runs/)")
    .option("--resume", "finish the run in --out; pass the same options again", false)
    .option("--shard <I/N>", "run the I-th of N parts, counting from 1; `merge` combines them", parseShard)
    .option(
      "--jobs <N>",
      "cores to use; results do not depend on it",
      createIntegerParser(1, 1024),
      navigator.hardwareConcurrency,
    )
    .addOption(createEngineOption())
    .option("--min-success <RATE>", "exit 1 when a plugin's success rate is below this", createNumberParser(0, 1))
    .option("--json", "print one JSON value", false);
}

function parseShard(text: string): Shard {
  const [index, count] = /^(\d{1,6})\/(\d{1,6})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("Expected I/N, with I from 1 to N, such as 2/8.");
}
