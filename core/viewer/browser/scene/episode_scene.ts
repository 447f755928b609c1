import type { GeomDescription, ScenarioDescription } from "../../report_data.ts";
import type { Recording } from "../../figure/recording.ts";
import { getThemeColor } from "../ui/dom.ts";
import { ArticulatedModel, hasJointInChain } from "./articulated_model.ts";
import type { GeometryMap } from "./geometries.ts";
import { createGoalMarkers, createTargetMarker } from "./goal_markers.ts";
import * as three from "./three.ts";

const MAX_PATH_POINTS = 1500;
/** The camera's bounds are computed from the poses that divide the episode into this many intervals. */
const BOUNDS_INTERVAL_COUNT = 12;

/** The three.js scene of one recording. */
export class EpisodeScene {
  readonly scene = new three.Scene();
  /** Points that enclose the goal, the obstacles and the robot's motion. The camera keeps them all in view. */
  readonly boundingPoints: three.Vector3[] = [];
  /** The bounds of the robot in frame 0, and the farthest that its root body moves from there [m]. */
  readonly initialRobotBounds = new three.Box3();
  readonly travelDistance: number = 0;
  readonly #model: ArticulatedModel;
  /** The id of the robot's first moving body, and its position in frame 0. */
  readonly #rootId: number;
  readonly #initialRootPosition: three.Vector3;
  readonly #targetMarker = createTargetMarker();
  /** The tool's path up to the current frame. */
  readonly #elapsedPath = new three.LineGeometry();
  /** The number of frames between two points of the tool's path. */
  readonly #pathStride: number;
  /** The material colors that change to red in the frame of a collision or a limit violation. */
  readonly #highlights: { color: three.Color; originalColor: three.Color }[];

  /** `pathColor` is the CSS color of the tool's path. */
  constructor(readonly recording: Recording, geometries: GeometryMap, pathColor: string) {
    const { scene, scenario, lastFrame } = recording;
    const model = this.#model = new ArticulatedModel(scene.bodies, geometries, createGeomMaterial);
    const obstacles = scenario.obstacles.map(createObstacleMesh);
    const goalMarkers = createGoalMarkers(scene, scenario, geometries);
    this.scene.add(model.frames[0], goalMarkers, this.#targetMarker, ...obstacles);
    model.addHingeMarkers();
    this.#highlights = this.#findViolationMeshes(obstacles).map(({ material }) => {
      const { color } = material as three.MeshStandardMaterial;
      return { color, originalColor: color.clone() };
    });

    this.#extendBounds(goalMarkers, ...obstacles);
    // The bounds include the moving bodies and the robot's base, but no other static body, such as a table or a wall.
    const boundedMeshes = model.meshes.filter((_, id) =>
      hasJointInChain(scene.bodies, id) ||
      id > 0 && scene.bodies.some(({ parent, joints }) => parent === id && joints.length > 0)
    ).flat();
    this.#rootId = scene.robot.base?.body ??
      Math.max(
        0,
        scene.bodies.findIndex(({ joints }) =>
          joints.some(({ qposAddress }) => qposAddress === scene.qposAddresses[0])
        ),
      );
    model.setQpos(recording.getQpos(0));
    this.scene.updateMatrixWorld();
    this.initialRobotBounds.setFromObject(model.frames[this.#rootId]);
    this.#initialRootPosition = this.#getRootPosition();
    for (let i = 0; i <= BOUNDS_INTERVAL_COUNT; i++) {
      model.setQpos(recording.getQpos(Math.round(lastFrame * i / BOUNDS_INTERVAL_COUNT)));
      this.#extendBounds(...boundedMeshes);
      this.travelDistance = Math.max(
        this.travelDistance,
        this.#getRootPosition().distanceTo(this.#initialRootPosition),
      );
    }
    this.#pathStride = Math.ceil(lastFrame / MAX_PATH_POINTS) || 1;
    if (scene.robot.tool && lastFrame > 0) this.#addToolPath(scene.robot.tool, pathColor);
  }

  setFrame(frame: number): void {
    this.#model.setQpos(this.recording.getQpos(frame));
    const target = this.recording.getTarget(frame);
    this.#targetMarker.visible = target !== undefined;
    if (target) this.#targetMarker.position.fromArray(target);
    this.#elapsedPath.instanceCount = Math.ceil(frame / this.#pathStride);
    for (const { color, originalColor } of this.#highlights) {
      color.set(this.recording.isTerminalFrame(frame) ? getThemeColor("collision") : originalColor);
    }
  }

  /**
   * Translates the scene so that the robot stays where it was in frame 0, which lets one camera follow several
   * recordings. `surroundings` moves with the robot in multiples of `gridSpacing`, so that its grid appears fixed.
   */
  centerOnRobot(surroundings: three.Object3D, gridSpacing: number): void {
    const { position } = this.scene;
    position.set(0, 0, 0);
    const displacement = this.#getRootPosition().sub(this.#initialRootPosition);
    position.sub(displacement);
    surroundings.position.copy(displacement).divideScalar(gridSpacing).round().multiplyScalar(gridSpacing).setZ(0);
  }

  /** Frees the GPU resources. three.js uploads a shared geometry again when another scene renders it. */
  dispose(): void {
    this.scene.traverse((object) => {
      const { geometry, material } = object as three.Mesh<three.BufferGeometry, three.Material>;
      for (const resource of [geometry, material, (object as three.DirectionalLight).shadow]) resource?.dispose();
    });
  }

  #getRootPosition(): three.Vector3 {
    return this.#model.frames[this.#rootId].getWorldPosition(new three.Vector3());
  }

