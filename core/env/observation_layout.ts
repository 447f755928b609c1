import type { Field } from "../../sandbox/protocol/messages.ts";
import { listSpatialFields } from "../../sandbox/sdk/spatial_state.ts";
import { getChildLocation, type JsonLocation } from "../base/json_document.ts";
import { copyValues } from "../physics/copy_values.ts";
import { getElementId } from "../physics/names.ts";
import type { PoseOverride, RobotModel, StateView } from "../physics/physics_batch.ts";
import type { SceneDefinition } from "../schema/scene_schema.ts";
import type { Task, TaskInstance } from "../tasks/task.ts";
import type { ChannelReference } from "./disturbance.ts";

/** The parts of an episode, other than its true state, from which a field can be computed. */
export interface ObservationContext {
  task: TaskInstance;
  /** The readings of the robot's coordinates that have bias or noise, before any delay. */
  disturbedPose: PoseOverride[];
  /** The latest reading of each field, before any delay. */
  readings: Map<ObservableSpec, Float64Array>;
}

/** How one field of the observation is computed in every episode of a scene. */
export interface ObservableSpec {
  field: Field;
  /** The index of the field's first value in the observation vector. */
  offset: number;
  /** Selects the field's bias and noise. */
  channels: ChannelReference[];
  /** Whether the field is a quaternion, whose bias and noise are rotation vectors. */
  isOrientation: boolean;
  /** If the field measures coordinates of the robot, their indices in `qpos`. */
  qposAddresses?: number[];
  /** Writes the field's value, before its own bias, noise and delay. */
  read(state: StateView, output: Float64Array, context: ObservationContext): void;
}

/** An observation is a flat vector of numbers, which holds the values of `fields` in order. */
export interface ObservationLayout {
  fields: Field[];
  size: number;
  /** The number of values in each channel. */
  channelSizes: Record<string, number>;
  /** In the order of evaluation, which determines the order in which noise is sampled. */
  specs: ObservableSpec[];
}

export function createObservationLayout(
  { model, robot }: RobotModel,
  { observe }: SceneDefinition,
  task: Task,
  location: JsonLocation,
): ObservationLayout {
  const specs: ObservableSpec[] = [];
  const channelSizes: Record<string, number> = {};
  let size = 0;
  const addChannel = (spec: ObservableSpec, channel: string): void => {
    const offset = channelSizes[channel] ?? 0;
    spec.channels.push({ channel, offset });
    channelSizes[channel] = offset + (spec.isOrientation ? 3 : spec.field.size ?? 1);
  };
  const addField = (field: Field, read: ObservableSpec["read"], channel?: string): ObservableSpec => {
    const spec = { field, offset: size, channels: [], isOrientation: channel?.endsWith(".orientation") ?? false, read };
    specs.push(spec);
    size += field.size ?? 1;
    if (channel) addChannel(spec, channel);
    return spec;
  };

  const jointCount = robot.joints.length;
  addField({ path: ["time"] }, (state, output) => void (output[0] = state.time));
  addField(
    { path: ["position"], size: jointCount },
    (state, output) => copyValues(state.jointPositions, 0, jointCount, output),
    "position",
  ).qposAddresses = robot.joints.map(({ id }) => model.jnt_qposadr[id]);
  addField(
    { path: ["velocity"], size: jointCount },
    (state, output) => copyValues(state.jointVelocities, 0, jointCount, output),
    "velocity",
  );
  if (robot.tool && observe.tool) addField({ path: ["tool"], size: 3 }, readToolPosition);
  const baseObjectSpecs = new Map<string, ObservableSpec>();
  [...new Set(observe.objects)].forEach((name, i) => {
    const id = getElementId(model, "body", name, getChildLocation(location, "objects", i));
    for (const [key, read] of Object.entries(createBodyReaders(id))) {
      const field = { path: ["objects", name, key], size: key === "orientation" ? 4 : 3 };
      const spec = addField(field, read, `objects.${key}`);
      if (id === robot.base?.body) baseObjectSpecs.set(key, spec);
    }
  });
  for (const spatialField of listSpatialFields(model, robot)) {
    const { jointName, key, array, address, size } = spatialField;
    const path = jointName === undefined ? ["base", key] : ["ballJoints", jointName, key];
    const channel = `${path[0]}.${key}`;
    // A base that is also an object has one reading with both disturbances, so that neither field reveals the truth.
    const objectSpec = jointName === undefined ? baseObjectSpecs.get(key) : undefined;
    const spec = objectSpec ??
      addField({ path, size }, (state, output) => state.readSpatialField(spatialField, output), channel);
    if (array === "qpos") spec.qposAddresses = Array.from({ length: size }, (_, i) => address + i);
    if (!objectSpec) continue;
    addChannel(objectSpec, channel);
    addField({ path, size }, (_state, output, { readings }) => output.set(readings.get(objectSpec)!));
  }
  [...new Set(observe.sensors)].forEach((name, i) => {
    const id = getElementId(model, "sensor", name, getChildLocation(location, "sensors", i));
    const field = { path: ["sensors", name], size: model.sensor_dim[id] };
    addField(field, (state, output) => state.readSensor(id, output), "sensors");
  });
  for (const [name, size] of Object.entries(task.observations ?? {})) {
    addField({ path: ["task", name], size }, (state, output, { task }) => task.readObservation!(state, name, output));
  }

  const fields = specs.map(({ field }) => field);
  // Computing the tool point from disturbed positions discards the true state's kinematics, so it is evaluated last.
  specs.sort((a, b) => Number(a.read === readToolPosition) - Number(b.read === readToolPosition));
  return { fields, size, channelSizes, specs };
}

/** Returns a reader for each key of `BodyState`. */
function createBodyReaders(bodyId: number): Record<string, ObservableSpec["read"]> {
  const velocities = new Float64Array(6);
  const createVelocityReader = (offset: number): ObservableSpec["read"] => (state, output) => {
    state.readBodyVelocity(bodyId, velocities);
    copyValues(velocities, offset, 3, output);
  };
  return {
    position: (state, output) => state.readBodyPosition(bodyId, output),
    orientation: (state, output) => state.readBodyOrientation(bodyId, output),
    velocity: createVelocityReader(0),
    angularVelocity: createVelocityReader(3),
  };
}

/** The tool point is computed from the readings of the joints and the base, so that it does not reveal the true state. */
function readToolPosition(state: StateView, output: Float64Array, { disturbedPose }: ObservationContext): void {
  if (disturbedPose.length > 0) state.computeToolPosition(disturbedPose, output);
  else state.readToolPosition(output);
}
