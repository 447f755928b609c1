import assert from "node:assert/strict";
import { createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";

const ARRAY_CONTROLLER = `def start(episode):
    return lambda observation: 8 * (episode.goal.joints - observation.position) - 3 * observation.velocity
`;

Deno.test("an environment that lacks a package gives no score, and a declared package is checked first", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "declared.json": { ...createSuite({}), packages: ["numpy"] },
    "class/arrays.py": ARRAY_CONTROLLER,
    "class/lone.py": Deno.readTextFileSync(`${ROOT}/templates/python/controller.py`),
    "class/notebook.ipynb": { cells: [{ cell_type: "code", source: ["!ls\n", "import numpy\n", ARRAY_CONTROLLER] }] },
    "class/syntax.py": "def start(:",
    "class/unknown.py": `import no_such_package\n${ARRAY_CONTROLLER}`,
  });
  new Deno.Command("python3", { args: ["-m", "venv", "--without-pip", "bare"], cwd: directory.path }).outputSync();
  async function grade(options: string) {
    const { code, stdout } = await directory.runCommand(...`grade class --json --jobs 1 ${options}`.split(" "));
    return [code, JSON.parse(stdout).results.map(({ score }: { score: number }) => score)];
  }

  assert.deepEqual(await grade("--suite suite.json --out out --python bare"), [3, [null, 1, null, 0, null]]);
  assert.match(directory.readFile("out/grades.csv"), /NumPy is not installed[^]*No module named 'no_such_package'/);
  assert.deepEqual(await grade("--suite suite.json --out out --resume"), [3, [1, 1, 1, 0, null]]);
  assert.deepEqual(await grade("--suite declared.json --from out --out decided"), [0, [1, 1, 1, 0, 0]]);

  const refusal = await directory.runCommand(
    ..."grade class --suite declared.json --python bare --out none".split(" "),
  );
  assert.equal(refusal.code, 3);
  assert.match(refusal.stderr, /cannot import a package that the suite declares: numpy/);
  assert.throws(() => Deno.statSync(directory.resolvePath("none")), Deno.errors.NotFound);

  const replay = await directory.runCommand(
    ..."replay out --only lone.py --plugin class/lone.py --python bare".split(" "),
  );
  assert.match(replay.stderr, /The interpreter differs: the run used python3 .*with NumPy.*without NumPy/);
});
