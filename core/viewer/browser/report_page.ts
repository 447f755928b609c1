import type { RunGroup } from "../report_data.ts";
import {
  getSelectionNames,
  type OpenEpisode,
  readUrlNames,
  resolveSelection,
  type Selection,
  type SelectionNames,
  writeUrlNames,
} from "./data/selection.ts";
import { ReplayView } from "./replay/replay_view.ts";
import { renderAccessRecords } from "./sections/access_records.ts";
import { renderComparison } from "./sections/comparison.ts";
import { renderHeading } from "./sections/heading.ts";
import { renderMetricTable } from "./sections/metric_table.ts";
import { renderOutcomeMatrix } from "./sections/outcome_matrix.ts";
import { type ReceiptFilter, renderReceiptTable } from "./sections/receipt_table.ts";
import { renderRunMetadata } from "./sections/run_metadata.ts";
import { renderScoreTable, renderStageTable, renderTrafficTable } from "./sections/score_tables.ts";
import { renderSweepCharts } from "./sections/sweep_charts.ts";
import { type Child, createCaption, createElement, setChildren } from "./ui/dom.ts";

const COMPARISON_HINT = "Select a second controller in the replay to compare the two over all scenarios.";

let reportPage: ReportPage | undefined;

/**
 * Renders `groups` into `container`, which must be attached to the document. A later call updates the page in place: it
 * keeps the selection, the camera, the time, the filter and the scroll position. It resolves once the replay is loaded.
 */
export function showReport(container: HTMLElement, groups: RunGroup[]): Promise<void> {
  if (reportPage?.container === container) return reportPage.updateGroups(groups);
  reportPage = new ReportPage(container, groups);
  return reportPage.openUrl();
}

class ReportPage {
  readonly #navigation = createElement("nav", "");
  readonly #sectionsAbove = createElement("div", "");
  readonly #sectionsBelow = createElement("div", "");
  readonly #linkNotice = createElement("div", "link-notice");
  readonly #replayContainer = createElement("div", "");
  /** It stays attached during an update, so that it keeps the focus and any drag in progress. */
  readonly #replaySection = createSection("Replay", [this.#linkNotice, this.#replayContainer]);
  readonly #comparisonContainer = createElement("div", "");
  #groups: RunGroup[];
  #group!: RunGroup;
  #selection!: Selection;
  #replayView: ReplayView | undefined;
  /** What the URL or the user selected. The rest of the selection has default values. */
  #names: SelectionNames = {};
  #receiptFilter: ReceiptFilter = {};

