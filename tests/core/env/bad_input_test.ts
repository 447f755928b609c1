import assert from "node:assert/strict";
import { buildScene } from "../../../core/env/build_scene.ts";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { readSelection } from "../../../core/env/read_selection.ts";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { assertInputError, createScenario, createScene, createSliderModel } from "../../support/simulate.ts";

async function loadScenarios(content: unknown, episodes?: number) {
  using directory = new TestDirectory({ "suite.json": content });
  const selection = await readSelection({ suite: directory.resolvePath("suite.json"), seed: 0, episodes });
  return listScenarios(await buildScene(selection.source), selection);
}

Deno.test("a suite reads the same with a byte-order mark, CRLF, comments and trailing commas", async () => {
  const plainText = JSON.stringify(createSuite({}, { noise: { position: 0.1 } }), null, 2);
  const decoratedText = `\ufeff// é\n${plainText.replace(/\n( *[\]}])/g, ", /* more */\n$1")}`.replaceAll("\n", "\r\n");
  assert.deepEqual(await loadScenarios(decoratedText), await loadScenarios(plainText));
});

Deno.test("an invalid suite is rejected with its file, line, key and cause", async () => {
  const cases: [unknown, RegExp, number?][] = [
    [
      createSuite({ goal: { joints: [30, -45] } }),
      /suite\.json:12: scenarios\[0\]\.goal\.joints\[0\]: .*30° is 0\.5236/,
    ],
    [createSuite({ goal: { joints: [1] } }), /goal\.joints: expected 2 numbers, but got 1/],
    [createSuite({ goal: { point: [1, 0, 0] } }), /unknown key "point"/],
    [createSuite({ goal: undefined }), /goal\.joints: this key is required/],
    [createSuite({ goal: [1, 1] }), /goal: expected an object in braces, but got a list/],
    [createSuite({ goal: { joints: ["0.5", 0] } }), /joints\[0\]: expected number, but got "0\.5"/],
    [createSuite({}, { name: "s1" }), /scenarios\[1\]\.name: "s1" is used twice/],
    [createSuite({ start: [0, 2.7] }), /start\[1\]: 2\.7 is outside the range of elbow, -2\.6 to 2\.6/],
    [createSuite({ start: [0] }), /start: expected 2 numbers \(shoulder, elbow\), but got 1/],
    [createSuite({ start: "home" }), /no keyframe "home"\. There are none/],
    [createSuite({ nosie: {} }), /unknown key "nosie"\. Did you mean "noise"/],
    [createSuite({ noise: { position: -1 } }), /noise\.position: expected 0 or more/],
    [createSuite({ bias: { position: [1, 2, 3] } }), /bias\.position: expected one number, or 2, but got 3/],
    [createSuite({ bias: { sensors: 1 } }), /the scene observes no sensors/],
    [createSuite({ delay: 20 }), /delay: 20 s is not less than the time limit/],
    [createSuite({ delay: { min: 2, max: 1 } }), /min, 2, is more than max, 1/],
    [createSuite({ delay: { min: 2 } }), /delay\.max: this key is required/],
    [createSuite({ scale: { mass: 0 } }), /scale\.mass: expected more than 0/],
    [createSuite({ scale: { damping: { elbo: 2 } } }), /no joint "elbo"\. Did you mean "elbow"/],
    [createSuite({ push: { body: "world", force: [1, 0, 0], at: 1, duration: 1 } }), /fixed to the world/],
    [createSuite({ push: { body: "fore", force: [1, 0, 0], at: 500, duration: 1 } }), /push\.at: 500 s is not less/],
    [createSuite({ objects: { fore: { position: [0, 0, 0] } } }), /"fore" has no free joint/],
    [createSuite({ objects: [] }), /objects: expected an object in braces/],
    [createSuite({ obstacles: [{ center: [1, 1], radius: 0.1 }] }), /center: expected 3 numbers/],
    [createSuite({ seed: 0.5 }), /seed: expected an integer/],
    [createSuite(), /there are no scenarios/],
    [{ scene: "two-link", scenarios: [null] }, /scenarios\[0\]: expected an object in braces, but got null/],
    [{ scene: "two-link", ranges: [] }, /ranges: --episodes samples from "ranges"/, 3],
    [
      { ...createSuite({}), scene: "twolink" },
      /suite\.json:2: scene: Unknown scene "twolink"\. Did you mean "two-link"/,
    ],
    [createSuite({ remarks: "" }), /unknown key "remarks"\. The choices are name/],
    [createSuite({ NOISE: {} }), /Did you mean "noise"/],
    [{ mjcf: "arm.xml" }, /suite\.json is a scene, not a suite/],
    [{ scene: "suite.json" }, /suite\.json is a suite, not a scene/],
    [[], /suite\.json:1: expected an object in braces/],
    ["", /suite\.json:1:1: not valid JSON/],
    [JSON.stringify(createSuite({})).slice(0, 60), /suite\.json:1:\d+: not valid JSON/],
    [JSON.stringify(createSuite({ delay: 7 })).replace(":7", ":1e999"), /delay: expected a finite number/],
    ['{ "scene": "a", "scene": "b" }', /the key "scene" is given twice/],
    ["[".repeat(1e6), /nested more than 32 levels/],
    [new Uint8Array([0xff, 0xfe, 0x7b, 0, 0x7d, 0]), /save it as UTF-8/],
    [new Uint8Array(33 << 20), /larger than 32 MB/],
  ];
  for (const [content, message, episodes] of cases) {
    await assertInputError(() => loadScenarios(content, episodes), message);
  }
});