  #addToolPath(tool: { body: number; offset: number[] }, color: string): void {
    const { lastFrame } = this.recording;
    const points = Array.from({ length: Math.ceil(lastFrame / this.#pathStride) + 1 }, (_, i) => {
      this.#model.setQpos(this.recording.getQpos(Math.min(lastFrame, i * this.#pathStride)));
      return this.#model.getWorldPoint(tool);
    });
    const fullPathMaterial = new three.LineBasicMaterial({ color, transparent: true, opacity: 0.45 });
    this.scene.add(
      new three.Line(new three.BufferGeometry().setFromPoints(points), fullPathMaterial),
      new three.Line2(this.#elapsedPath.setFromPoints(points), new three.LineMaterial({ color, linewidth: 2.5 })),
    );
    this.boundingPoints.push(...points);
  }

  /** Returns the meshes of the body and the obstacle that collided, or of the body whose joint exceeded a limit. */
  #findViolationMeshes(obstacles: three.Mesh[]): three.Mesh[] {
    const { receipt, scene } = this.recording;
    const { body, obstacle = -1, joint } = receipt?.details ?? {};
    const address = scene.qposAddresses[scene.robot.joints.findIndex(({ name }) => name === joint)];
    const bodyId = scene.bodies.findIndex(({ name, joints }, id) =>
      (name || `body ${id}`) === body || joints.some((bodyJoint) => bodyJoint.qposAddress === address)
    );
    return [this.#model.meshes[bodyId] ?? [], obstacles[obstacle] ?? []].flat();
  }

  /** Adds the corners of the bounding box of each mesh in `objects` to `boundingPoints`. */
  #extendBounds(...objects: three.Object3D[]): void {
    this.scene.updateMatrixWorld();
    for (const object of objects) {
      object.traverse((node) => {
        if (!(node instanceof three.Mesh)) return;
        if (!node.geometry.boundingBox) node.geometry.computeBoundingBox();
        const { min, max } = node.geometry.boundingBox;
        for (let corner = 0; corner < 8; corner++) {
          const [x, y, z] = [1, 2, 4].map((bit) => corner & bit ? max : min);
          this.boundingPoints.push(new three.Vector3(x.x, y.y, z.z).applyMatrix4(node.matrixWorld));
        }
      });
    }
  }
}

function createGeomMaterial({ rgba: [red, green, blue, opacity] }: GeomDescription): three.Material {
  const color = new three.Color().setRGB(red, green, blue, three.SRGBColorSpace);
  // MuJoCo's default gray means that the model sets no color, so the theme's color is used.
  if ([red, green, blue].every((value) => value === 0.5)) color.set(getThemeColor("default-geom"));
  return new three.MeshStandardMaterial({ color, opacity, transparent: opacity < 1, roughness: 0.55 });
}

function createObstacleMesh({ center, radius, visible }: ScenarioDescription["obstacles"][number]): three.Mesh {
  const color = getThemeColor("obstacle");
  const mesh = new three.Mesh(
    new three.SphereGeometry(radius, 32, 16),
    new three.MeshStandardMaterial({ color, opacity: visible ? 1 : 0.55, transparent: !visible, roughness: 0.7 }),
  );
  mesh.position.fromArray(center);
  mesh.castShadow = true;
  return mesh;
}
