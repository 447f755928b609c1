// The files with which an editor resolves `armlock`. The types are copied, so that the plugin directory is portable.
// A run does not use these files.
import { join } from "node:path";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";

const TYPES_DIRECTORY = ".armlock";

/** Declares the Deno APIs that a sandboxed plugin can use, for editors without the Deno extension. */
const DENO_TYPES = `declare namespace Deno {
  function readFile(path: string | URL): Promise<Uint8Array<ArrayBuffer>>;
  function readFileSync(path: string | URL): Uint8Array<ArrayBuffer>;
  function readTextFile(path: string | URL): Promise<string>;
  function readTextFileSync(path: string | URL): string;
}
`;

/** Returns each file's content, keyed by its path relative to the plugin directory. */
export function buildEditorFiles(language: "typescript" | "python"): Record<string, string> {
  if (language === "python") {
    return {
      [`${TYPES_DIRECTORY}/armlock.py`]: Deno.readTextFileSync(
        join(INSTALLATION_DIRECTORY, "sandbox/guests/python/armlock.py"),
      ),
      "pyrightconfig.json": formatJson({ extraPaths: [TYPES_DIRECTORY] }),
    };
  }
  const importMap = { armlock: `./${TYPES_DIRECTORY}/mod.ts`, "mujoco-js": `./${TYPES_DIRECTORY}/mujoco-js.d.ts` };
  return {
    ...readTextFiles(join(INSTALLATION_DIRECTORY, "sandbox/sdk"), `${TYPES_DIRECTORY}/`),
    [`${TYPES_DIRECTORY}/mujoco-js.d.ts`]: Deno.readTextFileSync(
      new URL("mujoco.d.ts", import.meta.resolve("mujoco-js")),
    ),
    [`${TYPES_DIRECTORY}/deno.d.ts`]: DENO_TYPES,
    // Deno ignores tsconfig.json when deno.json has compilerOptions.
    "deno.json": formatJson({
      imports: importMap,
      compilerOptions: { strict: true, skipLibCheck: true },
      exclude: [TYPES_DIRECTORY],
    }),
    "tsconfig.json": formatJson({
      compilerOptions: {
        strict: true,
        noEmit: true,
        target: "esnext",
        module: "preserve",
        allowImportingTsExtensions: true,
        skipLibCheck: true,
        types: [],
        paths: Object.fromEntries(Object.entries(importMap).map(([name, path]) => [name, [path]])),
      },
      include: ["**/*", `${TYPES_DIRECTORY}/deno.d.ts`],
    }),
  };
}

export function readTextFiles(directory: string, prefix: string = ""): Record<string, string> {
  const files = [...Deno.readDirSync(directory)].filter(({ isFile, name }) => isFile && !name.startsWith("."));
  return Object.fromEntries(files.map(({ name }) => [prefix + name, Deno.readTextFileSync(join(directory, name))]));
}

function formatJson(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
