import type { SceneDescription } from "../../report_data.ts";
import type { Recording } from "../../figure/recording.ts";
import { type Child, createElement, getThemeColor, setChildren } from "../ui/dom.ts";
import { createOutcomeTag, createSideBadge, formatTermination, getOutcomeStyle, SIDES } from "../ui/format.ts";
import { EpisodeScene } from "./episode_scene.ts";
import { type GeometryMap, loadGeometries } from "./geometries.ts";
import { computeGridSpacing, createLightsAndFloor } from "./lights_and_floor.ts";
import { OrbitCamera } from "./orbit_camera.ts";
import * as three from "./three.ts";

/** The camera follows a robot that travels more than this multiple of its size, at which it would look too small. */
const MAX_UNFOLLOWED_TRAVEL = 5;

interface EpisodeView {
  episodeScene: EpisodeScene;
  setTime(time: number): void;
}

interface FrameRenderer {
  /** The returned canvas holds the image until the next call. */
  renderFrame(side: number, time: number): HTMLCanvasElement;
  dispose(): void;
}

/**
 * One for each side, and then one for video. They are reused because browsers limit the number of WebGL contexts. Null
 * means no WebGL support.
 */
const renderers: (three.WebGLRenderer | null)[] = [];

function getRenderer(side: number): three.WebGLRenderer | null {
  if (side in renderers) return renderers[side];
  const canvas = createElement("canvas", "");
  const context = canvas.getContext("webgl2", { alpha: true, antialias: true });
  const renderer = context && new three.WebGLRenderer({ canvas, context, alpha: true });
  if (renderer) renderer.shadowMap.enabled = true;
  return renderers[side] = renderer;
}

