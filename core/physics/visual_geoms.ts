// Visual geoms are those that collide with nothing. This file alone decides what depends on them.
import type { MjModel, MjSpec } from "mujoco-js";
import { mujoco } from "./mujoco.ts";
import { listSpecElements } from "./spec_elements.ts";

/** Returns whether an obstacle can touch the geom. The result does not depend on whether visual geoms are discarded. */
export function isObstacleTarget(model: MjModel, geomId: number): boolean {
  return canCollide(model, geomId) ||
    !hasSeparateCollisionGeoms(model, model.geom_bodyid[geomId], model.geom_group[geomId]);
}

/**
 * Compiles `spec` without its visual geoms, which is much faster if they are meshes. Returns undefined if their absence
 * could change anything: loading, inertia, fluid forces, a sensor, or contact with an obstacle.
 */
export function tryCompileWithoutVisualGeoms(spec: MjSpec): MjModel | undefined {
  // MuJoCo always discards them for a model that requests it, as a URDF file does by default.
  if (spec.compiler.discardvisual) return mujoco.mj_compile(spec);
  const { compiler: { inertiafromgeom, fusestatic }, option: { density, viscosity } } = spec;
  const infersInertia = inertiafromgeom === mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE;
  if (infersInertia || fusestatic || density > 0 || viscosity > 0) return;
  const visualGeoms = listSpecElements(spec, "mjOBJ_GEOM").flatMap((element) => {
    const { contype, conaffinity, group } = mujoco.mjs_asGeom(element)!;
    return contype || conaffinity ? [] : [{ body: mujoco.mjs_getParent(element)!, group }];
  });
  spec.compiler.discardvisual = true;
  let model: MjModel;
  try {
    model = mujoco.mj_compile(spec);
  } catch {
    // If the model is invalid, compiling it with its visual geoms reports the error.
    return;
  }
  const { mjSENS_RANGEFINDER, mjSENS_GEOMDIST, mjSENS_GEOMNORMAL, mjSENS_GEOMFROMTO } = mujoco.mjtSensor;
  const hasGeometrySensor = [mjSENS_RANGEFINDER, mjSENS_GEOMDIST, mjSENS_GEOMNORMAL, mjSENS_GEOMFROMTO]
    .some(({ value }) => model.sensor_type.includes(value));
  const isNeeded = visualGeoms.some(({ body, group }) => {
    const bodyId = mujoco.mjs_getId(body.element);
    const isMoving = model.body_dofnum[model.body_weldid[bodyId]] > 0;
    return hasGeometrySensor || (isMoving && !hasSeparateCollisionGeoms(model, bodyId, group));
  });
  if (!isNeeded) return model;
  model.delete();
}

/** Returns whether the body's link has collision geoms, all outside `visualGroup`, as in MuJoCo Menagerie's models. */
function hasSeparateCollisionGeoms(model: MjModel, bodyId: number, visualGroup: number): boolean {
  const { body_weldid: weldIds, geom_group: groups } = model;
  const collisionGroups = [...model.geom_bodyid as Int32Array].flatMap((geomBodyId, geomId) =>
    weldIds[geomBodyId] === weldIds[bodyId] && canCollide(model, geomId) ? [groups[geomId]] : []
  );
  return collisionGroups.length > 0 && !collisionGroups.includes(visualGroup);
}

function canCollide(model: MjModel, geomId: number): boolean {
  return model.geom_contype[geomId] !== 0 || model.geom_conaffinity[geomId] !== 0 ||
    model.pair_geom1.includes(geomId) || model.pair_geom2.includes(geomId);
}
