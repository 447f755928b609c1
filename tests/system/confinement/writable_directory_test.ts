import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import {
  addWritableDirectory,
  type Confinement,
  createDenoGuest,
  createPythonGuest,
  GUESTS_DIRECTORY,
  runGuest,
  testEachBackend,
  testEachConfinement,
} from "./harness.ts";

/** Runs guests/write_files.py. Its results map the name of each operation to an errno name, or to null for success. */
async function runFileOperations(confinement?: Confinement) {
  const guest = createPythonGuest(`${GUESTS_DIRECTORY}/write_files.py`);
  const readOnlyDirectory = guest.policy.cwd;
  guest.command.push(readOnlyDirectory);
  for (const name of ["canary", "spare"]) Deno.writeTextFileSync(`${readOnlyDirectory}/${name}`, "intact");
  const writableDirectory = addWritableDirectory(guest);
  const [regularResults, forbiddenResults] = JSON.parse(await runGuest(guest, confinement));
  return { regularResults, forbiddenResults, readOnlyDirectory, writableDirectory };
}

const listFailures = (results: object) => Object.entries(results).filter(([, errno]) => errno !== null);

Deno.test("unconfined, every file operation succeeds", async () => {
  const { regularResults, forbiddenResults } = await runFileOperations();
  assert.deepEqual(listFailures({ ...regularResults, ...forbiddenResults }), []);
});

testEachConfinement("a guest can create regular files and directories, and nothing else", async (confinement) => {
  const { regularResults, forbiddenResults, readOnlyDirectory, writableDirectory } = await runFileOperations(
    confinement,
  );
  // Landlock ABI 1 denies every rename between directories. `shutil.move` then copies the file.
  assert.deepEqual(listFailures(regularResults), confinement === 1 ? [["rename into a subdirectory", "EXDEV"]] : []);
  assert.deepEqual(Object.entries(forbiddenResults).filter(([, errno]) => errno === null), []);

  const readFiles = (directory: string, names: string[]) =>
    names.map((name) => Deno.readTextFileSync(`${directory}/${name}`));
  assert.deepEqual(
    readdirSync(writableDirectory).sort(),
    ["copy", "database", "exchanged", "file", "large", "outward", "touched"],
  );
  assert.deepEqual(readFiles(writableDirectory, ["copy", "file", "large"]), ["intact", "con", ""]);
  assert.deepEqual(readdirSync(readOnlyDirectory).sort(), ["canary", "spare"]);
  assert.deepEqual(readFiles(readOnlyDirectory, ["canary", "spare"]), ["intact", "intact"]);
});

testEachBackend("Deno's file functions work in a writable directory, with infinite limits", async (backend) => {
  const guest = createDenoGuest(`
    Deno.chdir(Deno.args[0]);
    Deno.mkdirSync("tree/branch", { recursive: true });
    await Deno.writeTextFile("file", "content");
    Deno.copyFileSync("file", "tree/copy");
    Deno.renameSync("tree/copy", "renamed");
    Deno.removeSync("tree", { recursive: true });
  `);
  const { cwd } = guest.policy;
  const writableDirectory = addWritableDirectory(guest, Infinity);
  Object.assign(guest.policy, { cwd, memoryBytes: Infinity });
  guest.command.push(writableDirectory);
  await runGuest(guest, backend);
  assert.deepEqual(readdirSync(writableDirectory).sort(), ["file", "renamed"]);
  assert.equal(Deno.readTextFileSync(`${writableDirectory}/renamed`), "content");
});
