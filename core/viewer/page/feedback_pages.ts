// Writes feedback/NAME.html for each submission. A page is assembled from an explicit list of fields, so it has nothing
// of a hidden scenario, of another submission, or of the grader's machine.
import { join } from "node:path";
import { iterateGrades } from "../../grading/grades.ts";
import { createPathRedactor } from "../../grading/redact_paths.ts";
import { createFileStemLookup } from "../../grading/write_grades.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { CommandContext } from "../../runtime/context.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { ViewerBundle } from "../bundle.ts";
import type { Attempt, RunGroup } from "../report_data.ts";
import { describeScene } from "./describe_scene.ts";
import { createChunkElement, type OutputFile, PageWriter } from "./page_writer.ts";
import { readEpisode } from "./read_episode.ts";

/** A page embeds the motion of its episodes up to this many bytes. */
const MAX_MOTION_BYTES = 5e6;

/** Call this after `writeGrades`: each page shows the text of the submission's feedback file. */
export async function writeFeedbackPages(
  run: StoredRun,
  { requestMainThread }: Pick<CommandContext, "requestMainThread">,
): Promise<void> {
  const getFileStem = createFileStemLookup(run.record.plugins.map(({ name }) => name));
  const redactPaths = createPathRedactor(run.record);
  const isVisible = run.readScenarios().map(({ hidden }) => !hidden);
  let template: { page: PageWriter } & Pick<RunGroup, "scene" | "scenarios"> | undefined;
  for (const { submission, attempts } of iterateGrades(run)) {
    const name = `feedback/${getFileStem(submission)}.html`;
    const output: OutputFile = {
      name,
      path: join(run.directory, name),
      temporaryPath: join(run.directory, `.feedback-${crypto.randomUUID()}`),
    };
    const feedback = new TextDecoder().decode(run.readFile(name.replace(/html$/, "txt")));
    if (!isVisible.includes(true)) {
      Deno.writeTextFileSync(output.path, formatTextPage(feedback));
      continue;
    }
    if (!template) {
      const page = new PageWriter(output, await requestMainThread<ViewerBundle>("bundleViewer"));
      const { scene, scenarios } = await describeScene(run, page);
      template = { page, scene, scenarios: scenarios.filter((_, index) => isVisible[index]) };
    }
    const page = template.page.clone(output);
    const receipts = attempts.filter(({ scenario }) => !scenario.hidden).map(({ receipt }) => receipt);
    const pageAttempts = receipts.map((receipt): Attempt => ({
      receipt: copyReceipt(receipt, redactPaths),
      runIndex: 0,
    }));
    const { layers, kernel } = run.record.confinement;
    const group: RunGroup = {
      scene: template.scene,
      scenarios: template.scenarios,
      isSampled: false,
      isGraded: false,
      feedback,
      conditions: [],
      runs: [{ name: "feedback", isComplete: true, layers, kernel, properties: [] }],
      controllers: [{ plugin: submission, label: submission, properties: [], attempts: pageAttempts }],
    };
    let availableBytes = MAX_MOTION_BYTES;
    for (const [index, receipt] of receipts.entries()) {
      const { value: { columns, log, transcript }, arrays } = readEpisode(run, receipt, group);
      const element = createChunkElement({
        columns,
        log: log && redactPaths(log),
        transcript: transcript?.map((item) => ({ ...item, text: redactPaths(item.text) })),
        errors: [],
      }, arrays);
      if (element.length > availableBytes) continue;
      availableBytes -= element.length;
      pageAttempts[index].chunkIndex = page.addChunk(element);
    }
    page.writeFile([group]);
  }
}

function copyReceipt(receipt: Receipt, redactPaths: (text: string) => string): Receipt {
  const { plugin, scenario, outcome, stage, reason, details, steps, simTime, final, metrics, trace, llm } = receipt;
  return {
    plugin,
    scenario,
    outcome,
    stage,
    reason: redactPaths(reason),
    details,
    steps,
    simTime,
    final,
    metrics,
    trace,
    llm,
  };
}

/** The page of a run without a visible scenario has nothing to replay, and needs no script. */
function formatTextPage(feedback: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Armlock feedback</title>
<pre>${feedback.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</pre>
</html>
`;
}
