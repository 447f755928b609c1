export const CONTRACTS = ["adapter", "strict", "normalize"] as const;

export type Contract = typeof CONTRACTS[number];

/** The request to the main thread with which the broker obtains the API key. */
export const API_KEY_REQUEST = "api-key";

/** The options for a language model. docs/language-models.md describes them. */
export interface LlmSettings {
  llm: string;
  /** With "mcp", an external agent makes the tool calls, and `llm` is its name. */
  llmApi: "ollama" | "openai" | "mcp";
  /** The server's base URL: `ollamaHost` for Ollama's API, and `llmUrl` for OpenAI's. */
  ollamaHost?: string;
  llmUrl?: string;
  /** The name of the environment variable that holds the API key. The key itself is in no settings object. */
  llmKeyEnv?: string;
  /** The number of attempts that run at once. */
  llmJobs: number;
  /** The number of attempts of each scenario. */
  repeats?: number;
  /** The values of `--llm` and `--contract`, as "model" and "contract". `llm` and `contract` are the first ones. */
  modelAxes?: Record<string, readonly string[]>;
  allowCloud: boolean;
  contract: Contract;
  retries: number;
  llmTemperature: number;
  llmSeed: number;
  /** The size of the context window [tokens]. */
  llmContext: number;
  /** Set by preflight if the model supports no longer context than `llmContext`. */
  isContextAtModelLimit?: boolean;
  /** The maximum length of one reply [tokens]. */
  llmOutput: number;
  llmThink: "off" | "on" | "low" | "medium" | "high";
  /** How long the server keeps the model loaded [s]. */
  llmKeepAlive: number;
  /** The timeout of one request [s]. */
  llmTimeout: number;
  /** The budget of one episode. */
  llmRequests: number;
  llmTokens: number;
  llmSeconds: number;
  /** The budget of one plugin over the run. Each defaults to the sum of its episodes' budgets. */
  llmRunRequests?: number;
  llmRunTokens?: number;
  llmRunSeconds?: number;
  stopAtContractFailure?: boolean;
}

/** An amount of model usage, either consumed or allowed by a budget. */
export interface ModelUsage {
  requests: number;
  /** The sum of input and output tokens. */
  tokens: number;
  /** The wall-clock time spent waiting for replies. */
  seconds: number;
}

/** The source of `llm` in run.json. A field that the server did not report is null. */
export interface LlmRecord {
  model: string;
  api: LlmSettings["llmApi"];
  host: string;
  contract: Contract;
  retries: number;
  /** The fields of every inference request, apart from its messages and tools. */
  request: Record<string, unknown>;
  budgets: { episode: ModelUsage; run: ModelUsage };
  server: { version: string | null; cloudDisabled: boolean | null };
  digest: string | null;
  capabilities: string[] | null;
  /** The longest context that the model supports [tokens]. */
  contextLength: number | null;
  /** The model's chat template and default sampling parameters remain in effect. */
  templateSha256: string | null;
  template: string | null;
  parameters: string | null;
  /** Whether the model has a built-in system prompt, which the plugin's system prompt replaces. */
  systemReplaced: boolean | null;
  /** "passed", or the reason why preflight failed. */
  preflight: string;
  /** The checks that the provider could not make. */
  unchecked: string[];
  warning?: string;
}
