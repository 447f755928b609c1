// The schemas of scene files, suite files and scenarios. docs/scenes.md describes each key.
import * as v from "valibot";
import { either, finite, isRecord, name, nonNegative, numbers, object, positive, record } from "../base/schema.ts";
import { objectiveSchema } from "./metrics.ts";
import { criteriaSchema, rubricEntries } from "./rubric_schema.ts";

const listSchema = v.array(v.unknown());

const directionSchema = v.optional(
  v.pipe(numbers(3), v.check((axis) => Math.hypot(...axis) > 0, "a direction cannot be zero")),
);
const toolAxisEntries = { pointing: directionSchema, opening: directionSchema };

const startSchema = either((input) => typeof input === "string", name, v.array(finite));

export const sceneSchema = object({
  description: v.optional(v.string()),
  mjcf: name,
  props: v.optional(name),
  actions: v.optional(v.picklist(["torque", "position"])),
  tool: v.optional(either(
    (input) => isRecord(input) && "site" in input,
    object({ site: name, ...toolAxisEntries }),
    object({
      body: name,
      offset: v.optional(numbers(3), () => [0, 0, 0]),
      ...toolAxisEntries,
      site: v.optional(v.never()),
    }),
  )),
  gripper: v.optional(object({ actuator: name, open: finite, closed: finite })),
  joints: v.optional(v.pipe(
    v.array(name),
    v.nonEmpty("expected at least one joint"),
    v.check((names) => new Set(names).size === names.length, "a joint is named twice"),
  )),
  start: v.optional(startSchema),
  // The task's factory validates its other keys.
  task: v.looseObject({ kind: v.optional(name), module: v.optional(name) }, "expected an object in braces"),
  objective: v.optional(objectiveSchema),
  timeLimit: positive,
  runToTimeLimit: v.optional(v.boolean()),
  controlPeriod: v.optional(positive),
  limits: v.optional(
    object({
      position: v.optional(either(Array.isArray, v.array(numbers(2)), positive)),
      speed: v.optional(either(Array.isArray, v.array(positive), positive)),
    }),
    {},
  ),
  observe: v.optional(
    object({
      tool: v.optional(v.boolean(), true),
      objects: v.optional(v.array(name), []),
      sensors: v.optional(v.array(name), []),
    }),
    {},
  ),
  // These two are validated as scenarios after their ranges have been sampled.
  ranges: v.optional(v.unknown()),
  scenarios: v.optional(listSchema, []),
});

export type SceneDefinition = v.InferOutput<typeof sceneSchema>;

export const suiteSchema = object({
  description: v.optional(v.string()),
  scene: name,
  secret: v.optional(v.pipe(v.string(), v.nonEmpty("expected a non-empty string"))),
  /** The directory of the code that students start from, relative to the suite. */
  starter: v.optional(name),
  /** The Python packages that submissions may import, by module or distribution name. */
  packages: v.optional(v.array(v.pipe(v.string(), v.regex(/^\w[\w.-]*$/, "expected a name without a version")))),
  runToTimeLimit: v.optional(v.boolean()),
  ...rubricEntries,
  ranges: v.optional(v.unknown()),
  scenarios: v.optional(listSchema, []),
});

/** Returns the schema of `bias` or `noise`: for each channel, one `value` or a list of them. */
const createChannelsSchema = <Schema extends v.GenericSchema>(value: Schema) => {
  const values = either(Array.isArray, v.array(value), value);
  const channel = v.optional(values);
  const rotationEntries = { orientation: channel, angularVelocity: channel };
  const body = v.optional(
    either(isRecord, object({ position: channel, velocity: channel, ...rotationEntries }), values),
  );
  return v.optional(object({
    position: channel,
    velocity: channel,
    objects: body,
    sensors: channel,
    base: body,
    ballJoints: v.optional(either(isRecord, object(rotationEntries), values)),
    action: channel,
  }));
};
const rotationStateEntries = {
  orientation: v.optional(
    v.pipe(numbers(4), v.check((values) => Math.hypot(...values) > 0, "a quaternion cannot be zero")),
  ),
  angularVelocity: v.optional(numbers(3)),
};
const pushSchema = object({ body: name, force: numbers(3), at: nonNegative, duration: positive });
export type Push = v.InferOutput<typeof pushSchema>;
const factorsSchema = v.optional(either(isRecord, v.record(v.string(), nonNegative), nonNegative));

const scenarioEntries = {
  name,
  start: v.optional(startSchema),
  // The task validates the goal.
  goal: v.optional(v.unknown(), {}),
  instruction: v.optional(v.pipe(v.string(), v.maxLength(10_000, "expected at most 10,000 characters"))),
  /** Tells an agent to give its model the instruction in place of the goal's coordinates. */
  instructionOnly: v.optional(v.boolean()),
  timeLimit: v.optional(positive),
  runToTimeLimit: v.optional(v.boolean()),
  objects: v.optional(record(object({ position: numbers(3), yaw: v.optional(finite) }))),
  base: v.optional(
    object({ position: v.optional(numbers(3)), velocity: v.optional(numbers(3)), ...rotationStateEntries }),
  ),
  ballJoints: v.optional(record(object(rotationStateEntries))),
  bias: createChannelsSchema(finite),
  noise: createChannelsSchema(nonNegative),
  delay: v.optional(nonNegative),
  scale: v.optional(
    object({ mass: factorsSchema, damping: factorsSchema, friction: factorsSchema, gain: factorsSchema }),
  ),
  push: v.optional(either(Array.isArray, v.array(pushSchema), pushSchema)),
  obstacles: v.optional(v.array(object({ center: numbers(3), radius: positive, visible: v.optional(v.boolean()) }))),
  seed: v.optional(v.pipe(finite, v.safeInteger("expected an integer"))),
  weight: v.optional(nonNegative, 1),
  hidden: v.optional(v.boolean(), true),
  criteria: v.optional(criteriaSchema),
};

export const scenarioSchema = v.pipe(
  object(scenarioEntries),
  v.check(
    ({ instruction, instructionOnly }) => !instructionOnly || !!instruction?.trim(),
    '"instructionOnly" needs an "instruction"',
  ),
);

/** An element of a run's scenarios.json. `--repeats` makes copies of a scenario, and `index` counts them from 0. */
export const storedScenarioSchema = object({
  ...scenarioEntries,
  name: v.string(),
  repeat: v.optional(object({ scenario: name, index: nonNegative })),
});

/** A scenario whose ranges have been sampled, and whose names and lengths have been validated against the scene. */
export type Scenario = v.InferOutput<typeof storedScenarioSchema>;

/** Returns the scenario's part of the key of its random streams, which all its repeats share. */
export function getRandomKey({ seed, repeat, name }: Scenario): number | string {
  return seed ?? repeat?.scenario ?? name;
}
