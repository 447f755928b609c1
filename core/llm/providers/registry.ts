// The only module outside a provider's own files that names an HTTP implementation of ModelProvider.
import type { LlmSettings } from "../../schema/llm_settings.ts";
import type { ModelProvider } from "./provider.ts";
import type { Connection } from "./transport.ts";

export type ProviderFactory = (settings: LlmSettings, transport?: typeof fetch) => ModelProvider;

/** Loads the client library of `api` alone, because loading one takes longer than a short episode. */
export async function loadProviderFactory(api: LlmSettings["llmApi"], apiKey?: string): Promise<ProviderFactory> {
  const Provider: new (settings: LlmSettings, connection: Connection) => ModelProvider = api === "openai"
    ? (await import("./openai.ts")).OpenAiClient
    : (await import("./ollama.ts")).OllamaClient;
  return (settings, transport) => new Provider(settings, { transport, apiKey });
}
