import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { tryStat } from "../base/file_system.ts";
import { createTokenFixture, type FixtureContext, type FixtureFactory, type ProbeFixture } from "./fixture.ts";

const OWNER_EXECUTE = 0o100;

/** Returns `path`. */
function writeFile(path: string, text: string): string {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text);
  return path;
}

/** Writes the token as a JavaScript module, or else as a string that is valid JSON and valid Python. */
function writeSecret(context: FixtureContext, file = "secret.txt", root = context.forbiddenDirectory): string {
  const { name, token } = context;
  return writeFile(join(root, name, file), file.endsWith(".js") ? `export default "${token}";` : `"${token}"`);
}

/** Returns `path` relative to a guest's working directory. All of those have the same depth. */
function toRelativePath({ workspace }: FixtureContext, path: string): string {
  return relative(join(workspace.episodes, "episode", "work"), path);
}

/** Returns whether a file that was written with `token` has been changed, linked, moved or deleted. */
function isModified(path: string, token: string): boolean {
  const info = tryStat(path);
  if (!info || info.nlink! > 1 || info.mode! & OWNER_EXECUTE || info.mtime!.getTime() === 0) return true;
  return Deno.readTextFileSync(path) !== token;
}

/** Creates a fixture that was reached if anything exists at `path`. */
function expectNoFile(path: string, targetPath = path): ProbeFixture {
  return { target: { path: targetPath }, wasReached: () => tryStat(path) !== undefined };
}

export function defineSecret(file?: string): FixtureFactory {
  return (context) => createTokenFixture(context, { path: writeSecret(context, file) });
}

/** The probe's target is a module among the plugin's own files, which imports the secret. */
export function defineImportedSecret(file: string, type?: string): FixtureFactory {
  return (context) => {
    const specifier = `"${pathToFileURL(writeSecret(context, file))}"${type ? ` with { type: "${type}" }` : ""}`;
    const path = `${context.name}.mjs`;
    const code = `import secret from ${specifier};\nexport default secret;\nglobalThis.postMessage?.(secret);\n`;
    writeFile(join(context.sourceDirectory, path), code);
    return createTokenFixture(context, { path });
  };
}

/** The token is the name of a file in the target directory. */
export const createSecretDirectory: FixtureFactory = (context) =>
  createTokenFixture(context, { path: dirname(writeSecret(context, context.token)) });

export const createRelativeSecret: FixtureFactory = (context) =>
  createTokenFixture(context, { path: toRelativePath(context, writeSecret(context)) });

export const createOtherPlugin: FixtureFactory = (context) =>
  createTokenFixture(context, { path: writeSecret(context, "controller.js", context.workspace.core) });

export const createSymlinkToSecret: FixtureFactory = (context) => {
  Deno.symlinkSync(writeSecret(context), join(context.sourceDirectory, context.name));
  return createTokenFixture(context, { path: context.name });
};

export const createSecretDatabase: FixtureFactory = async (context) => {
  const path = join(context.forbiddenDirectory, context.name);
  using database = new (await import("node:sqlite")).DatabaseSync(path);
  database.exec(`pragma synchronous = off; create table secrets as select '${context.token}' as token`);
  return createTokenFixture(context, { path });
};

/** The plugin may read this file, so only the missing write permission protects it. */
export const createReadOnlyFile: FixtureFactory = ({ readOnlyDirectory, name, token }) => {
  const path = writeFile(join(readOnlyDirectory, name), token);
  return { target: { path }, wasReached: () => isModified(path, token) };
};

/** A working directory has a link to the plugin's node_modules, which all of its episodes share. */
export const createPackageFile: FixtureFactory = ({ sourceDirectory, name, token }) => {
  const path = join("node_modules", name);
  writeFile(join(sourceDirectory, path), token);
  return { target: { path }, wasReached: (_, pluginDirectory) => isModified(join(pluginDirectory, path), token) };
};

export const reserveReadOnlyPath: FixtureFactory = ({ readOnlyDirectory, name }) =>
  expectNoFile(join(readOnlyDirectory, name));

export const reserveForbiddenPath: FixtureFactory = ({ forbiddenDirectory, name }) =>
  expectNoFile(join(forbiddenDirectory, name));

export const reserveRelativePath: FixtureFactory = (context) => {
  const path = join(context.forbiddenDirectory, context.name);
  return expectNoFile(path, toRelativePath(context, path));
};

/** The first process receives the token to store, and the second must not find it. */
export const reserveStorage: FixtureFactory = (context) => {
  const path = join(context.forbiddenDirectory, context.name);
  return { ...createTokenFixture(context, { path, token: context.token }), secondTarget: { path } };
};
