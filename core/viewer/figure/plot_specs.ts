// Describes the plots of a set of recordings as data, independently of the plotting library.
import type { Recording } from "./recording.ts";

export interface SeriesSpec {
  /** The index of the recording. */
  side: number;
  /** `true` is the simulated state and `measured` is the observation. The other two are constant during a step. */
  kind: "true" | "measured" | "applied" | "requested";
  /** Indexed by frame. */
  values: (number | null)[];
}

export interface PlotSpec {
  title: string;
  unit: string;
  series: SeriesSpec[];
  /** The interval of values that the task accepts. */
  goalBand?: [number, number];
  limits?: number[] | null;
  /** Values that the y axis includes unless the plot is zoomed. */
  includedValues?: number[];
  /** The y axis does not extend to data outside this interval. */
  maxRange?: [number, number];
}

/** Values are clamped to this magnitude, because uPlot cannot compute ticks for much larger ones. */
const MAX_MAGNITUDE = 1e9;
/** Each plot is a canvas, so a scene with hundreds of sensor values would make the page unresponsive. */
const MAX_SENSOR_PLOTS = 48;

export function buildPlotSpecs(recordings: Recording[]): Record<"task" | "joints" | "sensors" | "signals", PlotSpec[]> {
  return {
    task: buildTaskPlots(recordings),
    joints: [...buildBasePlots(recordings), ...buildJointPlots(recordings)],
    sensors: buildColumnPlots(recordings, /^observed\.(sensors|ballJoints)\b/).slice(0, MAX_SENSOR_PLOTS),
    signals: buildColumnPlots(recordings, /^(signal|observed\.task)\b/),
  };
}

export function getSeriesStyle(
  { side, kind }: Pick<SeriesSpec, "side" | "kind">,
): { lineWidth: number; opacity: number; dash?: number[]; isStepped: boolean } {
  return {
    // Controller A's line is wider, so that it stays visible where B's line overlaps it.
    lineWidth: kind === "true" || kind === "applied" ? 2 - 0.7 * side : 1,
    opacity: kind === "measured" ? 0.35 : kind === "requested" ? 0.6 : 1,
    dash: kind === "requested" ? [3, 3] : undefined,
    isStepped: kind === "applied" || kind === "requested",
  };
}

/** `dataMin` and `dataMax` are the extremes of the visible values, or null if there is none. */
export function computeYRange(
  { includedValues = [], maxRange, unit }: PlotSpec,
  isZoomed: boolean,
  dataMin: number | null,
  dataMax: number | null,
): [number, number] {
  const extremes = [dataMin, dataMax].filter((value) => value !== null)
    .map((value) => maxRange ? Math.max(maxRange[0], Math.min(maxRange[1], value)) : value);
  const values = [...extremes, ...isZoomed ? [] : includedValues];
  const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 1];
  // The minimum margin hides the rounding errors of a joint at rest. A signal has no unit, and may have any scale.
  const minMargin = unit !== "" || high === low ? 0.002 : 1e-7;
  const margin = Math.max(0.07 * (high - low), 2e-3 * Math.abs(high), minMargin);
  return [low - margin, high + margin];
}

function buildTaskPlots(recordings: Recording[]): PlotSpec[] {
  const { scene: { unit }, scenario: { goal: { tolerance, dwell } } } = recordings[0];
  const scale = unit === "m" ? 1000 : 1;
  return [{
    title: "Distance to the goal",
    unit: unit === "m" ? "mm" : unit,
    series: buildSeries(recordings, "true", "error", 0, null, scale),
    goalBand: tolerance === undefined ? undefined : [0, scale * tolerance],
    includedValues: [0],
  }, {
    title: "Dwell",
    unit: "s",
    series: buildSeries(recordings, "true", "held", 0, 0),
    goalBand: dwell === undefined ? undefined : [dwell, MAX_MAGNITUDE],
    includedValues: [0, 1.1 * (dwell ?? 0)],
  }];
}

/** Returns a plot for each component of the state of a floating base. */
function buildBasePlots(recordings: Recording[]): PlotSpec[] {
  const { scene: { robot, bodies }, scenario: { start } } = recordings[0];
  if (!robot.base) return [];
  const { body } = robot.base;
  const { qposAddress } = bodies[body].joints[0];
  // Each free or ball joint has one more position than it has velocities.
  const dofAddress = qposAddress - bodies.slice(0, body).flatMap(({ joints }) => joints)
    .filter(({ kind }) => kind === "free" || kind === "ball").length;
  return ([
    ["position", "position", "m", "xyz", "qpos", qposAddress],
    ["orientation", "orientation", "", "wxyz", "qpos", qposAddress + 3],
    ["velocity", "velocity", "m/s", "xyz", "qvel", dofAddress],
    ["angularVelocity", "angular velocity", "rad/s", "xyz", "qvel", dofAddress + 3],
  ] as const).flatMap(([key, label, unit, axes, column, address]) =>
    [...axes].map((axis, i): PlotSpec => ({
      title: `base ${axis} ${label}`,
      unit,
      series: [
        ...buildSeries(recordings, "measured", `observed.base.${key}`, i),
        ...buildSeries(recordings, "true", column, address + i, column === "qpos" ? start.qpos[address + i] : null),
      ],
      includedValues: key === "orientation" ? [-1, 1] : undefined,
    }))
  );
}

