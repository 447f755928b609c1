// Runs the built-in agent plugin, with the MCP client's tool calls in place of a model's replies.
import { printDiagnostic } from "../../base/print.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { AttemptTerminatedError } from "../../llm/inference.ts";
import type { ChatRequest, ChatResponse, ModelProvider, ModelToolCall } from "../../llm/providers/provider.ts";
import { loadPlugin } from "../../plugins/load_plugin.ts";
import type { PluginLocation } from "../../plugins/locate_plugin.ts";
import { computeExitStatus } from "../../records/exit_status.ts";
import { describeModelRun } from "../../records/model_listing.ts";
import { EpisodeListing, formatSummaryTable } from "../../records/run_listing.ts";
import { executeRun } from "../../rollout/execute_run.ts";
import { createRunPlan } from "../../rollout/plan.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import type { CommandContext } from "../../runtime/context.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";
import type { WorkerEvent } from "./agent_bridge.ts";

export interface McpInput {
  location: PluginLocation;
  selection: ScenarioSelection;
  settings: RunSettings;
}

type SendEvent = (event: WorkerEvent) => Promise<ModelToolCall | null>;

const WARNING = "The agent was not confined: it ran outside Armlock, and only its MCP tool calls were validated and " +
  "recorded. It may have read any file, including this run's scenarios.";

export default async function runAgent(
  { location, selection, settings }: McpInput,
  context: CommandContext,
): Promise<number> {
  const sendEvent: SendEvent = context.requestMainThread;
  const plugin = await loadPlugin(location, settings, context.sandbox.temporaryDirectory);
  const { plan, scene } = await createRunPlan(selection, settings);
  const listing = new EpisodeListing([plugin.name], plan.scenarios, scene.task.unit);
  const { summary } = await executeRun({
    command: "run",
    selection,
    plan,
    scene,
    plugins: [{ plugin }],
    createProvider: (settings) => createAgentProvider(settings, sendEvent),
    onReceipt(receipt) {
      listing.addReceipt(receipt);
      sendEvent({ type: "episode-end", outcome: receipt.outcome, reason: receipt.reason });
    },
  }, context);
  // Standard output carries the protocol.
  const lines = [listing.toString(), `${formatSummaryTable(summary)}\n`, ...describeModelRun(settings.out).lines];
  printDiagnostic([...lines, `The run directory is ${settings.out}`].join("\n"));
  return computeExitStatus(summary);
}

function createAgentProvider(settings: LlmSettings, sendEvent: SendEvent): ModelProvider {
  async function generate({ messages, tools }: ChatRequest): Promise<ChatResponse> {
    const [system, task] = messages.map(({ content }) => content);
    const last = messages.at(-1)!;
    const result = last.role === "tool" ? { text: last.content, isError: last.isCorrection } : undefined;
    const call = await sendEvent({ type: "request", system, task, tools, result });
    if (!call) throw new AttemptTerminatedError({ outcome: "gave-up", reason: "The agent disconnected" }, true);
    return { content: "", thinking: "", toolCalls: [call], finishReason: "stop", inputTokens: 0, outputTokens: 0 };
  }
  const info = { warning: WARNING, unchecked: ["the agent's model, instructions, other tools and token counts"] };
  return { settings, url: "stdio", requestFields: {}, getModelInfo: () => Promise.resolve(info), generate };
}
