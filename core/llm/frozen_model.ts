import { sha256 } from "../base/hash.ts";
import type { LlmRecord } from "../schema/llm_settings.ts";

/**
 * Extends a plugin's frozen hash to its model: the digest, the contract, the fields of a request (with the model's name
 * and the sampling options) and the budgets of an episode. The server's address is not covered.
 */
export function computeFrozenModelHash(pluginHash: string, record: LlmRecord): string {
  const { api, digest, contract, retries, request: { keep_alive: _, ...request }, budgets } = record;
  return sha256(JSON.stringify([pluginHash, api, digest, contract, retries, request, budgets.episode]));
}
