import type { MjModel } from "mujoco-js";
import type { Robot } from "../../sandbox/sdk/contract.ts";
import { createInputError, getChildLocation, getRootLocation, type JsonLocation } from "../base/json_document.ts";
import { parseWithSchema } from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { ClearanceQuery } from "../physics/clearance_query.ts";
import { compileModel } from "../physics/compile_model.ts";
import { describeRobot } from "../physics/describe_robot.ts";
import { createRobotModel, type RobotModel } from "../physics/physics_batch.ts";
import { getBuiltInMetricUnits, type Scoring } from "../schema/metrics.ts";
import { type SceneDefinition, sceneSchema } from "../schema/scene_schema.ts";
import { loadTask } from "../tasks/load_task.ts";
import type { Task } from "../tasks/task.ts";
import { createObservationLayout, type ObservationLayout } from "./observation_layout.ts";
import type { SceneSource } from "./read_scene.ts";

const MAX_PHYSICS_STEPS = 2_000_000;

/** A validated scene with its compiled model. It is configuration only: a `VectorEnvironment` holds the state. */
export interface Scene extends RobotModel, SceneTiming {
  source: SceneSource;
  definition: SceneDefinition;
  task: Task;
  scoring: Scoring;
  observation: ObservationLayout;
  clearanceQuery: ClearanceQuery;
  /** For each joint, the lower and upper position outside which the episode fails [rad]. */
  positionLimits?: number[][];
}

interface SceneTiming {
  /** The control period [s]. */
  dt: number;
  /** The number of physics steps in one control step. */
  substeps: number;
  /** The number of physics steps in the time limit. */
  maxSteps: number;
  /** The number of physics steps in the task's dwell. */
  dwellSteps: number;
}

/** Validates a scene against its model. Pass `compiledModel` to use one that is already compiled. */
export async function buildScene(source: SceneSource, compiledModel?: MjModel): Promise<Scene> {
  const location = getRootLocation(source.document);
  const definition = parseSceneDefinition(source);
  const model = compiledModel ?? compileModel(source.model, definition);
  const robot = describeRobot(model, definition, location);
  const positionLimits = applyLimits(robot, definition.limits, getChildLocation(location, "limits"));
  const robotModel = createRobotModel(model, robot);
  const task = await loadTask(definition.task, source.taskCode, robotModel, getChildLocation(location, "task"));
  return {
    ...robotModel,
    ...computeTiming(definition, task.dwell, robotModel.timestep, location),
    source,
    definition,
    task,
    scoring: describeScoring(definition, task, location),
    observation: createObservationLayout(robotModel, definition, task, getChildLocation(location, "observe")),
    clearanceQuery: new ClearanceQuery(robotModel),
    positionLimits,
  };
}

export function parseSceneDefinition({ document }: SceneSource): SceneDefinition {
  return parseWithSchema(sceneSchema, document.value, getRootLocation(document));
}

/** Returns how many steps cover `duration`, at least 1. The tolerance prevents 0.25 / 0.005 from rounding up to 51. */
export function countSteps(duration: number, stepDuration: number): number {
  return Math.max(1, Math.ceil(duration / stepDuration - 1e-6));
}

/**
 * Sets the robot's speed limits, and narrows its joint ranges to the position limits so that start poses, goals and
 * plugins respect both. Returns the position limits of each joint.
 */
function applyLimits(robot: Robot, limits: SceneDefinition["limits"], location: JsonLocation): number[][] | undefined {
  const { position, speed } = limits;
  const { joints } = robot;
  const validateLength = <T>(values: T[], key: string): T[] => {
    if (values.length === joints.length) return values;
    throw createInputError(getChildLocation(location, key), `expected one for each of ${joints.length} joints`);
  };
  robot.speedLimits = typeof speed === "number" ? joints.map(() => speed) : speed && validateLength(speed, "speed");
  const positionLimits = typeof position === "number"
    ? joints.map(() => [-position, position])
    : position && validateLength(position, "position");
  positionLimits?.forEach(([low, high], i) => {
    const { range, name } = joints[i];
    const [min, max] = joints[i].range = [Math.max(low, range?.[0] ?? low), Math.min(high, range?.[1] ?? high)];
    if (min < max) return;
    throw createInputError(getChildLocation(location, "position", i), `"${name}" has an empty range, ${min} to ${max}`);
  });
  return positionLimits;
}

function describeScoring(definition: SceneDefinition, task: Task, location: JsonLocation): Scoring {
  const units = getBuiltInMetricUnits(task.unit);
  for (const [name, { unit }] of Object.entries(task.metrics ?? {})) units[name] = unit;
  const objective = definition.objective ?? task.objective;
  if (!objective || Object.hasOwn(units, objective.metric)) return { objective, units };
  throw createInputError(
    getChildLocation(location, "objective", "metric"),
    `unknown metric "${objective.metric}". ${formatSuggestion(objective.metric, Object.keys(units))}`,
  );
}

/** @throws An input error at the `timeLimit` key of `location`, unless an episode of `scene` can have that limit. */
export function validateTimeLimit(scene: Scene, timeLimit: number, location: JsonLocation): void {
  const { timestep, dwellSteps, substeps } = scene;
  const stepCount = countSteps(timeLimit, timestep);
  const minStepCount = Math.max(dwellSteps, substeps);
  if (stepCount >= minStepCount && stepCount <= MAX_PHYSICS_STEPS) return;
  throw createInputError(
    getChildLocation(location, "timeLimit"),
    stepCount < minStepCount
      ? `${timeLimit} s is shorter than the task's dwell, ${scene.task.dwell} s, or the control period, ${scene.dt} s`
      : `${stepCount} physics steps are more than ${MAX_PHYSICS_STEPS}`,
  );
}

function computeTiming(
  definition: SceneDefinition,
  dwell: number,
  timestep: number,
  location: JsonLocation,
): SceneTiming {
  const { controlPeriod = timestep, timeLimit } = definition;
  const createError = (path: string[], message: string): Error =>
    createInputError(getChildLocation(location, ...path), message);
  const [substeps, maxSteps, dwellSteps] = [controlPeriod, timeLimit, dwell].map((time) => countSteps(time, timestep));
  const dt = substeps * timestep;
  if (!(Math.abs(substeps - controlPeriod / timestep) < 1e-6)) {
    throw createError(["controlPeriod"], `${controlPeriod} s is not a multiple of the model's timestep, ${timestep} s`);
  }
  if (maxSteps > MAX_PHYSICS_STEPS) {
    throw createError(["timeLimit"], `${maxSteps} physics steps are more than ${MAX_PHYSICS_STEPS}`);
  }
  if (substeps > maxSteps) throw createError(["controlPeriod"], `${dt} s is longer than the time limit`);
  if (dwellSteps > maxSteps) {
    throw createError(["task", "dwell"], `${dwell} s is longer than the time limit, so no episode can succeed`);
  }
  return { dt, substeps, maxSteps, dwellSteps };
}
