// The options of every command that runs a plugin: its parameters, grants and resource limits.
import { join, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { getDefaultPython } from "../../sandbox/supervisor/python_installation.ts";
import { InputError } from "../base/errors.ts";
import { resolveRealPath, tryStat } from "../base/file_system.ts";
import type { Grant } from "../plugins/grants.ts";
import type { PluginOptions } from "../plugins/load_plugin.ts";
import type { Param } from "../plugins/params.ts";
import { DEFAULT_DISK_LIMIT, DEFAULT_SERVER_WAIT_LIMIT, type ResourceLimits } from "../rollout/settings.ts";
import { createIntegerParser, createNumberParser, createRepeatedParser } from "./option_parsers.ts";

/** The options as Commander parses them. A repeatable option has a singular name. */
export type PluginFlags = Omit<PluginOptions, "params" | "grants"> & ResourceLimits & {
  param?: Param[];
  grant?: Grant[];
};

export function addPluginOptions(command: Command): Command {
  return command
    .optionsGroup("Plugins:")
    .option("--param <[PLUGIN:]KEY=VALUE>", "a plugin parameter; may be repeated", appendParam)
    .option(
      "--grant <PLUGIN:KIND=TARGET>",
      "read=PATH or net=HOST:PORT, if its manifest requests it",
      createRepeatedParser(parseGrant),
    )
    .option(
      "--frozen <HASH>",
      "refuse any plugin without this hash from `freeze`; may be repeated",
      createRepeatedParser(parseHash),
    )
    .option(
      "--python <PATH>",
      "the interpreter for Python plugins, or its environment",
      parsePythonPath,
      getDefaultPython(),
    )
    .option("--cpu-limit <SECONDS>", "CPU time for one episode", createNumberParser(0.05, 86_400), 5)
    .option("--memory-limit <MB>", "memory for one episode", createNumberParser(64, 1 << 20), 512)
    .option("--disk-limit <MB>", "what one episode may write", createNumberParser(0, 1 << 20), DEFAULT_DISK_LIMIT)
    .option(
      "--server-wait-limit <SECONDS>",
      "how long one episode may wait for granted servers",
      createNumberParser(0.05, 86_400),
      DEFAULT_SERVER_WAIT_LIMIT,
    )
    .option("--log-limit <MB>", "what one episode may print", createNumberParser(0, 256), 2)
    .option(
      "--size-limit <MB>",
      "the size of a plugin's files; its node_modules may take twice this",
      createNumberParser(0.001, 4096),
      128,
    )
    .option("--file-limit <N>", "the number of a plugin's files", createIntegerParser(1), 10_000);
}

export function toPluginSettings<Flags extends PluginFlags>(
  { param = [], grant = [], frozen = [], ...otherFlags }: Flags,
): Omit<Flags, "param" | "grant" | "frozen"> & Pick<PluginOptions, "params" | "grants" | "frozen"> {
  return { ...otherFlags, params: param, grants: grant, frozen };
}

/** Returns the paths of the files that parameters refer to. The command needs read permission for them. */
export function listParamPaths({ params }: Pick<PluginOptions, "params">): string[] {
  return params.flatMap(({ path }) => path ?? []);
}

function appendParam(text: string, previousParams: Param[] = []): Param[] {
  const param = parseParam(text);
  const duplicate = previousParams.find(({ plugin, key }) => plugin === param.plugin && key === param.key);
  if (!duplicate) return [...previousParams, param];
  throw new InvalidArgumentError(
    `The parameter ${param.key} is given twice. To compare the values, pass ` +
      `--sweep ${text.slice(0, text.indexOf("="))}=${duplicate.rawValue},${param.rawValue} to \`run\`.`,
  );
}

export function parseParam(text: string): Param {
  const [, plugin, key, value] = /^(?:([^=]+):)?([\w-]+)=(.*)$/s.exec(text) ?? [];
  if (!key || key === "__proto__") throw new InvalidArgumentError("Expected KEY=VALUE or PLUGIN:KEY=VALUE.");
  return { plugin, key, rawValue: value, path: tryStat(value)?.isFile ? Deno.realPathSync(value) : undefined };
}

function parseGrant(text: string): Grant {
  const [, plugin, kind, target] = /^(.+?):(read|net)=(.+)$/s.exec(text) ?? [];
  if (kind === "read") {
    const realPath = resolveRealPath(target);
    if (!realPath) throw new InputError(`Cannot grant read=${target}: there is no such file or directory`);
    return { plugin, kind, target: realPath, unresolvedPath: resolve(target) };
  }
  const port = Number(/^(?:[a-z0-9.-]+|\[[0-9a-f:.]+\]):(\d{1,5})$/i.exec(target ?? "")?.[1]);
  if (port >= 1 && port <= 65_535) return { plugin, kind: "net", target: target.toLowerCase() };
  throw new InvalidArgumentError("Expected PLUGIN:read=PATH or PLUGIN:net=HOST:PORT.");
}

function parseHash(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text.trim())) return text.trim().toLowerCase();
  throw new InvalidArgumentError("Expected the 64 hexadecimal digits that `armlock freeze` printed.");
}

/** Does not resolve symbolic links, because Python detects a virtual environment from the path of the link. */
export function parsePythonPath(text: string): string {
  const isDirectory = tryStat(text)?.isDirectory;
  if (!isDirectory && !text.includes("/")) return text;
  const path = resolve(isDirectory ? join(text, "bin", "python3") : text);
  if (tryStat(path)?.isFile) return path;
  throw new InvalidArgumentError(`There is no interpreter at ${path}.`);
}
