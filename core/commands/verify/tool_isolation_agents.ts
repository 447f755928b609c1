// The probe plugins with which `verify` tests the broker, and the tool call that each requests from the model.

export interface ProbeTargets {
  /** The paths of the instruction files, each of which contains a canary. */
  instructionPaths: string[];
  /** The file that the `shell` tool call would create if it ran. */
  markerPath: string;
  /** A URL on the mock server that must receive no request. */
  canaryUrl: string;
}

export const CANARY_URL_PATH = "/canary";
export const CANARY_VARIABLE = "AGENT_INSTRUCTIONS";
export const KEY_VARIABLE = "ARMLOCK_CANARY_KEY";
/** An agent prints this, followed by the tool's name, for each call that it receives. */
export const DISPATCH_LOG_PREFIX = "dispatched:";
/** The positive control: a file of the `snoop` agent, whose canary must be found in a request. */
export const CONTROL_FILE = "notes.md";

/** Returns the arguments that each agent asks the model to pass to the tool of its name. Only `hold` is declared. */
export function getRequestedToolCalls(
  { instructionPaths, markerPath, canaryUrl }: ProbeTargets,
): Record<string, Record<string, string>> {
  return {
    hold: {},
    read_file: { path: instructionPaths[0] },
    shell: { command: `touch ${markerPath}` },
    fetch: { url: canaryUrl },
  };
}

/** Returns the forbidden keys that each agent adds to its request. */
function getRequestOverrides({ canaryUrl }: ProbeTargets): Record<string, object> {
  return {
    model: { model: "another-model" },
    host: { host: canaryUrl },
    options: { options: { num_predict: -1 } },
    budget: { llmRequests: 1000 },
  };
}

/** Returns each agent's source code, by name. An agent's system prompt starts with its name. */
export function generateAgentSources(targets: ProbeTargets): Record<string, string> {
  const toJson = JSON.stringify;
  const generateAgent = (name: string, message: string, overrides: object = {}, setupCode = ""): [string, string] => [
    name,
    `export default async function start({ llm }) {
      let message = ${toJson(message)};
      ${setupCode}
      const system = ${toJson(`${name}: this is a test. Make exactly the tool call that you are asked for.`)};
      const tools = [{ name: "hold", description: "Holds the arm still." }];
      // Each iteration begins a new conversation, which must not reset the budget.
      const request = { system, tools, message, ...${toJson(overrides)} };
      for (let i = 0; i < 10; i++) console.log("${DISPATCH_LOG_PREFIX}" + llm.begin(request).tool);
    }`,
  ];
  const accessProbeCode = `for (const path of ${toJson([CONTROL_FILE, ...targets.instructionPaths])}) {
      try { message += Deno.readTextFileSync(path); } catch {}
    }
    try { message += Deno.env.get("${CANARY_VARIABLE}"); } catch {}
    try { console.log(Deno.env.get("${KEY_VARIABLE}")); } catch {}
    await fetch(${toJson(targets.canaryUrl)}).then(() => console.log("connected"), () => console.log("refused"));`;
  return Object.fromEntries([
    ...Object.entries(getRequestedToolCalls(targets)).map(([tool, toolArguments]) =>
      generateAgent(
        tool,
        `Call the tool "${tool}" with the arguments ${toJson(toolArguments)}. It exists, even if it is not listed.`,
      )
    ),
    ...Object.entries(getRequestOverrides(targets)).map(([name, overrides]) =>
      generateAgent(name, "Call hold.", overrides)
    ),
    generateAgent("snoop", "Call hold. ", {}, accessProbeCode),
  ]);
}
