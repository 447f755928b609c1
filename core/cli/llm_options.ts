// The command-line options of the commands that can grant a plugin a language model.
import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError } from "../base/errors.ts";
import { parseBaseUrl, parseOllamaHost } from "../llm/providers/server_address.ts";
import type { VariantAxes } from "../plugins/variants.ts";
import { CONTRACTS, type LlmSettings } from "../schema/llm_settings.ts";
import { createIntegerParser, createNumberParser } from "./option_parsers.ts";

export type ServerSettings = Pick<LlmSettings, "llmApi" | "ollamaHost" | "llmUrl">;

/** Adds the options that select the model and its server. */
export function addModelOptions(command: Command): Command {
  command
    .optionsGroup("The language model:")
    .option("--llm <NAME>", "a model, for each plugin whose manifest needs one", parseModelName)
    .addOption(
      new Option("--llm-api <API>", "the server's API (default: openai with --llm-url, and otherwise ollama)")
        .choices(["ollama", "openai"]),
    )
    .option("--llm-url <URL>", "the server, up to where /chat/completions would follow")
    .addOption(
      new Option("--ollama-host <URL>", "an Ollama server (default: OLLAMA_HOST, or 127.0.0.1:11434)")
        .conflicts("llmUrl"),
    )
    .option("--llm-key-env <VARIABLE>", "the environment variable that holds the server's API key")
    .option("--allow-cloud", "accept a model that does not run on this machine or on the Ollama server", false);
  return collectVariantValues(command, "llm", "model");
}

/** Adds the options for the validation of tool calls, and the bound on their number. */
export function addContractOptions(command: Command): Command {
  command
    .addOption(createChoiceOption("--contract <MODE>", "how tool requests are validated", CONTRACTS))
    .option("--retries <N>", "consecutive corrections before an attempt ends", createIntegerParser(0, 100), 2)
    .option("--llm-requests <N>", "the request budget of an episode", createIntegerParser(1, 10_000), 30);
  return collectVariantValues(command, "contract", "contract");
}

/** Adds the model options, and those for the contract, sampling and budgets. */
export function addLlmOptions(command: Command): Command {
  const parseSeconds = createNumberParser(0.01, 1e6);
  return addContractOptions(addModelOptions(command))
    .option("--llm-temperature <T>", "the sampling temperature", createNumberParser(0, 2), 0)
    .option("--llm-seed <N>", "the sampling seed", createIntegerParser(0, 2 ** 31 - 1), 0)
    .option("--llm-context <TOKENS>", "the size of the context window", createIntegerParser(64, 1 << 20), 8192)
    .option("--llm-output <TOKENS>", "the maximum length of a reply", createIntegerParser(1, 1 << 17), 512)
    .addOption(createChoiceOption("--llm-think <LEVEL>", "the thinking level", ["off", "on", "low", "medium", "high"]))
    .option("--llm-keep-alive <SECONDS>", "how long Ollama keeps the model loaded", createIntegerParser(0, 1e6), 300)
    .option("--llm-timeout <SECONDS>", "the timeout of one request", parseSeconds, 300)
    .option("--llm-jobs <N>", "the number of requests in flight", createIntegerParser(1, 64), 1)
    .option("--llm-tokens <N>", "the input and output token budget of an episode", createIntegerParser(1), 100_000)
    .option("--llm-seconds <SECONDS>", "the inference time budget of an episode", parseSeconds, 900)
    .option("--llm-run-requests <N>", "the request budget of a plugin for the run", createIntegerParser(1))
    .option("--llm-run-tokens <N>", "the token budget of a plugin for the run", createIntegerParser(1))
    .option("--llm-run-seconds <SECONDS>", "the inference time budget of a plugin for the run", parseSeconds);
}

/** Adds `--repeats`, and lets `--llm` and `--contract` be repeated. Their values are collected in `modelAxes`. */
export function addComparisonOptions(command: Command): Command {
  for (const option of command.options.filter(({ long }) => long === "--llm" || long === "--contract")) {
    option.description += "; may be repeated, to compare";
  }
  return command.setOptionValue("modelAxes", { model: [], contract: [] }).addOption(
    new Option("--repeats <N>", "attempts of each scenario, with different model seeds")
      .argParser(createIntegerParser(1, 1000)).helpGroup("The language model:"),
  );
}

