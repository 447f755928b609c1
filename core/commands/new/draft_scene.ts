// Generates a scene file for a model, with heuristics based on the model's names and geometry.
import type { MjModel } from "mujoco-js";
import { getReachableRange } from "../../../sandbox/sdk/actions.ts";
import type { Joint, Robot } from "../../../sandbox/sdk/contract.ts";
import { getRootLocation } from "../../base/json_document.ts";
import { getModelEdits } from "../../physics/compile_model.ts";
import { describeRobot } from "../../physics/describe_robot.ts";
import { getElementNames } from "../../physics/names.ts";
import { createRobotModel, type RobotModel, type StateView } from "../../physics/physics_batch.ts";
import { constrainPose } from "../../physics/pose_sampler.ts";
import { WasmBatch } from "../../physics/wasm/wasm_batch.ts";
import { describeBodyAsTool, findMobileBodyId, GRIPPER_PATTERN, inferArmParts, roundValue } from "./infer_parts.ts";

/** The `actions` of a drafted scene whose model has no actuators. */
export const FALLBACK_ACTIONS = "position";

interface DraftedTask {
  task: object;
  goal: object;
  goalRanges: object;
  /** The built-in plugin that can solve the task, if any. */
  plugin?: string;
}

/** Returns the scene's start state, with the joints at `jointPositions`. It is valid until the next call. */
type CreateState = (jointPositions: number[]) => StateView;

/** Returns the text of a scene file for the model at the path `mjcf`, and the built-in plugin that can solve it, if any. */
export function draftScene(model: MjModel, mjcf: string): { text: string; plugin?: string } {
  const location = getRootLocation({ file: mjcf, text: "{}", value: {} });
  const robot = describeRobot(model, {}, location);
  const armJoints = listArmJoints(robot);
  const mobileBodyId = findMobileBodyId(model, robot);
  const { tool, gripper } = mobileBodyId === undefined
    ? inferArmParts(model, robot, armJoints.length > 0 ? armJoints : [...robot.joints.keys()])
    : { tool: describeBodyAsTool(model, mobileBodyId), gripper: undefined };
  const robotModel = createRobotModel(model, describeRobot(model, { tool }, location));
  using physics = new WasmBatch(robotModel);

  const [keyframe] = getElementNames(model, "keyframe").filter(Boolean);
  const initialPose = [...physics.reset(0, { start: keyframe }).jointPositions];
  const poseInRange = initialPose.map((value, i) => roundIntoRange(value, robot.joints[i]));
  // Only a keyframe sets the pose of a floating base.
  const usesKeyframe = keyframe &&
    (robot.base || initialPose.every((value, i) => roundValue(value) === poseInRange[i]));
  const start = usesKeyframe ? poseInRange : constrainPose(robotModel, poseInRange)?.map(roundValue) ?? poseInRange;
  const createState: CreateState = (jointPositions) =>
    physics.reset(0, { start: usesKeyframe ? keyframe : undefined, jointPositions });
  const { task, goal, goalRanges, plugin } = mobileBodyId !== undefined && tool
    ? draftTravelTask(robot, readToolPoint(createState(start)))
    : draftArmTask(robotModel, armJoints, start, createState);

  const nameComments = (["joint", "actuator", "body", "site", "sensor", "keyframe"] as const)
    .map((kind) => `  //   ${kind}: ${formatJson(getElementNames(model, kind).filter(Boolean))}`);
  const lines = [
    "{",
    "  // Units are metres, radians and seconds. The model's names:",
    ...nameComments,
    `  "mjcf": ${formatJson(mjcf)},`,
    ...getModelEdits(model).actuators
      ? [
        '  // The model has no actuators, so this puts one on each joint: "position" or "torque".',
        `  "actions": "${FALLBACK_ACTIONS}",`,
      ]
      : [],
    '  // Check this estimate: { "site": NAME }, or { "body": NAME, "offset": [x, y, z] } in the frame of that body.',
    tool ? `  "tool": ${formatJson(tool)},` : "  // The last link has no name and no named site, so there is no tool.",
    ...gripper
      ? ["  // Check which end of the actuator's range opens the gripper.", `  "gripper": ${formatJson(gripper)},`]
      : [],
    ...usesKeyframe || start.length > 0 ? [`  "start": ${formatJson(usesKeyframe ? keyframe : start)},`] : [],
    `  "task": ${formatJson(task)},`,
    '  "timeLimit": 10,',
    "  // --episodes N samples scenarios from these ranges.",
    `  "ranges": ${formatJson({ goal: goalRanges })},`,
    `  "scenarios": [${formatJson({ name: "first", goal })}]`,
    "}",
  ];
  return { text: `${lines.join("\n")}\n`, plugin };
}

