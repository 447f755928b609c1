// The last check of preflight: exercises Armlock's own request and record code, so that a fault costs no inference.
import type { Termination } from "../schema/outcomes.ts";
import type { ProviderFactory } from "./providers/registry.ts";
import { Session } from "./session.ts";
import type { LlmSettings } from "../schema/llm_settings.ts";
import { UsageTracker } from "./usage_tracker.ts";

const TOOL = { name: "hold", description: "Holds still.", metadata: { schema_version: 1 } };
const UNLIMITED_BUDGET = { requests: Infinity, tokens: Infinity, seconds: Infinity };

/**
 * Finishes an attempt with `session`, and throws if its records cannot be written or are wrong.
 * `session` has made two inference requests: the first tool call was rejected, and the second was admitted.
 */
export type DryRun = (session: Session) => void | Promise<void>;

/** Feeds two mock responses to the real client and contract, without a connection, then calls `performDryRun`. */
export async function checkDryRun(
  settings: LlmSettings,
  createProvider: ProviderFactory,
  performDryRun: DryRun,
): Promise<Termination | undefined> {
  const argumentQueue = [{ unknown: 1 }, settings.contract === "adapter" ? {} : TOOL.metadata];
  const mockTransport = (): Promise<Response> =>
    Promise.resolve(provider.createMockResponse!({ name: TOOL.name, arguments: argumentQueue.shift() }));
  const provider = createProvider({ ...settings, retries: 1 }, mockTransport);
  if (!provider.createMockResponse) return;
  try {
    const session = new Session(provider, new UsageTracker(UNLIMITED_BUDGET));
    await session.handleRequest({ system: "A dry run.", tools: [TOOL], message: "Hold." }, 0);
    await performDryRun(session);
  } catch (error) {
    return { outcome: "harness-error", reason: `The dry run failed: ${(error as Error).message}` };
  }
}
