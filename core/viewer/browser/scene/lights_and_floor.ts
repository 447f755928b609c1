import { getThemeColor } from "../ui/dom.ts";
import * as three from "./three.ts";

/** The number of grid lines on each side of the center. */
const GRID_HALF_LINE_COUNT = 14;

/** Returns 1, 2 or 5 times a power of ten, near one tenth of the diagonal of `bounds` [m]. */
export function computeGridSpacing(bounds: three.Box3): number {
  const targetSpacing = bounds.getSize(new three.Vector3()).length() / 12;
  const decade = 10 ** Math.floor(Math.log10(targetSpacing));
  return decade * [1, 2, 5, 10].find((factor) => decade * factor >= targetSpacing * 0.8)!;
}

/** Creates lights for the objects in `bounds`, and a transparent floor that shows only a grid and shadows. */
export function createLightsAndFloor(bounds: three.Box3, floorHeight: number): three.Object3D[] {
  const { center, radius } = bounds.getBoundingSphere(new three.Sphere());
  const ambientLight = new three.HemisphereLight(0xffffff, 0x9aa0ad, 1.7);
  ambientLight.position.set(0, 0, 1);
  const fillLight = new three.DirectionalLight(0xffffff, 0.9);
  fillLight.position.set(1, -0.5, 0.2);
  const keyLight = new three.DirectionalLight(0xffffff, 1.9);
  keyLight.position.set(-0.3, -1.2, 2.6).multiplyScalar(radius).add(center);
  keyLight.target.position.copy(center);
  keyLight.castShadow = true;
  const halfWidth = 1.3 * radius;
  const frustum = { left: -halfWidth, right: halfWidth, top: halfWidth, bottom: -halfWidth, near: 0, far: 6 * radius };
  Object.assign(keyLight.shadow.camera, frustum);
  Object.assign(keyLight.shadow, { radius: 3, normalBias: radius / 150, mapSize: new three.Vector2(1024, 1024) });

  const spacing = computeGridSpacing(bounds);
  const floor = new three.Mesh(
    new three.PlaneGeometry(8 * radius, 8 * radius),
    new three.ShadowMaterial({ opacity: 0.16, depthWrite: false }),
  );
  floor.receiveShadow = true;
  floor.position.set(
    spacing * Math.round(center.x / spacing),
    spacing * Math.round(center.y / spacing),
    floorHeight - radius / 2000,
  );
  return [ambientLight, keyLight, keyLight.target, fillLight, floor.add(createGrid(spacing))];
}

/** The grid's opacity decreases linearly with the distance from its center. */
function createGrid(spacing: number): three.LineSegments {
  const rgb = new three.Color(getThemeColor("muted-text")).toArray();
  const [positions, colors]: number[][] = [[], []];
  for (let line = -GRID_HALF_LINE_COUNT; line <= GRID_HALF_LINE_COUNT; line++) {
    for (let segment = -GRID_HALF_LINE_COUNT; segment < GRID_HALF_LINE_COUNT; segment++) {
      for (const [x, y] of [[line, segment], [line, segment + 1], [segment, line], [segment + 1, line]]) {
        positions.push(x * spacing, y * spacing, 0);
        colors.push(...rgb, 0.3 * Math.max(0, 1 - Math.hypot(x, y) / GRID_HALF_LINE_COUNT));
      }
    }
  }
  const geometry = new three.BufferGeometry()
    .setAttribute("position", new three.Float32BufferAttribute(positions, 3))
    .setAttribute("color", new three.Float32BufferAttribute(colors, 4));
  const material = new three.LineBasicMaterial({ vertexColors: true, transparent: true, depthWrite: false });
  return new three.LineSegments(geometry, material);
}
