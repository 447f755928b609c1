import { quoteShellArgument } from "../../../base/escape.ts";
import type { Attempt, ControllerResults, EpisodeDetail, RunGroup, SceneDescription } from "../../report_data.ts";
import { readChunk } from "../data/read_chunk.ts";
import { Recording } from "../../figure/recording.ts";
import type { Selection } from "../data/selection.ts";
import { saveVideo } from "../export/save_video.ts";
import { PlotPanel } from "../plots/plot_panel.ts";
import { Viewports } from "../scene/viewports.ts";
import {
  type Child,
  createCaption,
  createElement,
  createSelect,
  observeTheme,
  setChildren,
  setOptions,
} from "../ui/dom.ts";
import {
  createOutcomeTag,
  createSideBadge,
  formatPercent,
  getOutcomeSymbol,
  MISSING_VALUE,
  SIDES,
} from "../ui/format.ts";
import { Inspector } from "./inspector.ts";
import { PlaybackControls } from "./playback_controls.ts";

const SHORTCUTS = "Drag to orbit, click and scroll to zoom. Space plays, ← → step, W A S D orbit, + − zoom, R resets.";

/** Defined while a video is being saved. */
let videoExport: AbortController | undefined;

/** Replays one scenario for one or two controllers, synchronized in time. */
export class ReplayView {
  readonly element: HTMLElement;
  readonly #selects: Record<"scenario" | "a" | "b", HTMLSelectElement>;
  readonly #viewports: Viewports;
  readonly #playbackControls = new PlaybackControls((time) => this.#setTime(time));
  readonly #disturbanceChips = createElement("div", "chips");
  readonly #panels = createElement("div", "panels");
  readonly #inspectorColumn = createElement("div", "inspectors");
  readonly #videoButton = createElement(
    "button",
    { className: "video", onclick: () => this.#toggleVideoExport() },
    "Save video",
  );
  readonly #videoNotice = createElement("div", "");
  #group!: RunGroup;
  /** The controllers whose outcomes the list of scenarios shows. */
  #listedControllers: ControllerResults[] = [];
  #plotPanel: PlotPanel | undefined;
  #inspectors: Inspector[] = [];
  #inspectorTabs: HTMLElement[] = [];
  #recordings: Recording[] = [];
  #notEmbeddedMessages: Child[] = [];
  #selection: Selection | undefined;

