// The data that a command passes to the browser code. Lengths are in metres, angles are in radians, and quaternions
// are ordered w, x, y, z.
import type { Robot } from "../../sandbox/sdk/contract.ts";
import type { Scoring } from "../schema/metrics.ts";
import type { Receipt } from "../schema/receipt.ts";

export type PropertyList = [name: string, value: string][];

/** Runs that were made under the same conditions. Controllers are compared only within one group. */
export interface RunGroup {
  scene: SceneDescription;
  scenarios: ScenarioDescription[];
  /** True if the scenarios were sampled at random, and false if a scene or suite lists them. */
  isSampled: boolean;
  isGraded: boolean;
  /** The value of `--repeats`. `scenarios` has one element for each repeat. */
  repeatCount?: number;
  /** The keys of `--sweep` that have several values. It is absent if there is none. */
  sweep?: SweepAxisDescription[];
  /** Present in a student's page: the text of that student's feedback file. */
  feedback?: string;
  conditions: PropertyList;
  runs: RunDescription[];
  controllers: ControllerResults[];
  /** Absent from a student's feedback page. */
  access?: AccessDescription[];
}

export interface SweepAxisDescription {
  key: string;
  /** The values as they appear on the command line. */
  values: string[];
}

/** The access record of one plugin in one run. Its text is untrusted. */
export interface AccessDescription {
  label: string;
  status: "denied access" | "no denied access" | "not observed" | "damaged record";
  accesses: { verdict: string; operation: string; target: string; count: number; scenarios: string[] }[];
  properties: PropertyList;
  instructions: { source: string; text: string; truncated: boolean }[];
}

export interface RunDescription {
  /** The run directory's path, as written on the command line. */
  name: string;
  isComplete: boolean;
  /** The confinement layers that were active. */
  layers: string[];
  /** The kernel confinement back end, or null if there was none. */
  kernel: string | null;
  /** What the run does not show about its language model or external agent. */
  warnings?: string[];
  properties: PropertyList;
}

/** The results of one plugin with one set of parameters, merged over the shards of a run. */
export interface ControllerResults {
  plugin: string;
  /** The display name, which is unique within the group. */
  label: string;
  properties: PropertyList;
  /** Indexed by scenario. An element is null if that scenario was not attempted. */
  attempts: (Attempt | null)[];
  /** The weighted score in a graded run. It is null until every scenario is scored. */
  score?: number | null;
  /** In a graded run: the checks and criteria that lost points, other than by a failed episode. */
  deductions?: string[];
  /** For a variant: the name of the plugin that was varied, and the value of each key. */
  variant?: { plugin: string; overrides: Record<string, string> };
  /** Replaces the group's `scenarios` for a variant of a sweep that changes them. */
  scenarios?: ScenarioDescription[];
}

export interface Attempt {
  receipt: Receipt;
  /** An index into the group's `runs`. */
  runIndex: number;
  /** The index of the chunk that holds the attempt's `EpisodeDetail`, if the page embeds it. */
  chunkIndex?: number;
}

/** The value of an episode's chunk. The chunk has one array for each scalar of a trace row, ordered as `columns`. */
export interface EpisodeDetail {
  columns: { name: string; size?: number }[];
  log?: string;
  transcript?: TranscriptItem[];
  /** One message for each file of the episode that is missing or damaged. */
  errors: string[];
}

/** One displayed item of a language model's transcript. */
export interface TranscriptItem {
  /** Also the item's CSS class. A `collapsed` item shows only its title until it is expanded. */
  kind: "collapsed" | "message" | "reply" | "admitted" | "rejected";
  /** The number of control steps before this item. */
  step: number;
  title: string;
  text: string;
}

export interface ScenarioDescription {
  name: string;
  /** `qpos` covers the whole model, and `velocity` only the robot's joints. */
  start: { qpos: number[]; velocity: number[] };
  goal: GoalDescription;
  /** The observation delay [s]. */
  delay: number;
  obstacles: { center: number[]; radius: number; visible?: boolean }[];
  /** The scenario's noise, bias, delay, scale and push, as text. */
  disturbances: PropertyList;
}

/** The fields of a goal that the viewer can render. */
export interface GoalDescription {
  joints?: number[];
  point?: number[];
  region?: { center: number[]; halfSize: number[] };
  /** What follows the path of a `track` task. */
  space?: string;
  tolerance?: number;
  speedTolerance?: number;
  dwell?: number;
}

export interface SceneDescription {
  name: string;
  description: string;
  robot: Robot;
  /** The address in `qpos` of each of the robot's joints. */
  qposAddresses: number[];
  positionLimits?: number[][];
  /** The unit of the task's error. */
  unit: string;
  scoring: Scoring;
  /** Indexed by body id, so the world is first and each parent precedes its children. */
  bodies: BodyDescription[];
}

export interface BodyDescription {
  name: string;
  parent: number;
  /** The pose relative to the parent body. */
  position: number[];
  orientation: number[];
  joints: JointDescription[];
  geoms: GeomDescription[];
}

export interface JointDescription {
  kind: "free" | "ball" | "slide" | "hinge";
  /** The address of the joint's first coordinate in `qpos`. */
  qposAddress: number;
  /** The coordinate at which the body has its reference pose: MuJoCo's `qpos0`. */
  referencePosition: number;
  anchor: number[];
  axis: number[];
}

export interface GeomDescription {
  kind: "plane" | "sphere" | "capsule" | "ellipsoid" | "cylinder" | "box" | "mesh";
  /** The half sizes, as in MuJoCo's `geom_size`. */
  size: number[];
  position: number[];
  orientation: number[];
  rgba: number[];
  /** The index of a mesh's chunk, whose arrays are the vertices' x, y and z, and the triangles' vertex indices. */
  chunkIndex?: number;
}
