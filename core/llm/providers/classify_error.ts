// Attributes a failed request. One set of rules serves both APIs, because the same servers are behind both.
import type { ErrorCategory, ProviderError } from "./provider.ts";

/** The first rule that matches the status and the message applies. */
const RULES: [statuses: number[], pattern: RegExp, category: ErrorCategory][] = [
  [[429], /insufficient_quota/, "unavailable"],
  [[429, 503, 529], /^/, "overloaded"],
  [[500], /^(\w+ runner |llama.server process|an error was encountered while running|POST predict)/i, "unavailable"],
  [[500], /^template:/, "invalid-request"],
  [[500], /^tools param requires/, "unavailable"],
  // A parser's message quotes model output, which a plugin controls and which could match the later rules.
  [[500], /tool|pars(e|ing)|^(XML syntax|expected element|EOF$)|token repeat limit/i, "invalid-output"],
  [[500], /^(invalid character|unexpected end of JSON|json: cannot unmarshal|empty function name)/, "invalid-output"],
  [[400], /tool_use_failed|^failed to (parse tool call|call a function)/i, "invalid-output"],
  [[400, 500], /context[ _](length|size|window)|(input|prompt).* too long/i, "context-overflow"],
  // The server or the model does not accept the operator's options, whatever the plugin sends.
  [[400], /does not support|unsupported[ _](parameter|value)|enable-auto-tool-choice|API key/i, "unavailable"],
  [[400, 413, 422], /^/, "invalid-request"],
  [[500], /runner|llama.server|load(ing)? model|memory|health resp/i, "unavailable"],
  [[500], /^/, "unknown"],
];

export function classifyError({ status, message }: ProviderError): ErrorCategory {
  return RULES.find(([statuses, pattern]) => statuses.includes(status!) && pattern.test(message))?.[2] ?? "unavailable";
}
