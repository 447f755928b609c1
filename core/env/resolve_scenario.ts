import { createInputError, getChildLocation, type JsonLocation } from "../base/json_document.ts";
import type { Random } from "../base/random.ts";
import { finite, isRecord, object, parseWithSchema } from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { listGainParameters } from "../physics/actuator_gain.ts";
import { getElementId, getElementNames, getFreeBodyId } from "../physics/names.ts";
import type { PhysicsBatch, StateView } from "../physics/physics_batch.ts";
import { listPushes } from "../physics/pushes.ts";
import { type Scenario, scenarioSchema } from "../schema/scene_schema.ts";
import { validatePose } from "../tasks/validate_pose.ts";
import type { Scene } from "./build_scene.ts";
import { listChannels } from "./disturbance.ts";

const rangeSchema = object({ min: finite, max: finite });

/** Samples the ranges in `rawScenario`, and validates the result against the scene. Resets slot 0 of `physics`. */
export function resolveScenario(
  scene: Scene,
  physics: PhysicsBatch,
  rawScenario: unknown,
  location: JsonLocation,
  random: Random,
): Scenario {
  const scenario = parseWithSchema(scenarioSchema, sampleRanges(rawScenario, location, random), location);
  validateScenario(scene, scenario, location);
  const { start, base, ballJoints } = scenario;
  const createState = (jointPositions?: number[]): StateView =>
    physics.reset(0, { start, base, ballJoints, jointPositions });
  scenario.goal = scene.task.resolveGoal(scenario.goal, {
    location: getChildLocation(location, "goal"),
    start: Array.isArray(scenario.start) ? scenario.start : [...createState().jointPositions],
    random,
    createState,
  });
  return scenario;
}

/** Validates all of `scenario` but its goal against the scene. If it has no `start`, this gives it the scene's. */
export function validateScenario(scene: Scene, scenario: Scenario, location: JsonLocation): void {
  const startLocation = scenario.start
    ? getChildLocation(location, "start")
    : { document: scene.source.document, path: ["start"] };
  scenario.start ??= scene.definition.start;
  if (typeof scenario.start === "string") getElementId(scene.model, "keyframe", scenario.start, startLocation);
  else if (scenario.start) validatePose(scene.robot, scenario.start, startLocation);
  validateDisturbances(scene, scenario, location);
  validateSpatialState(scene, scenario, location);
}

/** Replaces each `{ "min", "max" }` object in `value` by a uniform sample. */
function sampleRanges(value: unknown, location: JsonLocation, random: Random): unknown {
  if (Array.isArray(value)) return value.map((item, i) => sampleRanges(item, getChildLocation(location, i), random));
  // scenarios.json stores -0 as 0, and a replay must start from the same bits.
  if (!isRecord(value)) return value === 0 ? 0 : value;
  if ("min" in value || "max" in value) {
    const { min, max } = parseWithSchema(rangeSchema, value, location);
    if (min > max) throw createInputError(location, `min, ${min}, is more than max, ${max}`);
    return random.between(min, max);
  }
  // The keys are sorted so that their order in the file does not affect the samples.
  const keys = Object.keys(value).sort();
  return Object.fromEntries(
    keys.map((key) => [key, sampleRanges(value[key], getChildLocation(location, key), random)]),
  );
}

function validateSpatialState({ robot }: Scene, { base, ballJoints = {} }: Scenario, root: JsonLocation): void {
  if (base && !robot.base) {
    throw createInputError(
      getChildLocation(root, "base"),
      "the robot's root body has no free joint, so it has no base",
    );
  }
  const names = robot.ballJoints?.map(({ name }) => name) ?? [];
  for (const name of Object.keys(ballJoints).filter((name) => !names.includes(name))) {
    const message = `the robot has no ball joint "${name}". ${formatSuggestion(name, names)}`;
    throw createInputError(getChildLocation(root, "ballJoints", name), message);
  }
}

function validateDisturbances(scene: Scene, scenario: Scenario, root: JsonLocation): void {
  const { model, robot, observation, definition } = scene;
  const getLocation = (...path: (string | number)[]): JsonLocation => getChildLocation(root, ...path);
  for (const key of ["bias", "noise"] as const) {
    for (const { channel, path, values } of listChannels(scenario[key])) {
      const size = channel === "action" ? robot.actuators.length : observation.channelSizes[channel];
      if (!size) throw createInputError(getLocation(key, ...path), `the scene observes no ${path[0]}`);
      if (Array.isArray(values) && values.length !== size) {
        throw createInputError(getLocation(key, ...path), `expected one number, or ${size}, but got ${values.length}`);
      }
    }
  }
  const validateTime = (seconds: number, location: JsonLocation): void => {
    if (seconds < (scenario.timeLimit ?? definition.timeLimit)) return;
    throw createInputError(location, `${seconds} s is not less than the time limit. Times are in seconds`);
  };
  validateTime(scenario.delay ?? 0, getLocation("delay"));
  for (const name of Object.keys(scenario.objects ?? {})) getFreeBodyId(model, name, getLocation("objects", name));
  validateScale(scene, scenario, getLocation("scale"));
  listPushes(scenario).forEach(({ body, at }, i) => {
    const path = Array.isArray(scenario.push) ? ["push", i] : ["push"];
    validateTime(at, getLocation(...path, "at"));
    const bodyLocation = getLocation(...path, "body");
    if (model.body_weldid[getElementId(model, "body", body, bodyLocation)] !== 0) return;
    throw createInputError(bodyLocation, `"${body}" is fixed to the world, so a push has no effect`);
  });
}

function validateScale({ model }: Scene, { scale = {} }: Scenario, location: JsonLocation): void {
  for (const [key, factors] of Object.entries(scale)) {
    const factorsByName = typeof factors === "number" ? {} : factors;
    const kind = key === "damping" ? "joint" : key === "gain" ? "actuator" : "body";
    for (const name of Object.keys(factorsByName)) {
      getElementId(model, kind, name, getChildLocation(location, key, name));
    }
    if (key === "mass" && [factors, ...Object.values(factorsByName)].includes(0)) {
      throw createInputError(getChildLocation(location, key), "expected more than 0, but got 0");
    }
  }
  const { gain } = scale;
  if (gain === undefined) return;
  getElementNames(model, "actuator").forEach((name, id) => {
    if ((typeof gain !== "number" && !Object.hasOwn(gain, name)) || listGainParameters(model, id)) return;
    throw createInputError(
      getChildLocation(location, "gain"),
      `cannot scale "${name || `actuator ${id}`}": only an actuator with a fixed, affine or muscle gain can be scaled`,
    );
  });
}