/** The 3D viewports of the selected recordings, side by side. */
export class Viewports {
  readonly element = createElement("div", {
    className: "viewports",
    tabIndex: 0,
    role: "group",
    ariaLabel: "3D replay",
  });
  readonly orbitCamera = new OrbitCamera(this.element, () => this.#requestRender());
  /** Await this before calling `setRecordings`. */
  readonly geometriesLoaded: Promise<unknown>;
  readonly #resizeObserver = new ResizeObserver(() => this.#updateLayout());
  #geometries: GeometryMap = new Map();
  #viewports: (EpisodeView & { element: HTMLElement })[] = [];
  /** The views of the last render, if they have been replaced since. Disposing of them earlier would recompile shaders. */
  #replacedViews: EpisodeView[] = [];
  #animationFrameId: number | undefined;

  constructor(readonly scene: SceneDescription) {
    this.geometriesLoaded = loadGeometries(scene.bodies).then((geometries) => this.#geometries = geometries);
    this.element.ondblclick = () => this.orbitCamera.resetPose();
    this.#resizeObserver.observe(this.element);
  }

  /** `notEmbeddedMessages[i]` is displayed over recording i if the page does not embed its motion. */
  setRecordings(recordings: Recording[], notEmbeddedMessages: Child[]): void {
    const previousScenario = this.#viewports[0]?.episodeScene.recording.scenario;
    if (previousScenario?.name !== recordings[0].scenario.name) this.orbitCamera.resumeFraming();
    if (this.#replacedViews.length === 0) this.#replacedViews = this.#viewports;
    else disposeViews(this.#viewports);
    const { views, points, gridSpacing } = this.#createViews(recordings);
    this.#viewports = views.map((view, side) => ({
      ...view,
      element: createViewportElement(recordings[side], side, gridSpacing, notEmbeddedMessages[side]),
    }));
    setChildren(this.element, this.#viewports.map(({ element }) => element));
    this.#updateLayout(points);
  }

  setTime(time: number): void {
    for (const { episodeScene: { recording }, element, setTime } of this.#viewports) {
      setTime(time);
      element.classList.toggle("terminated", recording.findFrame(time) === recording.lastFrame);
    }
    this.#requestRender();
  }

  /**
   * Returns a renderer of the current recordings, as the camera sees them now in an image of this size. Later changes
   * to the viewports do not affect it. Only one may exist at a time.
   *
   * @throws Error if the browser has no WebGL.
   */
  createFrameRenderer(width: number, height: number): FrameRenderer {
    const renderer = getRenderer(SIDES.length);
    if (!renderer) throw new Error("this browser has no WebGL");
    renderer.setDrawingBufferSize(width, height, 1);
    this.orbitCamera.fitToPoints(width, height);
    const camera = this.orbitCamera.camera.clone();
    this.#updateLayout();
    const { views } = this.#createViews(this.#viewports.map(({ episodeScene }) => episodeScene.recording));
    return {
      renderFrame(side, time) {
        views[side].setTime(time);
        renderer.render(views[side].episodeScene.scene, camera);
        return renderer.domElement;
      },
      dispose: () => disposeViews(views),
    };
  }

  dispose(): void {
    disposeViews([...this.#viewports.splice(0), ...this.#replacedViews.splice(0)]);
    this.#resizeObserver.disconnect();
    this.orbitCamera.dispose();
  }

  /** `points` are those that the camera keeps in view. */
  #createViews(recordings: Recording[]): { views: EpisodeView[]; points: three.Vector3[]; gridSpacing: number } {
    const episodeScenes = recordings.map((recording, side) =>
      new EpisodeScene(recording, this.#geometries, getThemeColor(SIDES[side]))
    );
    const followedPoints = findFollowedPoints(episodeScenes);
    const points = followedPoints ?? episodeScenes.flatMap(({ boundingPoints }) => boundingPoints);
    if (points.length === 0) points.push(new three.Vector3(-1, -1, 0), new three.Vector3(1, 1, 1));
    const bounds = new three.Box3().setFromPoints(points);
    const floorHeight = this.scene.bodies[0].geoms.find(({ kind }) => kind === "plane")?.position[2] ?? bounds.min.z;
    const gridSpacing = computeGridSpacing(bounds);
    const views = episodeScenes.map((episodeScene): EpisodeView => {
      const surroundings = new three.Group().add(...createLightsAndFloor(bounds, floorHeight));
      episodeScene.scene.add(surroundings);
      const setTime = (time: number): void => {
        episodeScene.setFrame(episodeScene.recording.findFrame(time));
        if (followedPoints) episodeScene.centerOnRobot(surroundings, gridSpacing);
      };
      return { episodeScene, setTime };
    });
    return { views, points, gridSpacing };
  }

  #updateLayout(boundingPoints?: three.Vector3[]): void {
    const { clientWidth: width = 0, clientHeight: height = 0 } = this.#viewports[0]?.element ?? {};
    if (width * height === 0) return;
    for (const side of this.#viewports.keys()) {
      renderers[side]?.setDrawingBufferSize(width, height, Math.min(2, devicePixelRatio));
    }
    this.orbitCamera.fitToPoints(width, height, boundingPoints);
    this.#requestRender();
  }

  #requestRender(): void {
    this.#animationFrameId ??= requestAnimationFrame(() => {
      this.#animationFrameId = undefined;
      const { camera } = this.orbitCamera;
      this.#viewports.forEach(({ episodeScene }, side) => renderers[side]?.render(episodeScene.scene, camera));
      disposeViews(this.#replacedViews.splice(0));
    });
  }
}

function disposeViews(views: EpisodeView[]): void {
  for (const { episodeScene } of views) episodeScene.dispose();
}

/** Returns the corners of the region around the robot that stays in view, or undefined if the camera does not follow it. */
function findFollowedPoints(episodeScenes: EpisodeScene[]): three.Vector3[] | undefined {
  const bounds = episodeScenes[0].initialRobotBounds.clone();
  const size = bounds.getSize(new three.Vector3()).length();
  if (size === 0 || episodeScenes.every(({ travelDistance }) => travelDistance <= MAX_UNFOLLOWED_TRAVEL * size)) return;
  const { min, max } = bounds.expandByScalar(size / 2);
  return [min, max].flatMap(({ x }) =>
    [min, max].flatMap(({ y }) => [min, max].map(({ z }) => new three.Vector3(x, y, z)))
  );
}

function createViewportElement(
  { label, receipt, detail }: Recording,
  side: number,
  gridSpacing: number,
  notEmbeddedMessage: Child,
): HTMLElement {
  const canvas = getRenderer(side)?.domElement;
  const traceError = detail?.columns.length === 0 && detail.errors[0];
  const message = (receipt ? notEmbeddedMessage ?? traceError : "Not attempted.") ||
    !canvas && "This browser has no WebGL, which the 3D view needs.";
  return createElement(
    "div",
    { className: "viewport", style: receipt && getOutcomeStyle(receipt.outcome) },
    canvas,
    createElement("div", "title", createSideBadge(side), createElement("b", "", label)),
    createElement("small", "grid-scale", `recording · grid ${Number((100 * gridSpacing).toPrecision(1))} cm`),
    receipt && createElement("div", "termination", [
      createOutcomeTag(receipt.outcome, formatTermination(receipt)),
      createElement("span", "", receipt.reason),
    ]),
    message && createElement("div", "message", message),
  );
}