/** Returns each joint's position, velocity and action plots, and then the plots of the remaining actuators. */
function buildJointPlots(recordings: Recording[]): PlotSpec[] {
  const { scene, scenario: { goal, start } } = recordings[0];
  const { robot } = scene;
  const actionPlots = robot.actuators.map(({ name, kind, range, gear, joint }, i): PlotSpec => {
    const isHinge = robot.joints[joint ?? -1]?.kind === "hinge";
    const units = { torque: isHinge ? "N·m" : "N", position: isHinge ? "rad" : "m", other: "" };
    return {
      title: `${name} action`,
      unit: gear === 1 && joint !== null ? units[kind] : "",
      series: (["requested", "applied"] as const).flatMap((column) => buildSeries(recordings, column, column, i)),
      limits: range,
      maxRange: range ? [2 * range[0] - range[1], 2 * range[1] - range[0]] : undefined,
    };
  });
  const actionPlotByJoint = robot.joints.map((_, i) =>
    actionPlots[robot.actuators.findIndex(({ joint }) => joint === i)]
  );
  const jointPlots = robot.joints.flatMap(({ name, kind, range }, i): PlotSpec[] => {
    const buildStateSeries = (column: string, initialValue: number): SeriesSpec[] => [
      ...buildSeries(recordings, "measured", `observed.${column}`, i),
      ...buildSeries(recordings, "true", column, i, initialValue),
    ];
    const unit = kind === "hinge" ? "rad" : "m";
    const goalBand = createInterval(goal.joints?.[i], goal.tolerance);
    const speedLimits = createInterval(0, robot.speedLimits?.[i]);
    return [{
      title: `${name} ${kind === "hinge" ? "angle" : "position"}`,
      unit,
      series: buildStateSeries("position", start.qpos[scene.qposAddresses[i]]),
      goalBand,
      limits: scene.positionLimits?.[i] ?? range,
      includedValues: goalBand,
    }, {
      title: `${name} speed`,
      unit: `${unit}/s`,
      series: buildStateSeries("velocity", start.velocity[i]),
      goalBand: createInterval(0, goal.speedTolerance),
      limits: speedLimits,
      includedValues: speedLimits,
    }, ...actionPlotByJoint[i] ? [actionPlotByJoint[i]] : []];
  });
  return [...jointPlots, ...actionPlots.filter((plot) => !actionPlotByJoint.includes(plot))];
}

/** Returns a plot for each component of each trace column whose name matches `pattern`. */
function buildColumnPlots(recordings: Recording[], pattern: RegExp): PlotSpec[] {
  const columns = recordings.flatMap(({ detail }) => detail?.columns ?? [])
    .filter(({ name }) => pattern.test(name));
  return [...new Map(columns.map(({ name, size = 1 }) => [name, size]))].flatMap(([name, size]) =>
    Array.from({ length: size }, (_, i): PlotSpec => ({
      title: name.replace(/^signal\.|^observed\./, "") + (size > 1 ? ` ${i}` : ""),
      unit: "",
      series: buildSeries(recordings, "applied", name, i),
    }))
  );
}

/**
 * Returns a series of one component of a trace column, for each recording that has it. Pass `initialValue`, the value
 * in frame 0, for a column that is recorded after each step. Omit it for one that is recorded before each step.
 */
function buildSeries(
  recordings: Recording[],
  kind: SeriesSpec["kind"],
  column: string,
  component: number,
  initialValue?: number | null,
  scale: number = 1,
): SeriesSpec[] {
  return recordings.flatMap((recording, side) => {
    const rawValues = recording.getColumn(column)[component];
    if (!rawValues?.length) return [];
    const values = Array.from(
      rawValues,
      (value) => Number.isNaN(value) ? null : Math.max(-MAX_MAGNITUDE, Math.min(MAX_MAGNITUDE, scale * value)),
    );
    const finalValue = kind === "measured" ? null : values.at(-1)!;
    return [{ side, kind, values: initialValue === undefined ? [...values, finalValue] : [initialValue, ...values] }];
  });
}

function createInterval(center: number | undefined, halfWidth: number | undefined): [number, number] | undefined {
  return center === undefined || halfWidth === undefined ? undefined : [center - halfWidth, center + halfWidth];
}
