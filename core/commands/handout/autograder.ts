// Builds the zip that Gradescope takes as an autograder, from the scripts in examples/gradescope.
import { join } from "node:path";
import { zipSync } from "fflate";
import { quoteShellArgument } from "../../base/escape.ts";
import { tryStat } from "../../base/file_system.ts";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { type FileMap, isIgnoredFile } from "../../plugins/snapshot.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import { createSceneFiles, encodeJson } from "./scene_files.ts";

/** The parts of the installation that `grade` needs. */
const ARMLOCK_PATHS = [
  ...["main.ts", "deno.json", "deno.lock", "package.json", ".python-version", "LICENSE"],
  ...["core", "sandbox", "plugins", "scenes", "templates"],
];
/** The distribution names of the Python packages whose import name differs. */
const DISTRIBUTION_NAMES = new Map([
  ["sklearn", "scikit-learn"],
  ["skimage", "scikit-image"],
  ["cv2", "opencv-python-headless"],
  ["PIL", "pillow"],
  ["yaml", "pyyaml"],
  ["pinocchio", "pin"],
]);
/** A zip entry's attributes for a regular file with mode 755. The value 3 of `os` means Unix. */
const EXECUTABLE_ATTRIBUTES = { os: 3, attrs: 0o100755 * 2 ** 16 };

export function createAutograderZip(
  selection: ScenarioSelection,
  starterFiles: FileMap,
  { cpuLimit, diskLimit, logLimit, sizeLimit, fileLimit, memoryLimit }: RunSettings,
): Uint8Array {
  const { scene, files } = createSceneFiles(selection.source);
  const addFiles = (directory: string, addedFiles: FileMap): void => {
    for (const [path, bytes] of addedFiles) files.set(`${directory}/${path}`, bytes);
  };
  addFiles("starter", starterFiles);
  const referencePaths = new Map<string, string>();
  for (const [name, reference] of selection.references ?? []) {
    const directory = `references/${referencePaths.size + 1}`;
    addFiles(directory, reference.files);
    referencePaths.set(name, reference.files.size === 1 ? `${directory}/${reference.entry}` : directory);
  }
  // `grade` finds the directory starter/ without the key.
  const { starter: _starter, ...suite } = Object(selection.suite!.value);
  const checks = suite.checks?.map((check: { reference?: string }) => (
    { ...check, reference: check.reference && referencePaths.get(check.reference) }
  ));
  files.set("suite.json", encodeJson({ ...suite, scene, secret: selection.secret, checks }));
  for (const path of ARMLOCK_PATHS) addInstallationFiles(files, path);

  const readScript = (name: string): string =>
    Deno.readTextFileSync(join(INSTALLATION_DIRECTORY, "examples/gradescope", name));
  const packageNames: string[] = suite.packages ?? [];
  const requirements = packageNames.map((name) => name.split(".")[0]).map((name) =>
    DISTRIBUTION_NAMES.get(name) ?? name
  );
  // The script's own memory limit fits Gradescope's default container, so only another limit than the default is passed.
  const limits = {
    cpuLimit,
    diskLimit,
    logLimit,
    sizeLimit,
    fileLimit,
    memoryLimit: memoryLimit === 512 ? 384 : memoryLimit,
  };
  const limitOptions = Object.entries(limits).map(([key, value]) => `--${key.replace("Limit", "-limit")} ${value}`);
  const scripts = {
    "setup.sh": readScript("setup.sh")
      .replace(/ numpy$/m, () => ` ${[...new Set(["numpy", ...requirements])].map(quoteShellArgument).join(" ")}`),
    "run_autograder": readScript("run_autograder").replace("--memory-limit 384", `\\\n  ${limitOptions.join(" ")}`),
  };
  return zipSync({
    ...Object.fromEntries(files),
    ...Object.fromEntries(
      Object.entries(scripts).map(([name, text]) => [name, [new TextEncoder().encode(text), EXECUTABLE_ATTRIBUTES]]),
    ),
  });
}

function addInstallationFiles(files: FileMap, relativePath: string): void {
  const path = join(INSTALLATION_DIRECTORY, relativePath);
  if (!tryStat(path)?.isDirectory) return void files.set(`armlock/${relativePath}`, Deno.readFileSync(path));
  for (const { name } of Deno.readDirSync(path)) {
    if (!isIgnoredFile(name)) addInstallationFiles(files, `${relativePath}/${name}`);
  }
}