/** Returns the indices of the actuated joints that are not a gripper's. */
function listArmJoints({ actuators, joints }: Robot): number[] {
  return actuators.flatMap(({ name, joint }) =>
    joint !== null && !GRIPPER_PATTERN.test(`${name} ${joints[joint].name}`) ? [joint] : []
  );
}

/** A robot with thrusters flies to a point and hovers there. Any other mobile robot travels along the x axis. */
function draftTravelTask({ actuators, base }: Robot, [x, y, z]: number[]): DraftedTask {
  const canFly = actuators.some(({ wrench }) => wrench);
  const createRange = (center: number, halfWidth: number) => ({
    min: roundValue(center - halfWidth),
    max: roundValue(center + halfWidth),
  });
  return {
    task: { kind: "reach-point", tolerance: canFly ? 0.05 : 0.2, dwell: canFly ? 1 : 0.5 },
    goal: { point: (canFly ? [x + 0.5, y, z + 1] : [x + 1, y, z]).map(roundValue) },
    goalRanges: {
      point: canFly
        ? [createRange(x, 1), createRange(y, 1), createRange(z + 1, 0.5)]
        : [createRange(x + 1, 0.5), base ? createRange(y, 0.5) : y, z],
    },
    plugin: actuators.length >= 4 && actuators.every(({ wrench }) => wrench) ? "geometric" : undefined,
  };
}

function draftArmTask(
  robotModel: RobotModel,
  armJoints: number[],
  start: number[],
  createState: CreateState,
): DraftedTask {
  const { robot } = robotModel;
  const joints = robot.joints.map((joint, i) => ({ ...joint, range: getReachableRange(robot, i) }));
  const isMoved = (i: number): boolean => armJoints.length === 0 || armJoints.includes(i);
  const createPose = (fraction: number): number[] =>
    start.map((value, i) => isMoved(i) ? displaceJoint(value, joints[i], fraction) : value);
  const candidatePoses = [1, -1, 0.3, -0.3].flatMap((fraction) => {
    const pose = constrainPose(robotModel, createPose(fraction));
    return pose ? [pose.map(roundValue)] : [];
  });
  const countContacts = (pose: number[]): number => createState(pose).findContacts().length;
  const goalPose = candidatePoses.find((pose) => countContacts(pose) <= countContacts(start)) ?? candidatePoses[0] ??
    start;
  const isArmDrivenBy = (expectedKind: string): boolean =>
    armJoints.length > 0 &&
    robot.actuators.every(({ joint, kind }) => !armJoints.includes(joint ?? -1) || kind === expectedKind);
  if (robot.tool && !isArmDrivenBy("torque")) {
    return {
      task: { kind: "reach-point", tolerance: 0.01, dwell: 0.25 },
      goal: { point: readToolPoint(createState(goalPose)) },
      goalRanges: { reachable: {} },
      plugin: isArmDrivenBy("position") ? "ik" : undefined,
    };
  }
  const getGoalRange = ({ range }: Joint, i: number) => {
    const [low, high] = [start[i] - 0.5, start[i] + 0.5];
    const [min, max] = [Math.max(low, range?.[0] ?? low), Math.min(high, range?.[1] ?? high)];
    return isMoved(i) && min < max
      ? { min: roundValue(min + 0.05 * (max - min)), max: roundValue(max - 0.05 * (max - min)) }
      : start[i];
  };
  // Joints that are sampled independently would violate a constraint that couples them.
  const isCoupled = String(constrainPose(robotModel, createPose(1))) !== String(createPose(1));
  return {
    task: { kind: "reach-joints", tolerance: 0.03, speedTolerance: 0.03, dwell: 0.5 },
    goal: { joints: goalPose },
    goalRanges: { joints: isCoupled ? goalPose : joints.map(getGoalRange) },
    plugin: isArmDrivenBy("torque") ? "pd" : undefined,
  };
}

function readToolPoint(state: StateView): number[] {
  const point = new Float64Array(3);
  state.readToolPosition(point);
  return [...point].map(roundValue);
}

/** Returns the rounded `value` if it is in the joint's range, and otherwise the midpoint of the range. */
function roundIntoRange(value: number, { range }: Joint): number {
  const rounded = roundValue(value);
  return !range || (rounded >= range[0] && rounded <= range[1]) ? rounded : roundValue((range[0] + range[1]) / 2);
}

/** Adds `fraction` of a small displacement to `value`, or subtracts it if the result would be near a joint limit. */
function displaceJoint(value: number, { kind, range }: Joint, fraction: number): number {
  const [low, high] = range ?? [-Infinity, Infinity];
  const step = fraction * Math.min(kind === "slide" ? 0.05 : 0.3, (high - low) / 4);
  return roundValue(value + 2 * step > low && value + 2 * step < high ? value + step : value - step);
}

/** Formats JSON on one line, with spaces after commas and inside braces. */
function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(?<=\[)\n *|\n *(?=\])/g, "").replace(/\n */g, " ");
}
