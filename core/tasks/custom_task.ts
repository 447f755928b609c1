// Adapts a scene's task module (sandbox/sdk/task_contract.ts) to the core's `Task` interface.
import { dirname, resolve } from "node:path";
import * as v from "valibot";
import type { StartTask, TaskRules, TrueState, Verdict } from "../../sandbox/sdk/task_contract.ts";
import { createInputError, getChildLocation, type JsonLocation } from "../base/json_document.ts";
import {
  finite,
  integer,
  isRecord,
  ISSUE_CONFIG,
  name,
  nonNegative,
  object,
  parseWithSchema,
  positive,
  record,
} from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { getElementId } from "../physics/names.ts";
import type { RobotModel, StateView } from "../physics/physics_batch.ts";
import { metricDeclarationsSchema } from "../schema/metrics.ts";
import type { Task, TaskInstance } from "./task.ts";
import { TaskScript } from "./task_script.ts";

const observationSizeSchema = v.pipe(integer, positive, v.maxValue(1000, "expected at most 1000 numbers"));
const settingsSchema = object({
  module: name,
  kind: v.optional(name, "own"),
  dwell: nonNegative,
  unit: v.optional(v.string(), "m"),
  observations: v.optional(record(observationSizeSchema), {}),
  metrics: v.optional(metricDeclarationsSchema, {}),
  settings: v.optional(record(v.unknown()), {}),
});
const verdictSchema = object({
  accepted: v.boolean(),
  error: v.number(),
  overshoot: v.optional(v.number()),
  reward: v.optional(finite),
  metrics: v.optional(record(v.optional(finite))),
  failure: v.optional(
    object({ outcome: v.picklist(["failed", "collision", "joint-limit", "speed-limit"]), reason: v.string() }),
  ),
});

/** If `code` is undefined, as for a scene read from a run directory, the task can be described but not evaluated. */
export async function loadCustomTask(
  rawSettings: unknown,
  code: string | undefined,
  robotModel: RobotModel,
  location: JsonLocation,
): Promise<Task> {
  const { module, kind, dwell, unit, observations, metrics, settings } = parseWithSchema(
    settingsSchema,
    rawSettings,
    location,
  );
  const hasObservations = Object.keys(observations).length > 0;
  const script = code === undefined
    ? undefined
    : await TaskScript.load(resolve(dirname(location.document.file), module), code);

  /** Calls the default export of a new instance of the module. */
  function startTask(goal: unknown): { script: TaskScript; rules: TaskRules } {
    if (!script) {
      throw createInputError(
        getChildLocation(location, "module"),
        "the source code of the custom task is not available",
      );
    }
    const start = script.instantiate().default;
    if (typeof start !== "function") throw script.createError("it must have `export default function start(setup)`");
    const rules = script.call(() => (start as StartTask)(structuredClone({ goal, settings, robot: robotModel.robot })));
    const missingKey = ["judge" as const, ...hasObservations ? ["observe" as const] : []]
      .find((key) => typeof rules?.[key] !== "function");
    if (missingKey) {
      throw script.createError(`start must return an object with the function "${missingKey}", and not be async`);
    }
    if (rules.observe && !hasObservations) {
      throw script.createError(
        'it has "observe", so the scene must list the names and lengths under "task.observations"',
      );
    }
    return { script, rules };
  }

  return {
    dwell,
    unit,
    observations,
    metrics,
    resolveGoal(goal, { location }) {
      try {
        startTask(goal);
      } catch (error) {
        throw createInputError(location, (error as Error).message);
      }
      return goal;
    },
    describeGoal(goal) {
      const { script, rules } = startTask(goal);
      const { tell = { kind, dwell, ...settings, ...isRecord(goal) ? goal : { goal } } } = rules;
      return script.call(() => JSON.parse(JSON.stringify(tell)));
    },
    createInstance(_initialState, goal) {
      const { script, rules } = startTask(goal);
      return createTaskInstance(script, rules, robotModel, Object.keys(metrics));
    },
  };
}

function createTaskInstance(
  script: TaskScript,
  rules: TaskRules,
  robotModel: RobotModel,
  metricNames: string[],
): TaskInstance {
  // `observe` returns all fields at once, so it is called for the first field that is read in each state.
  let observed: Record<string, readonly number[]> | undefined;
  let observedStep = -1;
  function checkMetricNames(verdict: Verdict): Verdict {
    for (const name in verdict.metrics) {
      if (metricNames.includes(name)) continue;
      const hint = metricNames.length > 0 ? ` ${formatSuggestion(name, metricNames)}` : "";
      throw script.createError(`judge returned the metric "${name}", which "task.metrics" does not declare.${hint}`);
    }
    return verdict;
  }
  return {
    evaluateState(state) {
      const rawVerdict = script.call(() => rules.judge(createTrueState(state, robotModel)));
      const result = v.safeParse(verdictSchema, rawVerdict, ISSUE_CONFIG);
      if (result.success) return checkMetricNames(result.output);
      const [issue] = result.issues;
      const message = [v.getDotPath(issue), issue.message].filter(Boolean).join(": ");
      throw script.createError(`at ${state.time.toFixed(3)} s, judge must return { accepted, error }: ${message}`);
    },
    readObservation(state, name, output) {
      if (observedStep !== state.stepCount) {
        observed = script.call(() => rules.observe!(createTrueState(state, robotModel)));
        observedStep = state.stepCount;
      }
      const values = Array.from(observed?.[name] ?? []);
      if (values.length === output.length && values.every(Number.isFinite)) return output.set(values);
      throw script.createError(`observe must return "${name}" as ${output.length} finite numbers, but got [${values}]`);
    },
  };
}

/** Every value is a copy, so the task module cannot modify the simulation. */
function createTrueState(state: StateView, { model, robot }: RobotModel): TrueState {
  const getBodyId = (name: unknown): number => getElementId(model, "body", String(name));
  return {
    time: state.time,
    position: [...state.jointPositions],
    velocity: [...state.jointVelocities],
    tool() {
      if (!robot.tool) throw new Error('the scene has no "tool"');
      return readArray(3, (output) => state.readToolPosition(output));
    },
    body(name) {
      const id = getBodyId(name);
      return {
        position: readArray(3, (output) => state.readBodyPosition(id, output)),
        orientation: readArray(4, (output) => state.readBodyOrientation(id, output)),
      };
    },
    bodyVelocity(name) {
      const values = readArray(6, (output) => state.readBodyVelocity(getBodyId(name), output));
      return { velocity: values.slice(0, 3), angularVelocity: values.slice(3) };
    },
    sensor(name) {
      const id = getElementId(model, "sensor", String(name));
      return readArray(model.sensor_dim[id], (output) => state.readSensor(id, output));
    },
    touching(firstName, secondName) {
      const [firstId, secondId] = [getBodyId(firstName), getBodyId(secondName)];
      return state.findContacts().some((pair) => pair.includes(firstId) && pair.includes(secondId));
    },
  };
}

function readArray(length: number, read: (output: Float64Array) => void): number[] {
  const output = new Float64Array(length);
  read(output);
  return [...output];
}
