// Reads the files that an MJCF model references. MuJoCo later resolves the references in an in-memory file system.
import { basename, dirname, isAbsolute, relative, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { readInputFile, tryStat } from "../base/file_system.ts";
import { rejectUtf16 } from "../base/text_encoding.ts";

const MAX_MODEL_BYTES = 512 << 20;
const PROPS_KEY = "armlock-props.xml";
const DIRECTORY_ATTRIBUTES = ["meshdir", "texturedir", "assetdir"];

export interface ModelFiles {
  /** The path of the main file, for error messages. */
  origin: string;
  /** The main file's key in `files`. */
  main: string;
  /** Each key is a path relative to the main file's directory, or an absolute path if the model uses one. */
  files: Record<string, Uint8Array>;
}

/** `propsPath` is another MJCF file, which is included unless the model already has one of its named bodies. */
export async function readModelFiles(path: string, propsPath?: string): Promise<ModelFiles> {
  const modelDirectory = dirname(resolve(path));
  const files: Record<string, Uint8Array> = {};
  const assetDirectories = new Set([""]);
  const assets: { file: string; parentDirectory: string }[] = [];
  let stripsPaths = false;
  let remainingBytes = MAX_MODEL_BYTES;

  /** Adds `file` from every path at which MuJoCo may look, and returns the new keys. MuJoCo reports a missing file. */
  function addFile(file: string, parentDirectory: string, searchDirectories: Iterable<string>): string[] {
    return [...searchDirectories].flatMap((directory) =>
      [modelDirectory, parentDirectory].map((base) => ({ directory, base }))
    ).flatMap(
      ({ directory, base }) => {
        const candidatePath = resolve(base, directory, file);
        const key = isAbsolute(file) || isAbsolute(directory) ? candidatePath : relative(modelDirectory, candidatePath);
        if (key in files || !tryStat(candidatePath)?.isFile) return [];
        files[key] = readInputFile(candidatePath, "the model's file", MAX_MODEL_BYTES);
        if ((remainingBytes -= files[key].length) < 0) {
          throw new InputError(`${path} and its files are larger than 512 MB`);
        }
        return [key];
      },
    );
  }

  const bodyNames = new Set<string>();
  async function scanFile(key: string): Promise<void> {
    rejectUtf16(resolve(modelDirectory, key), files[key]);
    const parentDirectory = dirname(resolve(modelDirectory, key));
    for (const { name, attributes } of await parseElements(files[key], propsPath !== undefined)) {
      if (name === "body") bodyNames.add(attributes.name);
      for (const [attribute, rawValue] of Object.entries(attributes)) {
        const file = rawValue.replaceAll("\\", "/");
        if (name === "compiler" && DIRECTORY_ATTRIBUTES.includes(attribute)) assetDirectories.add(file);
        if (name === "compiler" && attribute === "strippath" && rawValue === "true") stripsPaths = true;
        if (!attribute.startsWith("file")) continue;
        if (name !== "include" && name !== "model") assets.push({ file, parentDirectory });
        else for (const included of addFile(file, parentDirectory, [""])) await scanFile(included);
      }
    }
  }

  const main = basename(path);
  files[main] = readInputFile(path, "the model", MAX_MODEL_BYTES);
  await scanFile(main);
  if (propsPath !== undefined) {
    if ((await parseElements(files[main], true))[0]?.name === "robot") {
      throw new InputError(
        `Cannot include the props ${propsPath} in ${path}, which is a URDF file. For actuators, set the scene's "actions"`,
      );
    }
    const bytes = readInputFile(propsPath, "the props", MAX_MODEL_BYTES);
    rejectUtf16(propsPath, bytes);
    const names = (await parseElements(bytes, true)).filter(({ name }) => name === "body").map(({ attributes }) =>
      attributes.name
    );
    if (!names.some((name) => name !== undefined && bodyNames.has(name))) {
      const text = new TextDecoder().decode(files[main]);
      const textWithProps = text.replace(/<\/mujoco\s*>(?![^]*<\/mujoco)/, `<include file="${PROPS_KEY}"/>$&`);
      files[main] = new TextEncoder().encode(textWithProps);
      files[PROPS_KEY] = bytes;
      await scanFile(PROPS_KEY);
    }
  }
  for (const { file, parentDirectory } of assets) {
    addFile(stripsPaths ? basename(file) : file, parentDirectory, assetDirectories);
  }
  return { origin: path, main, files };
}

interface XmlElement {
  name: string;
  attributes: Record<string, string>;
}

/** Unless `isRequired` is set, a file that cannot reference another file is not parsed and returns no elements. */
async function parseElements(bytes: Uint8Array, isRequired: boolean): Promise<XmlElement[]> {
  const text = new TextDecoder().decode(bytes);
  if (!isRequired && !/file|dir/.test(text)) return [];
  const { SaxesParser } = await import("saxes");
  const parser = new SaxesParser();
  const elements: XmlElement[] = [];
  parser.on("opentag", (element) => elements.push(element));
  // Parse errors are ignored, because MuJoCo reports them when it compiles the model.
  parser.on("error", () => {});
  parser.write(text).close();
  return elements;
}
