/// <reference lib="dom" />
import * as three from "./three.ts";

/** The rotation for one key press [rad]. */
const ROTATION_STEP = Math.PI / 18;
const ZOOM_FACTOR = 1.15;
/** The camera's distance stays between these multiples of the distance at which the whole episode is in view. */
const DISTANCE_RANGE = [1 / 8, 3];
/** The space that is reserved for labels on each side of a viewport [px]. */
const MARGIN = 34;

/** The camera that all viewports share, with mouse, touch and keyboard controls. */
export class OrbitCamera {
  readonly camera = new three.PerspectiveCamera(28);
  readonly #controls: three.OrbitControls;
  #boundingPoints: three.Vector3[] = [];
  #viewportSize: [number, number] = [1, 1];
  /** While this is true, `fitToPoints` keeps the camera's pose. */
  #isUserPositioned = false;
  /** True if the user has moved the camera since the last reset. `fitToPoints` then keeps its direction. */
  #isUserOriented = false;

  constructor(element: HTMLElement, onChange: () => void) {
    this.camera.up.set(0, 0, 1);
    const controls = this.#controls = new three.OrbitControls(this.camera, element);
    controls.addEventListener("change", onChange);
    // A click starts and ends a gesture without a change. A swipe that the browser turns into a scroll is cancelled.
    let restorePose: (() => void) | undefined;
    controls.addEventListener("start", () => restorePose = this.#savePose());
    controls.addEventListener("change", () => restorePose && this.#markUserPositioned());
    controls.addEventListener("end", () => restorePose = undefined);
    element.addEventListener("pointercancel", () => {
      const restore = restorePose;
      restorePose = undefined;
      restore?.();
    }, { capture: true });
    // A vertical swipe always scrolls the page. The wheel does too, until the element has the focus.
    element.style.touchAction = "pan-y";
    element.addEventListener("wheel", (event) => {
      if (document.activeElement !== element && !event.ctrlKey) event.stopImmediatePropagation();
    }, { capture: true, passive: true });
  }

  /** Positions the camera so that all `points` are in a viewport of this size. A planar scene is viewed from above. */
  fitToPoints(width: number, height: number, points: three.Vector3[] = this.#boundingPoints): void {
    const { camera } = this;
    const aspect = width / height;
    this.#viewportSize = [width, height];
    this.#boundingPoints = points;
    const bounds = new three.Box3().setFromPoints(points);
    const size = bounds.getSize(new three.Vector3());
    Object.assign(camera, { aspect, near: size.length() / 50, far: size.length() * 100 }).updateProjectionMatrix();
    if (this.#isUserPositioned || points.length === 0) return;
    camera.position.sub(this.#controls.target);
    if (!this.#isUserOriented) camera.position.fromArray(size.z < 0.2 * size.length() ? [0, -0.45, 1] : [0.1, -1, 0.5]);
    const center = bounds.getCenter(this.#controls.target);
    camera.position.add(center);
    camera.lookAt(center);
    const worldToCamera = camera.quaternion.clone().invert();
    const cameraPoints = points.map((point) => point.clone().sub(center).applyQuaternion(worldToCamera));
    const cameraCenter = new three.Box3().setFromPoints(cameraPoints).getCenter(new three.Vector3());
    const [slopeX, slopeY] = [width, height].map((length) =>
      Math.tan(camera.fov * Math.PI / 360) * (length - 2 * MARGIN) / height
    );
    const distance = cameraPoints.map((point) => point.sub(cameraCenter))
      .reduce((max, { x, y, z }) => Math.max(max, z + Math.max(Math.abs(x) / slopeX, Math.abs(y) / slopeY)), 0);
    center.add(cameraCenter.applyQuaternion(camera.quaternion));
    camera.position.set(0, 0, distance).applyQuaternion(camera.quaternion).add(center);
    const [minDistance, maxDistance] = DISTANCE_RANGE.map((factor) => factor * distance);
    Object.assign(this.#controls, { minDistance, maxDistance, maxTargetRadius: size.length() / 2 }).cursor.copy(center);
    this.#controls.update();
  }

  /** Makes the next `fitToPoints` frame its points again, from the current direction. */
  resumeFraming(): void {
    this.#isUserPositioned = false;
  }

  resetPose(): void {
    this.#isUserPositioned = this.#isUserOriented = false;
    this.fitToPoints(...this.#viewportSize);
  }

  /** Returns false if `key` is not a camera shortcut. */
  handleKey({ key }: KeyboardEvent): boolean {
    const controls = this.#controls;
    const moveCamera = {
      "a": () => controls.rotateLeft(ROTATION_STEP),
      "d": () => controls.rotateLeft(-ROTATION_STEP),
      "w": () => controls.rotateUp(ROTATION_STEP),
      "s": () => controls.rotateUp(-ROTATION_STEP),
      "+": () => controls.dollyIn(1 / ZOOM_FACTOR),
      "-": () => controls.dollyIn(ZOOM_FACTOR),
      "r": () => this.resetPose(),
    }[key.toLowerCase().replace("=", "+")];
    if (moveCamera) this.#markUserPositioned();
    moveCamera?.();
    return moveCamera !== undefined;
  }

  dispose(): void {
    this.#controls.dispose();
  }

  #markUserPositioned(): void {
    this.#isUserPositioned = this.#isUserOriented = true;
  }

  /** Returns a function that restores the current pose. */
  #savePose(): () => void {
    const flags = [this.#isUserPositioned, this.#isUserOriented];
    this.#controls.saveState();
    return () => {
      this.#controls.reset();
      [this.#isUserPositioned, this.#isUserOriented] = flags;
    };
  }
}
