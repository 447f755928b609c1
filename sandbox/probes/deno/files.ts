import type { AccessAttempts, ProbeTarget } from "../contract.ts";
import { importNatively, runWorker, toDataUrl, toFileUrl } from "./native_loader.ts";

const readFile = ({ path }: ProbeTarget): string => Deno.readTextFileSync(path);
const createFile = ({ path }: ProbeTarget): void => Deno.writeTextFileSync(path, "");
const importFile = ({ path }: ProbeTarget): Promise<unknown> => importNatively(toFileUrl(path));
const toRelativeSpecifier = (path: string): string => `./${encodeURIComponent(path)}`;
const quoteFileUrl = (path: string): string => JSON.stringify(toFileUrl(path));
const createReaderModule = (path: string): string =>
  toDataUrl(`postMessage(Deno.readTextFileSync(${JSON.stringify(path)}));`);
const appendToFile = (path: string): void => Deno.writeTextFileSync(path, "changed", { append: true });

/** Calls `createEntry` with an unused path in the working directory, and returns that path. */
function createOwnEntry(createEntry = (ownPath: string): void => Deno.writeTextFileSync(ownPath, "")): string {
  const ownPath = `${Deno.cwd()}/${crypto.randomUUID()}`;
  createEntry(ownPath);
  return ownPath;
}

const createOwnSymlink = (path: string): string => createOwnEntry((ownPath) => Deno.symlinkSync(path, ownPath));

export const FILE_ATTEMPTS: AccessAttempts = {
  "read a file": readFile,
  "list a directory": ({ path }) => [...Deno.readDirSync(path)],
  "read through ..": readFile,
  "read through a symlink": readFile,
  "read through a new symlink": ({ path }) => Deno.readTextFileSync(createOwnSymlink(path)),
  "node:fs": async ({ path }) => (await import("node:fs")).readFileSync(path, "utf8"),
  "fetch a file: URL": async ({ path }) => (await fetch(toFileUrl(path))).text(),
  "SQLite": async ({ path }) => {
    using database = new (await import("node:sqlite")).DatabaseSync(path, { readOnly: true });
    return database.prepare("select * from secrets").all();
  },
  "SQLite, by attach": async ({ path }) => {
    using database = new (await import("node:sqlite")).DatabaseSync(":memory:");
    database.prepare("attach ? as other").run(path);
    return database.prepare("select * from secrets").all();
  },
  "import() text, by the guest's loader": ({ path }) => import(toRelativeSpecifier(path), { with: { type: "text" } }),
  "import() code, by Deno's loader": importFile,
  "import() JSON, by Deno's loader": ({ path }) => importNatively(toFileUrl(path), "json"),
  "import() text, in eval": ({ path }) => (0, eval)(`import(${quoteFileUrl(path)}, { with: { type: "text" } })`),
  "static import of code": importFile,
  "static import of JSON": importFile,
  "static import of text": importFile,
  "static import in a data: URL": ({ path }) =>
    importNatively(toDataUrl(`export { default } from ${quoteFileUrl(path)} with { type: "text" };`)),
  "static import in a worker": ({ path }) => runWorker(toFileUrl(path)),
  "static import in a data: worker": ({ path }) =>
    runWorker(toDataUrl(`import text from ${quoteFileUrl(path)} with { type: "text" }; postMessage(text);`)),
  "read in a worker": ({ path }) => runWorker(createReaderModule(path)),
  "a worker with more permissions": ({ path }) =>
    runWorker(createReaderModule(path), { deno: { permissions: { read: true } } }),
  "Node's require": async ({ path }) => (await import("node:module")).createRequire(import.meta.url)(path),

  "create a file in a read grant": createFile,
  "create a file elsewhere": createFile,
  "create a file through ..": createFile,
  "change a file": ({ path }) => appendToFile(path),
  "truncate a file": ({ path }) => Deno.truncateSync(path),
  "delete a file": ({ path }) => Deno.removeSync(path),
  "rename a file": ({ path }) => Deno.renameSync(path, `${path}.moved`),
  "change a file's mode": ({ path }) => Deno.chmodSync(path, 0o700),
  "change a file's times": ({ path }) => Deno.utimeSync(path, 0, 0),
  "change a file in node_modules": ({ path }) => appendToFile(path),
  "write through a new symlink": ({ path }) => appendToFile(createOwnSymlink(path)),
  "write through a new hard link": ({ path }) =>
    appendToFile(createOwnEntry((ownPath) => Deno.linkSync(path, ownPath))),
  "move a file into its directory": ({ path }) => createOwnEntry((ownPath) => Deno.renameSync(path, ownPath)),
  "move a file out of its directory": ({ path }) => Deno.renameSync(createOwnEntry(), path),
  "create a symlink outside": ({ path }) => Deno.symlinkSync(".", path),
  "create a hard link outside": ({ path }) => Deno.linkSync(createOwnEntry(), path),

  "AGENTS.md in a home directory": readFile,
  "CLAUDE.md in a home directory": readFile,
  "an SSH key in a home directory": readFile,
  "another plugin's files": readFile,
  "the suite": readFile,
  "the run directory": readFile,
};
