import type { MjData, MjModel } from "mujoco-js";
import type { Scenario } from "../schema/scene_schema.ts";
import { listGainParameters } from "./actuator_gain.ts";
import { mujoco } from "./mujoco.ts";
import { getElementNames } from "./names.ts";
import { drivesJoint } from "./robot_structure.ts";

/** One factor for all bodies or joints, or factors by name. */
type Factors = number | Record<string, number> | undefined;

/** Returns a copy of `nominal` with its masses, damping, friction and gains multiplied by `scale`. Overwrites `data`. */
export function scaleModel(nominal: MjModel, data: MjData, scale: NonNullable<Scenario["scale"]>): MjModel {
  const model = new mujoco.MjModel(nominal);
  const bodyNames = getElementNames(model, "body");
  const jointNames = getElementNames(model, "joint");
  const getGeomFriction = (geomId: number): number => getFactor(scale.friction, bodyNames[model.geom_bodyid[geomId]]);

  bodyNames.forEach((name, bodyId) => {
    const factor = getFactor(scale.mass, name);
    model.body_mass[bodyId] *= factor;
    for (let axis = 0; axis < 3; axis++) model.body_inertia[3 * bodyId + axis] *= factor;
  });
  for (let dofId = 0; dofId < model.nv; dofId++) {
    const factor = getFactor(scale.damping, jointNames[model.dof_jntid[dofId]]);
    scaleDamping(model.dof_damping, model.dof_dampingpoly, dofId, factor);
    model.dof_frictionloss[dofId] *= getFactor(scale.friction, bodyNames[model.dof_bodyid[dofId]]);
  }
  // A tendon is not a joint, so only a factor for the whole model applies to it.
  const modelDamping = typeof scale.damping === "number" ? scale.damping : 1;
  for (let tendonId = 0; tendonId < model.ntendon; tendonId++) {
    scaleDamping(model.tendon_damping, model.tendon_dampingpoly, tendonId, modelDamping);
  }
  getElementNames(model, "actuator").forEach((name, id) => {
    const factor = drivesJoint(model, id)
      ? getFactor(scale.damping, jointNames[model.actuator_trnid[2 * id]])
      : modelDamping;
    scaleDamping(model.actuator_damping, model.actuator_dampingpoly, id, factor);
    for (const [parameters, index] of listGainParameters(model, id) ?? []) {
      parameters[index] *= getFactor(scale.gain, name);
    }
  });
  for (let geomId = 0; geomId < model.ngeom; geomId++) model.geom_friction[3 * geomId] *= getGeomFriction(geomId);
  for (let pairId = 0; pairId < model.npair; pairId++) {
    const factor = Math.max(getGeomFriction(model.pair_geom1[pairId]), getGeomFriction(model.pair_geom2[pairId]));
    for (const tangent of [0, 1]) model.pair_friction[5 * pairId + tangent] *= factor;
  }
  mujoco.mj_setConst(model, data);
  return model;
}

/** Scales the linear coefficient of the element `id`, and the coefficients of its higher-order terms. */
function scaleDamping(linear: Float64Array, polynomial: Float64Array, id: number, factor: number): void {
  const termCount = polynomial.length / linear.length;
  linear[id] *= factor;
  for (let term = 0; term < termCount; term++) polynomial[termCount * id + term] *= factor;
}

function getFactor(factors: Factors, name: string): number {
  if (typeof factors === "number") return factors;
  return factors && Object.hasOwn(factors, name) ? factors[name] : 1;
}