  constructor(scene: SceneDescription, readonly onSelect: (changes: Partial<Selection>) => void) {
    const { scenario, a, b } = this.#selects = {
      scenario: createSelect("Scenario", [], (i) => onSelect({ scenario: i })),
      a: createSelect("Controller A", [], (i) => onSelect({ a: i, side: 0 })),
      b: createSelect("Controller B", [], (i) => onSelect({ b: i - 1, side: 1 })),
    };
    this.#viewports = new Viewports(scene);
    const toolbar = createElement("div", "controls", [
      createElement("label", "", createElement("b", "", "Scenario"), scenario),
      createElement("label", "", createSideBadge(0), a),
      createElement("label", "", createSideBadge(1), b),
      this.#disturbanceChips,
    ]);
    const resetButton = createElement(
      "button",
      { onclick: () => this.#viewports.orbitCamera.resetPose() },
      "Reset view",
    );
    this.#playbackControls.element.append(createElement("div", "buttons", resetButton, this.#videoButton));
    this.element = createElement(
      "div",
      { className: "replay", tabIndex: -1, onkeydown: (event) => this.#handleKey(event) },
      createElement(
        "div",
        "card player",
        toolbar,
        this.#viewports.element,
        this.#playbackControls.element,
        this.#videoNotice,
      ),
      createCaption(
        createElement("b", "", "This is a recording of the true state. Nothing is simulated here. "),
        createElement("span", "shortcuts", SHORTCUTS),
      ),
      this.#panels,
    );
    observeTheme(this.element, () => this.#recordings.length > 0 && this.#renderRecordings(true));
  }

  /** `group` must have the constructor's scene. Call `loadSelection` next. */
  setGroup(group: RunGroup): void {
    this.#group = group;
    const labels = group.controllers.map(({ label }) => label);
    setOptions(this.#selects.a, labels);
    setOptions(this.#selects.b, ["none", ...labels]);
    this.#selects.b.parentElement!.hidden = labels.length === 1;
  }

  /** With `keepTime`, the current time, the playback and the plots' zoom continue. */
  async loadSelection(requestedSelection: Selection, { keepTime = false } = {}): Promise<void> {
    const selection = this.#selection = { ...requestedSelection };
    // The geometries are keyed by the objects of this scene, and not by those of a later group's equal copy.
    const { scene } = this.#viewports;
    const { scenarios } = this.#group;
    const controllers = this.#getControllers(selection);
    const attempts = controllers.map(({ attempts }) => attempts[selection.scenario]);
    this.#updateSelects(selection);
    this.element.ariaBusy = "true";
    const chunks = await Promise.all(
      attempts.map((attempt) =>
        attempt?.chunkIndex === undefined ? undefined : readChunk<EpisodeDetail>(attempt.chunkIndex)
      ),
    );
    await this.#viewports.geometriesLoaded;
    // The selection may have changed, or the view may have been disposed, during the awaits.
    if (this.#selection !== selection) return;

    this.#recordings = controllers.map((controller, i) => {
      const scenario = (controller.scenarios ?? scenarios)[selection.scenario];
      return new Recording(scene, scenario, controller.label, attempts[i]?.receipt, chunks[i]);
    });
    this.#notEmbeddedMessages = attempts.map((attempt) => this.#renderNotEmbeddedMessage(attempt));
    setChildren(this.#disturbanceChips, renderDisturbanceChips(this.#recordings));
    this.#videoButton.disabled = !videoExport && this.#recordings.every(({ lastFrame }) => lastFrame === 0);
    this.#renderInspectors();
    this.showInspector(selection.side);
    this.#renderRecordings(keepTime);
    this.element.ariaBusy = "false";
  }

  /** `side` is an index into `SIDES`. */
  showInspector(side: number): void {
    this.#inspectors.forEach(({ element }, i) => element.hidden = i !== side);
    this.#inspectorTabs.forEach((tab, i) => tab.ariaPressed = String(i === side));
  }

  dispose(): void {
    videoExport?.abort();
    this.#selection = undefined;
    this.#playbackControls.pausePlayback();
    this.#plotPanel?.dispose();
    this.#viewports.dispose();
  }

  #getControllers({ a, b }: Selection): ControllerResults[] {
    return [a, b].flatMap((index) => this.#group.controllers[index] ?? []);
  }

  /** For an attempt whose motion is not embedded, returns the command that writes a page with it. */
  #renderNotEmbeddedMessage(attempt: Attempt | null): Child {
    if (!attempt || attempt.chunkIndex !== undefined) return;
    const [run, plugin, scenario] = [
      this.#group.runs[attempt.runIndex].name,
      attempt.receipt.plugin,
      attempt.receipt.scenario,
    ].map(quoteShellArgument);
    return [
      "This page does not embed this episode's motion. To write a page that does:",
      createElement("code", "", `armlock report ${run} --plugin ${plugin} --scenario ${scenario}`),
    ];
  }

  /** Also labels each scenario option with the outcomes of the selected controllers. */
  #updateSelects(selection: Selection): void {
    const { scenario, a, b } = this.#selects;
    const { scenarios } = this.#group;
    const controllers = this.#getControllers(selection);
    if (
      controllers.length !== this.#listedControllers.length ||
      controllers.some((each, i) => each !== this.#listedControllers[i])
    ) {
      this.#listedControllers = controllers;
      const suffixes = scenarios.map((_, i) => {
        const attempts = controllers.map(({ attempts }) => attempts[i]);
        const symbols = attempts.map((attempt) => attempt ? getOutcomeSymbol(attempt.receipt.outcome) : MISSING_VALUE);
        const isEmbedded = attempts.some((attempt) => attempt?.chunkIndex !== undefined);
        return `\u2002${symbols.join(" ")}${isEmbedded ? "" : "\u2002(no motion)"}`;
      });
      setOptions(scenario, scenarios.map(({ name }) => name), suffixes);
    }
    [scenario.selectedIndex, a.selectedIndex, b.selectedIndex] = [selection.scenario, selection.a, selection.b + 1];
  }

  #renderInspectors(): void {
    this.#inspectors = this.#recordings.map((recording, side) => new Inspector(recording, side));
    this.#inspectorTabs = this.#recordings.map(({ label, receipt }, side) =>
      createElement("button", { onclick: () => this.onSelect({ side }) }, [
        createSideBadge(side),
        createElement("span", "", label),
        receipt && createOutcomeTag(receipt.outcome, ""),
      ])
    );
    setChildren(
      this.#inspectorColumn,
      this.#inspectorTabs.length > 1 && createElement("div", "inspector-tabs", this.#inspectorTabs),
      this.#inspectors.map(({ element }) => element),
    );
  }

  /** Draws the 3D views and the plots, in the colors of the current theme. */
  #renderRecordings(keepTime: boolean): void {
    this.#viewports.setRecordings(this.#recordings, this.#notEmbeddedMessages);
    const previousPanel = this.#plotPanel;
    this.#plotPanel = new PlotPanel(this.#recordings, (time) => this.#playbackControls.seekToTime(time));
    if (previousPanel) previousPanel.element.replaceWith(this.#plotPanel.element);
    else setChildren(this.#panels, this.#plotPanel.element, this.#inspectorColumn);
    previousPanel?.dispose();
    this.#plotPanel.renderPlots();
    if (keepTime && previousPanel) this.#plotPanel.copyZoom(previousPanel);
    this.#playbackControls.setRecordings(this.#recordings, keepTime);
  }

  /** Starts saving a video, or cancels the one in progress. */
  async #toggleVideoExport(): Promise<void> {
    if (videoExport) return videoExport.abort();
    const { signal } = videoExport = new AbortController();
    const onProgress = (fraction: number): void =>
      setChildren(this.#videoButton, `Cancel (${formatPercent(fraction)})`);
    setChildren(this.#videoNotice);
    onProgress(0);
    try {
      await saveVideo(this.#viewports, this.#recordings, { speed: this.#playbackControls.speed, signal, onProgress });
    } catch (error) {
      const message = `Cannot save the video: ${(error as Error).message}`;
      setChildren(this.#videoNotice, createElement("p", { className: "notice", role: "alert" }, message));
    }
    videoExport = undefined;
    setChildren(this.#videoButton, "Save video");
  }

  #setTime(time: number): void {
    for (const component of [this.#viewports, this.#plotPanel, ...this.#inspectors]) component?.setTime(time);
  }

  /** The shortcuts take precedence over a focused control, which keeps Enter and the up and down arrows. */
  #handleKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (this.#playbackControls.handleKey(event) || this.#viewports.orbitCamera.handleKey(event)) event.preventDefault();
  }
}

/** A disturbance that only one of two recordings has, as in a sweep, is labelled with that recording's side. */
function renderDisturbanceChips(recordings: Recording[]): Child {
  const textLists = recordings.map(({ scenario }) => scenario.disturbances.map(String));
  return recordings.map(({ scenario }, side) =>
    scenario.disturbances.map(([kind, text], i) => {
      const isShared = textLists.every((texts) => texts.includes(textLists[side][i]));
      const sideLabel = !isShared && createElement("b", SIDES[side], `${SIDES[side].toUpperCase()} `);
      return (side === 0 || !isShared) &&
        createElement("span", "chip", sideLabel, createElement("b", "", kind), ` ${text}`);
    })
  );
}
