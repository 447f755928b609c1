// Mediates between all plugins and their models for one run. The broker runs in the command's thread. It serves
// `--llm-jobs` attempts at a time, so with the default of 1, budgets run out at the same attempt for any `--jobs`.
import { printDiagnostic } from "../base/print.ts";
import type { Variant } from "../plugins/variants.ts";
import type { StoredRun } from "../records/stored_run.ts";
import type { Termination } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { checkDryRun, type DryRun } from "./dry_run.ts";
import { type CheckedModel, checkModel } from "./preflight.ts";
import type { ProviderFactory } from "./providers/registry.ts";
import { RequestTimer } from "./request_timer.ts";
import { Session } from "./session.ts";
import type { Contract, LlmRecord, LlmSettings } from "../schema/llm_settings.ts";
import { transcriptSchema } from "./transcript.ts";
import { UsageTracker } from "./usage_tracker.ts";

/** The circuit breaker's threshold. Without it, an unresponsive server would cost every attempt a full timeout. */
const MAX_CONSECUTIVE_OUTAGES = 3;
const CIRCUIT_OPEN: Termination = {
  outcome: "model-unavailable",
  reason: `No request was sent, because the model server failed in ${MAX_CONSECUTIVE_OUTAGES} consecutive attempts`,
};

interface PluginState {
  model: CheckedModel;
  /** The termination of each of the plugin's attempts, if none of them can run. */
  failure?: Termination;
  runTracker: UsageTracker;
  /** Counted for each plugin, because the server may fail on one plugin's requests only. */
  consecutiveOutageCount: number;
  /** Set by `--stop-at-contract-failure`. */
  isStopped: boolean;
}

export class Broker {
  /** The attempts that `--stop-at-contract-failure` skipped. */
  readonly skippedAttempts: { plugin: string; scenario: string }[] = [];
  readonly #createProvider: ProviderFactory;
  readonly #timer: RequestTimer;
  readonly #pluginStates = new Map<string, PluginState>();

  /**
   * Runs preflight for each model and contract, and returns the broker, or undefined when none of `plugins` was granted
   * a model.
   * @param scenarioCount The factor from an episode's budgets to the default budgets for the run.
   */
  static async open(
    settings: LlmSettings,
    plugins: readonly { name: string; grants: { llm: boolean }; variant?: Variant }[],
    scenarioCount: number,
    performDryRun: DryRun,
    createProvider: ProviderFactory,
  ): Promise<Broker | undefined> {
    const grantedPlugins = plugins.filter(({ grants }) => grants.llm);
    if (grantedPlugins.length === 0) {
      printDiagnostic('No plugin has "needs": { "llm": true } in its plugin.json, so --llm is not used.');
      return;
    }
    const broker = new Broker(createProvider, new RequestTimer(settings.llmJobs > 1));
    const models = new Map<string, CheckedModel>();
    const diagnostics = new Set<string>();
    for (const { name, variant } of grantedPlugins) {
      const { model: llm = settings.llm, contract = settings.contract } = variant?.overrides ?? {};
      const key = `${contract} ${llm}`;
      const model = models.get(key) ?? await checkModel(
        { ...settings, llm, contract: contract as Contract },
        createProvider,
        scenarioCount,
        (settings) => checkDryRun(settings, createProvider, performDryRun),
      );
      models.set(key, model);
      for (const text of model.diagnostics) diagnostics.add(text);
      const { failure, record: { budgets } } = model;
      const runTracker = new UsageTracker(budgets.run);
      broker.#pluginStates.set(name, { model, failure, runTracker, consecutiveOutageCount: 0, isStopped: false });
    }
    for (const text of diagnostics) printDiagnostic(text);
    return broker;
  }

  private constructor(createProvider: ProviderFactory, timer: RequestTimer) {
    this.#createProvider = createProvider;
    this.#timer = timer;
  }

  /** Returns undefined for a plugin that was not granted a model. */
  getRecord(plugin: string): LlmRecord | undefined {
    return this.#pluginStates.get(plugin)?.model.record;
  }

  /** Returns the termination of each of the plugin's remaining attempts, if none of them can run. */
  getFailure(plugin: string): Termination | undefined {
    return this.#pluginStates.get(plugin)?.failure;
  }

  /** Ends each of the plugin's remaining attempts with `failure`, before it is launched. */
  setFailure(plugin: string, failure: Termination): void {
    this.#pluginStates.get(plugin)!.failure ??= failure;
  }

  /**
   * Returns the session for a plugin's next attempt, or undefined when that attempt must be skipped.
   * @param repeatIndex Is added to the sampling seed.
   */
  createSession(plugin: string, scenario: string, repeatIndex = 0): Session | undefined {
    const { model: { settings, record }, runTracker, consecutiveOutageCount, isStopped } = this.#pluginStates.get(
      plugin,
    )!;
    if (isStopped) {
      this.skippedAttempts.push({ plugin, scenario });
      return;
    }
    const provider = this.#createProvider({ ...settings, llmSeed: settings.llmSeed + repeatIndex });
    const failure = consecutiveOutageCount >= MAX_CONSECUTIVE_OUTAGES ? CIRCUIT_OPEN : undefined;
    const session = new Session(provider, new UsageTracker(record.budgets.episode, runTracker), this.#timer, failure);
    session.onRunEnded = (termination) => this.setFailure(plugin, termination);
    return session;
  }

  /** Charges the usage of an attempt that completed before `--resume`, so that resuming does not reset a budget. */
  restoreAttempt(receipt: Receipt, run: StoredRun): void {
    if (!receipt.transcript) return;
    const { spent } = run.readJson(receipt.transcript.file, transcriptSchema);
    this.#pluginStates.get(receipt.plugin)?.runTracker.addUsage(spent);
    this.recordOutcome(receipt);
  }

  /** Must be called with each attempt's outcome. It affects the sessions that are created later. */
  recordOutcome({ plugin, outcome }: Pick<Receipt, "plugin" | "outcome">): void {
    const state = this.#pluginStates.get(plugin);
    if (!state) return;
    state.consecutiveOutageCount = outcome === "model-unavailable" ? state.consecutiveOutageCount + 1 : 0;
    const isContractFailure = outcome === "tool-rejected" || outcome === "no-tool-call";
    if (isContractFailure && state.model.settings.stopAtContractFailure) state.isStopped = true;
  }
}