Deno.test("an invalid scene is rejected, and an unknown name lists the valid ones", async () => {
  const task = { kind: "reach-point", tolerance: 0.1, dwell: 0.1 };
  const placeTask = {
    kind: "place-object",
    object: "cart",
    region: { center: [0, 0, 0], halfSize: [1, 1, 1] },
    lift: 1,
    dwell: 0,
  };
  const cases: [object, RegExp][] = [
    [
      { tool: { site: "center" } },
      /scene\.json:4: tool\.site: the model has no site "center".* The choices are centre/,
    ],
    [{ tool: { body: "hand" } }, /tool\.body: .*The choices are world, cart/],
    [{ tool: { site: "centre", pointing: [0, 0, 0] } }, /a direction cannot be zero/],
    [{ tool: "centre" }, /tool: expected an object in braces/],
    [{ tool: undefined }, /reach-point needs the scene to have a "tool"/],
    [{ gripper: { actuator: "claw", open: 1, closed: 0 } }, /no actuator "claw"/],
    [{ joints: ["rail", "rail"] }, /a joint is named twice/],
    [{ joints: [] }, /at least one joint/],
    [{ observe: { sensors: ["imu"] } }, /observe\.sensors\[0\]: the model has no sensor "imu"/],
    [{ task: { ...task, kind: "reach" } }, /unknown kind of task "reach"/],
    [{ task: {} }, /task: expected a "kind" .* or a "module"/],
    [{ task: { ...task, tolerence: 1 } }, /Did you mean "tolerance"/],
    [{ task: { ...task, dwell: 250 } }, /task\.dwell: 250 s is longer than the time limit/],
    [{ task: placeTask }, /task\.object: the body "cart" has no free joint/],
    [{ controlPeriod: 0.025 }, /0\.025 s is not a multiple of the model's timestep, 0\.01 s/],
    [{ controlPeriod: 20 }, /controlPeriod: 20 s is longer than the time limit/],
    [{ timeLimit: 1e9 }, /physics steps are more than 2000000/],
    [{ limits: { speed: [1, 2] } }, /limits\.speed: expected one for each of 1 joints/],
    [{ limits: { position: [[1, -1]] } }, /"rail" has an empty range, 1 to -1/],
    [{ mjcf: "arm.xml" }, /Cannot read the model .*arm\.xml: there is no such file/],
  ];
  for (const [overrides, message] of cases) await assertInputError(() => createScene(overrides), message);
  const narrow = await createScene({ limits: { position: 0.5 } });
  await assertInputError(
    () => createScenario(narrow, { start: [0.6] }),
    /0\.6 is outside the range of rail, -0\.5 to 0\.5/,
  );
  const goal = { reachable: { from: [0, 1, 0] } };
  await assertInputError(() => createScenario(narrow, { goal }), /none of 20000 random poses put the tool in this box/);
});

Deno.test("an invalid model gives MuJoCo's message with the file that contains the error", async () => {
  const createIncludingModel = (includedText: string) => ({
    "model.xml": '<mujoco><include file="parts/a.xml"/></mujoco>',
    "parts/a.xml": includedText,
  });
  const cases: [Record<string, unknown>, RegExp][] = [
    [
      { "model.xml": createSliderModel({ joint: 'dampng="1"' }) },
      /model\.xml: .*unrecognized attribute: 'dampng'.* line 5$/,
    ],
    [
      createIncludingModel(createSliderModel({ joint: 'dampng="1"' })),
      /parts\/a\.xml: .*unrecognized attribute: 'dampng'.* line 5$/,
    ],
    [
      createIncludingModel(createSliderModel({ body: '<geom size="0"/>' })),
      /parts\/a\.xml: size 0 must be positive.* line 8$/,
    ],
    [createIncludingModel(createSliderModel().slice(0, 200)), /parts\/a\.xml: XML parse error.*Line number=7/],
    [
      createIncludingModel('<mujocoinclude><option x="1"/></mujocoinclude>'),
      /'x'.*in a file that it includes: parts\/a\.xml/,
    ],
    [{ "model.xml": '<mujoco><include file="model.xml"/></mujoco>' }, /already included/],
    [{ "model.xml": '<mujoco><include file="gone.xml"/></mujoco>' }, /model\.xml: .*Error opening file 'gone\.xml'/],
    [{ "model.xml": "" }, /model\.xml: .*EMPTY_DOCUMENT/],
    [{ "model.xml": "<mujoco/>" }, /model\.xml needs at least one joint, and one actuator/],
    [{ "model.xml": createSliderModel().replace("0.01", "-0.01") }, /needs a timestep above 0/],
  ];
  for (const [files, message] of cases) await assertInputError(() => createScene({}, files), message);
});

Deno.test("a model that overflows MuJoCo's stack is rejected with an input error", async () => {
  using directory = new TestDirectory({
    "deep.xml": createSliderModel({ body: "<body>".repeat(450) + "</body>".repeat(450) }),
  });
  const { code, stderr } = await directory.runCommand("run", "pd", "--scene", "two-link", "--mjcf", "deep.xml");
  assert.equal(code, 2);
  assert.match(stderr, /deep\.xml: it is too large, or nested too deeply/);
});

Deno.test("degrees are rejected on a hinge without limits, unless the scene allows that many turns", async () => {
  const files = { "model.xml": createSliderModel().replace('"slide"', '"hinge"') };
  const unlimited = await createScene({}, files);
  const goal = { point: [0, 0, 0] };
  await assertInputError(
    () => createScenario(unlimited, { start: [90] }),
    /start\[0\]: 90 is more than two turns.*90° is 1\.5708/,
  );
  assert.deepEqual(createScenario(unlimited, { start: [7], goal }).start, [7]);
  assert.deepEqual(
    createScenario(await createScene({ limits: { position: 100 } }, files), { start: [90], goal }).start,
    [
      90,
    ],
  );
});
