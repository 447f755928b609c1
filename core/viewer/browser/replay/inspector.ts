import { formatMetricValue } from "../../../records/metric_listing.ts";
import { METRICS } from "../../../schema/episode_result.ts";
import type { Receipt } from "../../../schema/receipt.ts";
import type { PropertyList, SceneDescription, TranscriptItem } from "../../report_data.ts";
import type { Recording } from "../../figure/recording.ts";
import { createCaption, createDisclosure, createElement, createPropertyList, setChildren } from "../ui/dom.ts";
import {
  createOutcomeTag,
  createSideBadge,
  formatDistance,
  formatNumber,
  formatPercent,
  formatTermination,
  MISSING_VALUE,
} from "../ui/format.ts";

const COLUMN_GROUPS = ["measured before", "action", "true after"];

/** A card with one recording's current step, receipt, transcript and log. */
export class Inspector {
  readonly element: HTMLElement;
  readonly #stepElement = createElement("div", "step");
  readonly #transcriptElements: HTMLElement[];
  #frame: number | undefined;

  constructor(readonly recording: Recording, side: number) {
    const { label, receipt, detail, scene, lastFrame } = recording;
    const formatFileHint = (file: string): string => `It is in the run directory: ${file}`;
    const log = detail?.log ?? (receipt?.log && formatFileHint(receipt.log));
    const logContent = log ? createElement("pre", { className: "log", tabIndex: 0 }, log) : "It printed nothing.";
    this.#transcriptElements = detail?.transcript?.map(renderTranscriptItem) ?? [];
    const transcriptList = createElement("ol", { className: "transcript", tabIndex: 0 }, this.#transcriptElements);
    this.element = createElement(
      "div",
      "card inspector",
      createElement("h3", "", createSideBadge(side), label),
      !receipt ? createCaption("Not attempted.") : [
        createElement("p", "termination-reason", [
          createOutcomeTag(receipt.outcome, formatTermination(receipt)),
          ` ${receipt.reason}`,
        ]),
        detail?.errors.map((message) => createElement("p", "notice", message)),
        lastFrame > 0 && this.#stepElement,
        receipt.transcript &&
        createDisclosure("Transcript", true, detail ? transcriptList : formatFileHint(receipt.transcript.file)),
        createDisclosure("Log", log !== undefined, logContent),
        createDisclosure("Receipt", lastFrame === 0, createPropertyList(getReceiptProperties(receipt, scene))),
      ],
    );
  }

  setTime(time: number): void {
    const { recording } = this;
    const frame = recording.findFrame(time);
    if (frame === this.#frame) return;
    this.#frame = frame;
    const { scene, scenario: { goal }, lastFrame, times, detail } = recording;
    detail?.transcript?.forEach(({ step }, i) =>
      this.#transcriptElements[i].classList.toggle("future", lastFrame > 0 && step > frame)
    );
    const [[error], [accepted], [heldTime]] = ["error", "accepted", "held"].map((name) => this.#getValues(name, frame));
    const signals = (detail?.columns ?? []).filter(({ name }) => name.startsWith("signal."))
      .map(({ name }) => `${name.replace("signal.", "")} ${formatNumber(this.#getValues(name, frame)[0], 4)}`);
    const taskStatus = frame === 0 ? "The task has not been evaluated yet" : [
      `${formatDistance(error, scene.unit)} from the goal · `,
      accepted ? createElement("b", "accepted", "accepted") : "not accepted",
      ` · held ${formatNumber(heldTime, 3)}${goal.dwell === undefined ? "" : ` of ${goal.dwell}`} s`,
    ];
    setChildren(
      this.#stepElement,
      createElement("h4", "", [
        frame === 0 ? "Initial state" : `Step ${frame} of ${lastFrame}`,
        createElement("span", "", ` ${formatNumber(times[frame], 3, "s")}`),
      ]),
      createElement("div", "scroll-horizontal", this.#renderJointTable(frame)),
      createElement("p", "", taskStatus),
      createElement("p", "", signals.join(" · ")),
    );
  }

  /** Returns a column's values in the trace row that led to `frame`. Frame 0 has none. */
  #getValues(column: string, frame: number): number[] {
    return frame === 0 ? [] : this.recording.getColumn(column).map((values) => values[frame - 1]);
  }

  /** The table has a row for each joint with its actuator, and then a row for each remaining actuator. */
  #renderJointTable(frame: number): HTMLElement {
    const { scene, scenario: { start } } = this.recording;
    const { joints, actuators } = scene.robot;
    const [measuredPosition, measuredVelocity, requested, applied] = [
      "observed.position",
      "observed.velocity",
      "requested",
      "applied",
    ].map((name) => this.#getValues(name, frame));
    const [position, velocity] = frame === 0
      ? [scene.qposAddresses.map((address) => start.qpos[address]), start.velocity]
      : [this.#getValues("position", frame), this.#getValues("velocity", frame)];
    // Without joints, only the action, in the middle third of the columns, has values.
    const selectColumns = <Item>(items: Item[]): Item[] =>
      joints.length > 0 ? items : items.slice(items.length / 3, 2 * items.length / 3);
    const stateTitles = [joints.every(({ kind }) => kind === "hinge") ? "angle" : "position", "speed"];
    const titles = ["", ...selectColumns([...stateTitles, "request", "applied", ...stateTitles])];
    const actuatorByJoint = joints.map((_, i) => actuators.findIndex(({ joint }) => joint === i));
    const rows = [
      ...joints.map(({ name }, joint) => ({ name, joint, actuator: actuatorByJoint[joint] })),
      ...actuators.map(({ name }, actuator) => ({ name, joint: -1, actuator }))
        .filter(({ actuator }) => !actuatorByJoint.includes(actuator)),
    ].map(({ name, joint, actuator }) => {
      const cells = [
        measuredPosition[joint],
        measuredVelocity[joint],
        requested[actuator],
        applied[actuator],
        position[joint],
        velocity[joint],
      ].map((value) => createElement("td", "", formatNumber(value, getDecimalCount(value))));
      if (requested[actuator] !== applied[actuator]) {
        Object.assign(cells[2], { className: "clipped", title: "Clipped" });
      }
      return createElement("tr", "", createElement("th", "", name), selectColumns(cells));
    });
    const groupHeaders = selectColumns(COLUMN_GROUPS).map((title) => createElement("th", { colSpan: 2 }, title));
    const headerRows = [
      createElement("tr", "", createElement("td", ""), groupHeaders),
      createElement("tr", "", titles.map((title) => createElement("th", "", title))),
    ];
    return createElement("table", "", createElement("thead", "", headerRows), createElement("tbody", "", rows));
  }
}

/** A larger value has fewer decimals, so that the step table's columns keep their width. */
function getDecimalCount(value: number): number {
  return Math.abs(value) >= 100 ? 1 : Math.abs(value) >= 10 ? 2 : 3;
}

function getReceiptProperties(
  { stage, steps, metrics, trace, llm }: Receipt,
  { unit: errorUnit, scoring }: SceneDescription,
): PropertyList {
  const taskMetrics = Object.entries(scoring.units).flatMap(([name, unit]): PropertyList =>
    (METRICS as readonly string[]).includes(name) || typeof metrics[name] !== "number"
      ? []
      : [[name, formatMetricValue(metrics[name], unit)]]
  );
  const modelUsage = llm &&
    `${llm.inferenceRequests} requests, ${llm.toolRequests} tool requests, ${llm.toolCalls} admitted`;
  const properties: PropertyList = [
    ["stage", stage],
    ["steps", String(steps)],
    ["time to success", formatNumber(metrics.timeToSuccess, 3, "s")],
    ["final error", formatDistance(metrics.finalError, errorUnit)],
    ["overshoot", formatDistance(metrics.overshoot, errorUnit)],
    ["effort", formatNumber(metrics.effort, 3, "N²·m²·s")],
    ["saturation", metrics.saturation === null ? MISSING_VALUE : formatPercent(metrics.saturation)],
    ["clearance", formatDistance(metrics.clearance, "m")],
    ...taskMetrics,
    ["model", modelUsage ?? MISSING_VALUE],
    ["trace", trace.file],
    ["trace SHA-256", trace.sha256],
  ];
  return properties.filter(([, value]) => value !== MISSING_VALUE);
}

function renderTranscriptItem({ kind, step, title, text }: TranscriptItem): HTMLElement {
  const heading = [createElement("small", "", `step ${step}`), createElement("b", "", title)];
  const body = text && createElement("pre", "", text);
  return createElement("li", kind, kind === "collapsed" ? createDisclosure(heading, false, body) : [heading, body]);
}
