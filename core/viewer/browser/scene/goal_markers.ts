import type { ScenarioDescription, SceneDescription } from "../../report_data.ts";
import { getThemeColor } from "../ui/dom.ts";
import { ArticulatedModel, hasJointInChain } from "./articulated_model.ts";
import type { GeometryMap } from "./geometries.ts";
import { toVector } from "./kinematic_tree.ts";
import * as three from "./three.ts";

/**
 * Shows the goal and its tolerance to scale. A point is a sphere and a region is a box. Joint angles are three
 * translucent copies of the arm: at the goal, and at its lower and upper bounds.
 */
export function createGoalMarkers(
  scene: SceneDescription,
  { goal, start }: ScenarioDescription,
  geometries: GeometryMap,
): three.Group {
  const markers = new three.Group();
  const color = getThemeColor("success");
  const createMaterial = (opacity: number): three.Material =>
    new three.MeshBasicMaterial({ color, opacity, transparent: true, depthWrite: false });
  const { point, region, joints, tolerance = 0 } = goal;
  if (point) {
    const sphere = new three.Mesh(new three.SphereGeometry(tolerance, 32, 16), createMaterial(0.45));
    // The sphere must stay visible when the arm covers it.
    sphere.material.depthTest = false;
    const lineToFloor = new three.Line(
      new three.BufferGeometry().setFromPoints([toVector([0, 0, 0]), toVector([0, 0, -point[2]])]),
      new three.LineBasicMaterial({ color }),
    );
    markers.add(sphere, lineToFloor).position.fromArray(point);
  } else if (region) {
    const box = new three.BoxGeometry(...region.halfSize.map((halfSize) => 2 * halfSize));
    const edges = new three.LineSegments(new three.EdgesGeometry(box), new three.LineBasicMaterial({ color }));
    markers.add(new three.Mesh(box, createMaterial(0.14)), edges).position.fromArray(region.center);
  } else if (joints) {
    const isArmBody = (id: number): boolean => hasJointInChain(scene.bodies, id, ["hinge", "slide"]);
    for (const offset of [-tolerance, 0, tolerance]) {
      const material = createMaterial(offset === 0 ? 0.2 : 0.12);
      const arm = new ArticulatedModel(scene.bodies, geometries, (_, id) => isArmBody(id) ? material : undefined);
      const qpos = [...start.qpos];
      scene.qposAddresses.forEach((address, i) => qpos[address] = joints[i] + offset);
      arm.setQpos(qpos);
      markers.add(arm.frames[0]);
    }
  }
  return markers;
}

/** Creates a point with a fixed size in pixels, for a custom task's moving target. */
export function createTargetMarker(): three.Points {
  const color = getThemeColor("success");
  return new three.Points(
    new three.BufferGeometry().setFromPoints([toVector([0, 0, 0])]),
    new three.PointsMaterial({ color, size: 9, sizeAttenuation: false, depthTest: false, transparent: true }),
  );
}
