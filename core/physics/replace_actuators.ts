// Implements a scene's `actions`, which puts one actuator of that kind on each of the robot's joints.
import type { MjModel, MjSpec } from "mujoco-js";
import { mujoco } from "./mujoco.ts";
import { getElementNames } from "./names.ts";
import { describeActuators } from "./describe_robot.ts";
import { drivesJoint } from "./robot_structure.ts";
import { listSpecElements } from "./spec_elements.ts";

/** The natural frequency of a new position servo, which is critically damped in the reference pose [rad/s]. */
const SERVO_FREQUENCY = 50;

/** It is plain data, because the Python guest applies it to its own copy of the model, in scratch.py. */
export interface ActuatorReplacement {
  removedActuatorIds: number[];
  addedActuators: JointActuator[];
  /** Whether the integrator becomes `implicitfast`, which keeps the damping of a new servo stable. */
  needsImplicitIntegrator: boolean;
}

/** An actuator with a gear of 1. Its force is `gain` × action + `bias` · (1, position, velocity). */
interface JointActuator {
  name: string;
  jointId: number;
  jointName: string;
  gain: number;
  bias: number[];
  controlRange: number[] | null;
  forceRange: number[] | null;
  /** The polynomial damping and the armature of the replaced actuators, which are properties of the drive train. */
  damping: number[];
  armature: number;
}

export function planActuatorReplacement(
  model: MjModel,
  kind: "torque" | "position",
  jointIds: number[],
): ActuatorReplacement {
  const jointNames = getElementNames(model, "joint");
  const actuatorNames = getElementNames(model, "actuator");
  const descriptions = describeActuators(model, jointIds);
  const replacement: ActuatorReplacement = {
    removedActuatorIds: [],
    addedActuators: [],
    needsImplicitIntegrator: false,
  };
  for (const jointId of jointIds) {
    const ids = [...actuatorNames.keys()]
      .filter((id) => drivesJoint(model, id) && model.actuator_trnid[2 * id] === jointId);
    const getGear = (id: number): number => model.actuator_gear[6 * model.actuator_outadr[id]];
    const sumAtJoint = (getValue: (id: number) => number, terms = ids): number =>
      terms.reduce((sum, id) => sum + getValue(id) * getGear(id) ** 2, 0);
    const torqueRanges = ids.map((id) => {
      const { kind, range, gear } = descriptions[model.actuator_ctrladr[id]];
      const forceRange = model.actuator_forcelimited[id] ? readRange(model.actuator_forcerange, id) : null;
      return intersectRanges(scaleRange(forceRange, getGear(id)), kind === "torque" ? scaleRange(range, gear) : null);
    });
    const torqueRange = intersectRanges(
      ids.length > 0 && !torqueRanges.includes(null)
        ? [0, 1].map((end) => torqueRanges.reduce((sum, range) => sum + range![end], 0))
        : null,
      model.jnt_actfrclimited[jointId] ? readRange(model.jnt_actfrcrange, jointId) : null,
    );
    const jointName = jointNames[jointId] || `joint ${jointId}`;
    const termCount = model.dof_dampingpoly.length / model.nv;
    const actuator: JointActuator = {
      name: actuatorNames[ids[0]] || jointName,
      jointId,
      jointName,
      gain: 1,
      bias: [0, 0, 0],
      controlRange: torqueRange,
      forceRange: null,
      damping: [
        sumAtJoint((id) => model.actuator_damping[id]),
        ...Array.from(
          { length: termCount },
          (_, k) => sumAtJoint((id) => model.actuator_dampingpoly[termCount * id + k]),
        ),
      ],
      armature: sumAtJoint((id) => model.actuator_armature[id]),
    };
    if (kind === "position") {
      const servoIds = ids.filter((id) => descriptions[model.actuator_ctrladr[id]].kind === "position");
      const inertia = model.dof_M0[model.jnt_dofadr[jointId]];
      const [stiffness, damping] = servoIds.length > 0
        ? [1, 2].map((index) => -sumAtJoint((id) => model.actuator_biasprm[mujoco.mjNBIAS * id + index], servoIds))
        : [inertia * SERVO_FREQUENCY ** 2, 2 * inertia * SERVO_FREQUENCY];
      actuator.gain = stiffness;
      actuator.bias = [0, -stiffness, -damping];
      actuator.controlRange = model.jnt_limited[jointId] ? readRange(model.jnt_range, jointId) : null;
      actuator.forceRange = torqueRange;
      replacement.needsImplicitIntegrator ||= servoIds.length === 0;
    }
    replacement.removedActuatorIds.push(...ids);
    replacement.addedActuators.push(actuator);
  }
  return replacement;
}

export function applyActuatorReplacement(spec: MjSpec, replacement: ActuatorReplacement): void {
  const { mjtBias, mjtDyn, mjtGain, mjtLimited, mjtTrn } = mujoco;
  const getLimited = (range: number[] | null) => range ? mjtLimited.mjLIMITED_TRUE : mjtLimited.mjLIMITED_FALSE;
  const [actuators, joints] = [listSpecElements(spec, "mjOBJ_ACTUATOR"), listSpecElements(spec, "mjOBJ_JOINT")];
  // A keyframe's controls and activations are those of the removed actuators.
  for (const element of listSpecElements(spec, "mjOBJ_KEY")) {
    const { ctrl, act } = mujoco.mjs_asKey(element)!;
    for (const vector of [ctrl, act]) vector.resize(0, 0);
  }
  for (const id of replacement.removedActuatorIds) mujoco.mjs_delete(spec, actuators[id]);
  for (const { name, jointId, jointName, controlRange, forceRange, ...values } of replacement.addedActuators) {
    mujoco.mjs_setName(joints[jointId], jointName);
    const actuator = mujoco.mjs_addActuator(spec, mujoco.mjs_getSpecDefault(spec)!)!;
    mujoco.mjs_setName(actuator.element, name);
    // Every setting is assigned, because the actuator inherits the model's defaults.
    Object.assign(actuator, {
      trntype: mjtTrn.mjTRN_JOINT,
      target: jointName,
      dyntype: mjtDyn.mjDYN_NONE,
      gaintype: mjtGain.mjGAIN_FIXED,
      biastype: values.bias[1] === 0 ? mjtBias.mjBIAS_NONE : mjtBias.mjBIAS_AFFINE,
      ctrllimited: getLimited(controlRange),
      forcelimited: getLimited(forceRange),
      actlimited: getLimited(null),
      inheritrange: 0,
      armature: values.armature,
    });
    actuator.gear.set([1, 0, 0, 0, 0, 0]);
    actuator.gainprm.set([values.gain, 0, 0]);
    actuator.biasprm.set(values.bias);
    actuator.ctrlrange.set(controlRange ?? [0, 0]);
    actuator.forcerange.set(forceRange ?? [0, 0]);
    actuator.damping.set(values.damping);
  }
  if (replacement.needsImplicitIntegrator) spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST.value;
}

function readRange(ranges: Float64Array, id: number): number[] {
  return [ranges[2 * id], ranges[2 * id + 1]];
}

function scaleRange(range: number[] | null, factor: number): number[] | null {
  return range && range.map((end) => end * factor).sort((a, b) => a - b);
}

/** A null range is unbounded. */
function intersectRanges(a: number[] | null, b: number[] | null): number[] | null {
  return a && b ? [Math.max(a[0], b[0]), Math.min(a[1], b[1])] : a ?? b;
}
