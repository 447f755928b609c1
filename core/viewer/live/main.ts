// The entry point of the page that `dev` serves: a status bar above the report's viewer, both updated in place.
/// <reference lib="dom" />
import { setChunks } from "../browser/data/read_chunk.ts";
import { showReport } from "../browser/report_page.ts";
import { createElement, setChildren } from "../browser/ui/dom.ts";
import type { LiveState, StateResponse } from "./live_state.ts";
import { renderDisconnection, renderStatus } from "./status_bar.ts";

const statusBar = createElement("div", { className: "live-status", role: "status" });
const reportContainer = createElement("div", "live-report");
let shownReport: LiveState["report"];

async function showState(state: LiveState): Promise<void> {
  const { report, pluginName } = state;
  if (report && report.revision !== shownReport?.revision) {
    // The viewer finds a geometry by the identity of its description, so an unchanged scene must stay the same object.
    const scene = shownReport?.group.scene;
    if (scene && JSON.stringify(scene) === JSON.stringify(report.group.scene)) report.group.scene = scene;
    shownReport = report;
    reportContainer.classList.toggle("partial", report.isPartial);
    setChunks(report.chunks);
    await showReport(reportContainer, [report.group]);
  }
  setChildren(statusBar, renderStatus(state));
  document.title = `${pluginName} · Armlock dev`;
}

async function followState(): Promise<void> {
  const token = new URLSearchParams(location.search).get("token")!;
  for (let after = 0;;) {
    const response: StateResponse | undefined = await fetch(
      `/state?${new URLSearchParams({ token, after: `${after}` })}`,
    )
      .then((response) => response.json()).catch(() => undefined);
    // The next `dev` has another token, so there is nothing to reconnect to.
    if (!response) return setChildren(statusBar, renderDisconnection());
    after = response.version;
    await showState(response.state);
  }
}

setChildren(document.body, statusBar, reportContainer);
followState();
