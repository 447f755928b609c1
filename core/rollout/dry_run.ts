import { join } from "node:path";
import * as v from "valibot";
import { receiptSchema } from "../schema/receipt_schema.ts";
import { SummaryAccumulator } from "../records/summary.ts";
import { EpisodeRollout } from "./episode_rollout.ts";
import type { RunPlan } from "./plan.ts";
import type { Scene } from "../env/build_scene.ts";
import { VectorEnvironment } from "../env/vector_environment.ts";
import type { Session } from "../llm/session.ts";
import { transcriptSchema } from "../llm/transcript.ts";

/**
 * Takes `session` through a control step, the transcript, the receipt and the summary, and reads the files back from
 * `outputDirectory`. `session` must hold one rejected and one admitted tool call.
 * @throws If a record cannot be written or parsed, or has the wrong counts.
 */
export function performDryRun(
  session: Session,
  { scenarios, secret }: RunPlan,
  scene: Scene,
  outputDirectory: string,
): void {
  using environment = new VectorEnvironment(scene, { slotCount: 1, secret });
  const rollout = new EpisodeRollout(environment, scenarios[0], secret, session);
  rollout.applyAction(new Float64Array(scene.robot.actuators.length));
  rollout.endWith({ outcome: "gave-up", reason: "A dry run" });
  const receipt = v.parse(receiptSchema, JSON.parse(JSON.stringify(rollout.writeFiles("dry-run", outputDirectory))));
  v.parse(transcriptSchema, JSON.parse(Deno.readTextFileSync(join(outputDirectory, receipt.transcript!.file))));
  const summary = new SummaryAccumulator([receipt.plugin]);
  summary.addReceipt(receipt);
  const [{ executed, llm }] = summary.results;
  const funnel = [llm?.inferenceRequests, llm?.toolRequests, llm?.toolCalls, executed].join(", ");
  if (funnel !== "2, 2, 1, 1") throw new Error(`it counted ${funnel}, where 2, 2, 1, 1 is right`);
}
