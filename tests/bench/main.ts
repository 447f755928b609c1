// deno task bench [CASE…]. It needs GNU time, an idle machine, and a python3 with numpy, mujoco and gymnasium.
// The case dev also needs chromium.
// Armlock uses every core, so each peer runs one process per core, on the same compiled model and scenarios.
import { cpSync, globSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { Argument, Command } from "commander";
import { ENGINES } from "../../core/schema/engine.ts";
import { ARMLOCK, ROOT, TestDirectory } from "../support/armlock.ts";
import { installPythonPackage, runProgram } from "../support/python_package.ts";
import { measureDevLoop } from "./dev_loop.ts";
import { exportRun } from "./export_run.ts";
import { formatPythonPd, writeClass } from "./grade_class.ts";
import { getStepRate, measureCommands, measureWorkloads, printRatio, type Workload } from "./measure.ts";

const CORE_COUNT = navigator.hardwareConcurrency;
/** Each invocation has a new seed, so that no code can be tuned to the scenarios. */
const SEED = String(Math.floor(Math.random() * 1e6));
const PEERS_DIRECTORY = join(import.meta.dirname!, "peers");

const DEFAULT_CASES: Record<string, () => Promise<void>> = {
  "first": measureFirstResult,
  "dev": () => measureDevLoop(directory, createArmlockWorkload, options.rounds),
  "two-link-small": () => measureTwoLink(200),
  "two-link": () => measureTwoLink(2000),
  "reach-small": () => measureSo101("ik", "so101-reach", "reach", 700),
  "reach": () => measureSo101("ik", "so101-reach", "reach", 7000),
  "cube-small": () => measureSo101("pick-place", "so101-cube-to-tray", "cube", 160),
  "cube": () => measureSo101("pick-place", "so101-cube-to-tray", "cube", 1600),
  "pusher": measurePusher,
  "make-vec": () => measureGymnasium(256, 2000),
  "make": () => measureGymnasium(1, 300),
  "grade": measureGrading,
  "scale": measureScaling,
};
const OPTIONAL_CASES = { start: measureGuestStart, confinement: measureConfinement, compare: compareCheckouts };
const CASES: typeof DEFAULT_CASES = { ...DEFAULT_CASES, ...OPTIONAL_CASES };

const program = new Command("deno task bench")
  .addArgument(
    new Argument("[CASE...]", `default: all but ${Object.keys(OPTIONAL_CASES).join(", ")}`).choices(Object.keys(CASES)),
  )
  .option("--baseline <DIR>", "another checkout of Armlock, which the case compare times against this one")
  .option("--size <FACTOR>", "multiplies the numbers of episodes and submissions", Number, 1)
  .option("--rounds <N>", "timed runs of each command; by default, as many as fit in half a minute", Number)
  .parse(Deno.args, { from: "user" });
const options = program.opts<{ baseline?: string; size: number; rounds?: number }>();
if (!(options.size > 0)) program.error("error: --size must be a number above 0");
if (options.rounds !== undefined && !(Number.isInteger(options.rounds) && options.rounds > 0)) {
  program.error("error: --rounds must be an integer above 0");
}
if (program.args.includes("compare") && !options.baseline) program.error("error: compare needs --baseline DIR");

using directory = new TestDirectory({ "pd.py": formatPythonPd(8, 3) });
const PYTHON_PD = directory.resolvePath("pd.py");
const OUTPUT_DIRECTORY = directory.resolvePath("run");

console.log(`Deno ${Deno.version.deno}, ${CORE_COUNT} cores, seed ${SEED}`);
await fillCaches(ARMLOCK);
const defaultCases = [...Object.keys(DEFAULT_CASES), ...options.baseline ? ["compare"] : []];
for (const name of program.args.length > 0 ? program.args : defaultCases) {
  console.log(name);
  await CASES[name]();
}
console.log(`Finished in ${(performance.now() / 60_000).toFixed(1)} minutes`);

function scaleCount(count: number) {
  return Math.max(CORE_COUNT, Math.round(count * options.size));
}

/** An untimed run fills Deno's caches for the checkout that `command` starts. */
async function fillCaches(command: string[]) {
  await measureCommands(createArmlockWorkload(["run", "pd", "ik", PYTHON_PD, "--scene", "two-link"], command)());
}

/** Returns the command line that runs the checkout at `root` on this Deno, with the flags of its `armlock` task. */
function getArmlockCommand(root: string): string[] {
  const configPath = join(root, "deno.json");
  const flags = JSON.parse(Deno.readTextFileSync(configPath)).tasks.armlock.match(/--\S+/g);
  return [Deno.execPath(), "run", `--config=${configPath}`, ...flags, join(root, "main.ts")];
}

/** The workload deletes the previous run directory before timing starts. */
function createArmlockWorkload(args: string[], command = ARMLOCK, outputDirectory = OUTPUT_DIRECTORY) {
  return () => {
    rmSync(outputDirectory, { recursive: true, force: true });
    return [[...command, ...args, "--json", "--out", outputDirectory]];
  };
}

function createNativeWorkload(args: string[]): Workload {
  return createArmlockWorkload([...args, "--engine", "native"]);
}

function buildRunArguments(plugin: string, scene: string, episodeCount: number) {
  return ["run", plugin, "--scene", scene, "--episodes", `${scaleCount(episodeCount)}`, "--seed", SEED];
}

/** Returns Armlock's workload, and peers that use the model, scenarios and controls of its run. Measure it first. */
function createWorkloads(args: string[]) {
  const referenceDirectory = directory.resolvePath("reference");
  let exporting: ReturnType<typeof exportRun> | undefined;
  const getPeerInputs = () => exporting ??= exportRun(referenceDirectory, directory.path, CORE_COUNT);
  const deno = [Deno.execPath(), "run", `--config=${join(ROOT, "deno.json")}`, "--allow-read", "--allow-env"];
  const barePhysics: Workload = async () => {
    const { modelPath, controlPaths } = await getPeerInputs();
    return controlPaths.map((path) => [...deno, join(PEERS_DIRECTORY, "bare.ts"), modelPath, path]);
  };
  const createPythonPeer = (script: string, variant: string, processCount = CORE_COUNT): Workload => async () => {
    const { modelPath, scenariosPath } = await getPeerInputs();
    const command = ["python3", join(PEERS_DIRECTORY, script), variant, modelPath, scenariosPath];
    return Array.from({ length: processCount }, (_, index) => [...command, `${index}`, `${processCount}`]);
  };
  const armlock = createArmlockWorkload(args, ARMLOCK, referenceDirectory);
  return { armlock, barePhysics, createPythonPeer, getPeerInputs };
}

/** Measures the subjects and then the peers, and prints the ratio of each subject's step rate to each peer's. */
async function compareStepRates(subjects: Record<string, Workload>, peers: Record<string, Workload>) {
  const results = await measureWorkloads({ ...subjects, ...peers }, options.rounds);
  for (const subject of Object.keys(subjects)) {
    for (const peer of Object.keys(peers)) {
      printRatio(`speed of ${subject} / ${peer}`, getStepRate(results[subject]) / getStepRate(results[peer]));
    }
  }
}

/** Measures two workloads, and prints the ratio of the first's time to the second's. */
async function compareTimes(workloads: Record<string, Workload>, defaultRoundCount?: number) {
  const [subject, peer] = Object.values(await measureWorkloads(workloads, options.rounds ?? defaultRoundCount));
  printRatio(`time of ${Object.keys(workloads).join(" / ")}`, subject.seconds / peer.seconds);
  return [subject, peer];
}

async function measureTwoLink(episodeCount: number) {
  const [args, pythonArgs] = ["pd", PYTHON_PD].map((plugin) => buildRunArguments(plugin, "two-link", episodeCount));
  const { armlock, barePhysics, createPythonPeer } = createWorkloads(args);
  await compareStepRates({
    "Armlock": armlock,
    "Armlock native": createNativeWorkload(args),
    "Armlock, PD in Python": createArmlockWorkload(pythonArgs),
    "Armlock native, PD in Python": createNativeWorkload(pythonArgs),
  }, {
    "NumPy script": createPythonPeer("reach_joints.py", "numpy"),
    "Gymnasium": createPythonPeer("reach_joints.py", "gymnasium"),
    "mujoco.batch": createPythonPeer("reach_joints.py", "batch"),
    "native mj_step": createPythonPeer("reach_joints.py", "bare"),
    "bare physics": barePhysics,
  });
}

async function measureSo101(plugin: string, scene: string, variant: string, episodeCount: number) {
  const args = buildRunArguments(plugin, scene, episodeCount);
  const { armlock, barePhysics, createPythonPeer } = createWorkloads(args);
  await compareStepRates(
    { "Armlock": armlock, "Armlock native": createNativeWorkload(args) },
    { "Python": createPythonPeer("so101.py", variant), "bare physics": barePhysics },
  );
}

/**
 * Compares Armlock's Gymnasium environments with a hand-written one. `make_vec` and its peer use every core. `make` is
 * pinned to one core with its server, as is the one process of its peer. Installing the package needs uv.
 */
async function measureGymnasium(environmentCount: number, episodeCount: number) {
  const { PYTHONPATH } = await installPythonPackage(directory.resolvePath("package"));
  const { armlock, createPythonPeer } = createWorkloads(buildRunArguments("pd", "two-link", episodeCount));
  await measureCommands(await armlock());
  const isSingle = environmentCount === 1;
  const [, firstCore] = /Cpus_allowed_list:\s*(\d+)/.exec(await runProgram(["cat", "/proc/self/status"]))!;
  const prefix = isSingle ? ["taskset", "--cpu-list", firstCore] : [];
  const command = [...prefix, "env", `PYTHONPATH=${PYTHONPATH}`, "python3", join(PEERS_DIRECTORY, "armlock_env.py")];
  // An untimed run fills Deno's cache for the installed copy.
  await measureCommands([[...command, "native", "1", "1", SEED]]);
  const subjects = ENGINES.map((engine) => [
    `${isSingle ? "make" : "make_vec"}, ${engine}`,
    () => [[...command, engine, `${environmentCount}`, `${scaleCount(episodeCount)}`, SEED]],
  ]);
  const peer = createPythonPeer("reach_joints.py", "gymnasium", isSingle ? 1 : CORE_COUNT);
  await compareStepRates(Object.fromEntries(subjects), {
    "Gymnasium": async () => (await peer()).map((each) => [...prefix, ...each]),
  });
}

/** Gymnasium's Pusher is a model that Armlock was not tuned to. The task has the step counts and limits of two-link's. */
async function measurePusher() {
  const script = "import gymnasium; print(gymnasium.__path__[0])";
  const { stdout } = await new Deno.Command("python3", { args: ["-c", script], stderr: "inherit" }).output();
  const sample = (min: number, max: number) => ({ min, max });
  // These ranges keep the arm above the table, and away from its joint limits. The last four joints are the props'.
  const pose = [
    sample(-0.5, 0.5),
    sample(-0.4, 0),
    sample(-0.5, 0.5),
    sample(-1.2, -0.4),
    sample(-0.5, 0.5),
    sample(-0.9, -0.2),
    sample(-0.5, 0.5),
    ...[0, 0, 0, 0],
  ];
  const scene = {
    mjcf: join(new TextDecoder().decode(stdout).trim(), "envs/mujoco/assets/pusher_v5.xml"),
    task: { kind: "reach-joints", tolerance: 0.03, speedTolerance: 0.03, dwell: 1 },
    limits: { position: 2.6, speed: 3 },
    timeLimit: 12,
    ranges: { start: pose, goal: { joints: pose } },
  };
  directory.writeFile("pusher.json", JSON.stringify(scene));
  const args = buildRunArguments("pd", directory.resolvePath("pusher.json"), 400);
  const { armlock, barePhysics, createPythonPeer } = createWorkloads(args);
  await compareStepRates({ "Armlock": armlock, "Armlock native": createNativeWorkload(args) }, {
    "Gymnasium": createPythonPeer("reach_joints.py", "gymnasium"),
    "mujoco.batch": createPythonPeer("reach_joints.py", "batch"),
    "bare physics": barePhysics,
  });
}

async function measureFirstResult() {
  const { armlock, barePhysics } = createWorkloads(["run", "pd", "--scene", "two-link"]);
  await compareTimes({ "Armlock": armlock, "bare physics": barePhysics });
}

async function measureScaling() {
  for (const engine of ENGINES) {
    const workloads = [10_000, 1000].map((count) => [
      `${scaleCount(count)} episodes, ${engine}`,
      createArmlockWorkload([...buildRunArguments("pd", "two-link", count), "--engine", engine]),
    ]);
    const [large, small] = await compareTimes(Object.fromEntries(workloads), 1);
    printRatio("memory", large.peakMegabytes / small.peakMegabytes);
  }
}

async function measureGrading() {
  const { suitePath, typescriptDirectory, pythonDirectory } = writeClass(
    directory.resolvePath("class"),
    scaleCount(200),
  );
  const { armlock, getPeerInputs } = createWorkloads(["run", "pd", "--suite", suitePath]);
  await measureCommands(armlock());
  const { modelPath } = await getPeerInputs();
  const grader = ["python3", join(PEERS_DIRECTORY, "grader.py"), modelPath, suitePath, pythonDirectory];
  await compareStepRates({
    "Armlock": createArmlockWorkload(["grade", typescriptDirectory, "--suite", suitePath]),
    "Armlock, a class in Python": createArmlockWorkload(["grade", pythonDirectory, "--suite", suitePath]),
  }, { "Python grader": () => [[...grader, `${CORE_COUNT}`]] });
}

/** Each episode starts a confined process and gives up before its first step. The peer starts as many empty scripts. */
async function measureGuestStart() {
  const plugin = directory.resolvePath("give_up.ts");
  const emptyScript = directory.resolvePath("empty.js");
  directory.writeFile("give_up.ts", 'export default ({ giveUp }) => giveUp("benchmark");');
  directory.writeFile("empty.js", "");
  const launcher = 'seq "$1" | xargs -P "$2" -n 1 "$3" run --no-config "$4"';
  await compareTimes({
    "confined plugins": createArmlockWorkload([...buildRunArguments(plugin, "two-link", 400), "--process-per-episode"]),
    "bare deno run": () => [
      ["sh", "-c", launcher, "sh", `${scaleCount(400)}`, `${CORE_COUNT}`, Deno.execPath(), emptyScript],
    ],
  }, 3);
}

async function measureConfinement() {
  // No option disables the kernel layer, so a copy of the source is patched to find no back end.
  const copyDirectory = directory.resolvePath("copy");
  cpSync(ROOT, copyDirectory, { recursive: true, filter: (path) => !/\/(\.git|runs|tests)$/.test(path) });
  const [patchedFile] = globSync("core/**/choose_backend.ts", { cwd: copyDirectory });
  Deno.writeTextFileSync(join(copyDirectory, patchedFile), "export function chooseBackend() {}");
  const args = buildRunArguments("pd", "two-link", 2000);
  await compareTimes({
    "both layers": createArmlockWorkload(args),
    "runtime layer alone": createArmlockWorkload(args, getArmlockCommand(copyDirectory)),
  }, 5);
  if (directory.openRun("run").record.confinement.kernel) {
    throw new Error(`Patching ${patchedFile} did not disable the kernel layer, so the ratio is invalid`);
  }
}

async function compareCheckouts() {
  // `deno task` changes the working directory, and stores the caller's in INIT_CWD.
  const baselineCommand = getArmlockCommand(resolve(Deno.env.get("INIT_CWD") ?? ".", options.baseline!));
  const { suitePath, pythonDirectory } = writeClass(directory.resolvePath("class"), scaleCount(200));
  await fillCaches(baselineCommand);
  const argumentsByName = {
    "pd": buildRunArguments("pd", "two-link", 2000),
    "ik": buildRunArguments("ik", "so101-reach", 7000),
    "PD in Python": buildRunArguments(PYTHON_PD, "two-link", 2000),
    "a class in Python": ["grade", pythonDirectory, "--suite", suitePath],
  };
  for (const [name, args] of Object.entries(argumentsByName)) {
    await compareStepRates(
      { [name]: createArmlockWorkload(args) },
      { "baseline": createArmlockWorkload(args, baselineCommand) },
    );
  }
}