  constructor(readonly container: HTMLElement, groups: RunGroup[]) {
    this.#groups = groups;
    const brand = createElement("span", "brand", "Armlock", createElement("span", "", " report"));
    setChildren(
      container,
      createElement("header", "", brand, this.#navigation),
      createElement("main", "", this.#sectionsAbove, this.#replaySection, this.#sectionsBelow),
    );
    addEventListener("hashchange", () => this.openUrl());
  }

  /** Shows what the URL fragment names, and scrolls to the replay if that includes a scenario or a controller. */
  async openUrl(): Promise<void> {
    const { scenario, a } = this.#names = readUrlNames();
    const missingNames = this.#renderSections();
    const notice = `The link names ${missingNames.join(" and ")}, which this page does not have. It shows a default.`;
    setChildren(this.#linkNotice, missingNames.length > 0 && createElement("p", "notice", notice));
    await this.#replayView!.loadSelection(this.#selection);
    if (scenario !== undefined || a !== undefined) this.#scrollToSection(this.#replaySection);
  }

  async updateGroups(groups: RunGroup[]): Promise<void> {
    this.#groups = groups;
    // With one controller the user had no choice, so a second one is displayed when it appears.
    if (this.#group.controllers.length === 1) this.#names.a = undefined;
    this.#names.scenario = this.#group.scenarios[this.#selection.scenario].name;
    const [previousScrollY, previousTop] = [scrollY, this.#replaySection.getBoundingClientRect().top];
    this.#renderSections();
    // The sections above the replay may change their height, which must not move a replay that is in view.
    const isReplayInView = previousScrollY > 0 && previousTop < innerHeight;
    const anchoredScrollY = scrollY + this.#replaySection.getBoundingClientRect().top - previousTop;
    scrollTo({ top: isReplayInView ? anchoredScrollY : previousScrollY });
    await this.#replayView!.loadSelection(this.#selection, { keepTime: true });
  }

  /** Returns a description of each selected name that the groups do not have. */
  #renderSections(): string[] {
    const { group, selection, missingNames } = resolveSelection(this.#groups, this.#names);
    if (!this.#replayView || JSON.stringify(group.scene) !== JSON.stringify(this.#group.scene)) {
      this.#replayView?.dispose();
      this.#replayView = new ReplayView(group.scene, (changes) => this.#updateSelection(changes));
      setChildren(this.#replayContainer, this.#replayView.element);
    }
    [this.#group, this.#selection] = [group, selection];
    this.#replayView.setGroup(group);
    const openEpisode = this.#openEpisode;
    const sectionsAbove = [
      group.feedback && createSection("Feedback", createElement("pre", "feedback", group.feedback)),
      group.sweep && createSection("Sweep", renderSweepCharts(group, group.sweep, openEpisode)),
      createSection("Overview", [
        // In a student's page, a success rate could be mistaken for the grade.
        !group.feedback && renderScoreTable(group, openEpisode),
        renderMetricTable(group),
        renderOutcomeMatrix(group, openEpisode),
        !group.feedback && renderStageTable(group),
        !group.feedback && renderTrafficTable(group),
      ]),
    ];
    const sectionsBelow = [
      group.controllers.length > 1 && createSection("Comparison", this.#comparisonContainer),
      createSection("Episodes", renderReceiptTable(group, openEpisode, this.#receiptFilter)),
      group.access?.length ? createSection("Access", renderAccessRecords(group.access)) : undefined,
      !group.feedback && createSection("Record", renderRunMetadata(group)),
    ];
    const navigationButtons = [...sectionsAbove, this.#replaySection, ...sectionsBelow].map((section) =>
      section && createElement("button", { onclick: () => this.#scrollToSection(section) }, section.ariaLabel)
    );
    document.title = `${group.scene.name} · Armlock report`;
    setChildren(this.#navigation, navigationButtons);
    const heading = renderHeading(group, this.#groups, (index) => this.#openGroup(this.#groups[index]));
    setChildren(this.#sectionsAbove, heading, sectionsAbove);
    setChildren(this.#sectionsBelow, sectionsBelow);
    this.#renderComparison();
    return missingNames;
  }

  #renderComparison(): void {
    const { a, b } = this.#selection;
    const content = b < 0 ? createCaption(COMPARISON_HINT) : renderComparison(this.#group, a, b, this.#openEpisode);
    setChildren(this.#comparisonContainer, content);
  }

  #openGroup(group: RunGroup): void {
    this.#receiptFilter = {};
    writeUrlNames(getSelectionNames(this.#groups, group));
    this.openUrl();
  }

  readonly #openEpisode: OpenEpisode = async (scenario, controllerIndex) => {
    await this.#updateSelection(
      controllerIndex === this.#selection.b ? { scenario, side: 1 } : { scenario, a: controllerIndex, side: 0 },
    );
    this.#scrollToSection(this.#replaySection);
  };

  async #updateSelection(changes: Partial<Selection>): Promise<void> {
    const previous = this.#selection;
    const next = { ...previous, ...changes };
    // Selecting the controller that the other side shows swaps the two sides.
    if (next.a === next.b) [next.a, next.b] = previous.b < 0 ? [next.a, -1] : [previous.b, previous.a];
    if (next.b < 0) next.side = 0;
    this.#selection = next;
    writeUrlNames(this.#names = getSelectionNames(this.#groups, this.#group, next));
    setChildren(this.#linkNotice);
    if (next.a !== previous.a || next.b !== previous.b) this.#renderComparison();
    if (Object.keys(changes).join() === "side") this.#replayView!.showInspector(next.side);
    else await this.#replayView!.loadSelection(next);
  }

  /** The replay also gets the focus, so that its shortcuts work at once. */
  #scrollToSection(section: HTMLElement): void {
    section.scrollIntoView();
    if (section === this.#replaySection) this.#replayView!.element.focus({ preventScroll: true });
  }
}

function createSection(title: string, content: Child): HTMLElement {
  const properties = { id: title.toLowerCase(), ariaLabel: title };
  return createElement("section", properties, createElement("h2", "", title), content);
}