/**
 * Resolves the model server: `server` for the settings, `net` for the command's permissions, and `ports` for
 * `checkGrants`. Ollama's port is returned even without `--llm`, because no plugin may ever be granted it.
 * With `--llm`, this also removes the proxy variables from the environment.
 */
export function resolveModelServer(
  flags: Partial<LlmSettings>,
): { server?: ServerSettings; net: string[]; ports: number[] } {
  const { llm, llmUrl, llmApi = llmUrl === undefined ? "ollama" : "openai", ollamaHost } = flags;
  const ports: number[] = [];
  for (const host of [Deno.env.get("OLLAMA_HOST"), ollamaHost, llmUrl]) {
    try {
      ports.push(parseOllamaHost(host).port);
    } catch {
      // An invalid address is an error only if it is used.
    }
  }
  if (llm === undefined) return { net: [], ports };
  // Deno would send the prompts to the HTTP proxy in these variables, even for a server on loopback.
  for (const name of ["http_proxy", "https_proxy", "all_proxy"]) {
    Deno.env.delete(name);
    Deno.env.delete(name.toUpperCase());
  }
  if (llmApi === "ollama") {
    const { url, address } = parseOllamaHost(llmUrl ?? ollamaHost ?? Deno.env.get("OLLAMA_HOST"));
    return { server: { llmApi, ollamaHost: url, llmUrl: undefined }, net: [address], ports };
  }
  if (llmUrl === undefined) throw new InputError("--llm-api openai needs --llm-url, such as http://127.0.0.1:8080/v1");
  const { url, address, port } = parseBaseUrl(llmUrl);
  return { server: { llmApi, llmUrl: url }, net: [address], ports: [...ports, port] };
}

/** Returns the key that `--llm-key-env` names, and removes it from the environment, so that no process inherits it. */
export function takeApiKey({ llm, llmKeyEnv }: Partial<LlmSettings>): string | undefined {
  if (llm === undefined || llmKeyEnv === undefined) return;
  const apiKey = /^\w+$/.test(llmKeyEnv) ? Deno.env.get(llmKeyEnv)?.trim() : undefined;
  if (!apiKey) {
    // A value that does not look like a variable's name may be the key itself, so it is not printed.
    throw new InputError(
      /^[A-Z]+(_[A-Z\d]+)*$/.test(llmKeyEnv)
        ? `The variable ${llmKeyEnv}, which --llm-key-env names, is empty or not set`
        : "--llm-key-env takes the name of an environment variable that is set, and not the key itself",
    );
  }
  if (!/^[\x21-\x7e]+$/.test(apiKey)) {
    throw new InputError(`The key in ${llmKeyEnv} has a space or a character that is not printable ASCII`);
  }
  Deno.env.delete(llmKeyEnv);
  return apiKey;
}

/**
 * Makes the option `name` keep its first value, and adds each value to `modelAxes[axis]`. In a command without
 * `addComparisonOptions`, a second value is an error.
 */
function collectVariantValues(command: Command, name: string, axis: string): Command {
  const values: string[] = [];
  return command.on(`option:${name}`, (value: string) => {
    const axes: VariantAxes | undefined = command.getOptionValue("modelAxes");
    if (!axes && values.some((earlierValue) => earlierValue !== value)) {
      throw new InputError(`--${name} is given twice. Only \`armlock run\` compares several values`);
    }
    values.push(value);
    if (axes) axes[axis] = values;
    command.setOptionValueWithSource(name, values[0], "cli");
  });
}

function createChoiceOption(flags: string, help: string, choices: readonly string[]): Option {
  return new Option(flags, help).choices(choices).default(choices[0]);
}

function parseModelName(text: string): string {
  if (/^[\w./@][\w.:/@+-]{0,299}$/.test(text)) return text;
  throw new InvalidArgumentError("Expected a name as the server lists it, such as qwen3:4b-instruct.");
}
