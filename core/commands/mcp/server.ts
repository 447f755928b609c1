// The MCP server. It runs in the main thread, which stays responsive while the command's worker simulates.
import process from "node:process";
import { Server, type Tool } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { VERSION } from "../../base/installation.ts";
import { printDiagnostic } from "../../base/print.ts";
import type { AgentBridge, CallRequest } from "./agent_bridge.ts";

/** A client need not show a server's instructions to its model, so the task is also the result of this tool. */
const TASK_TOOL: Tool = {
  name: "get_task",
  description: "Get the current task and the state of the arm. Call this first. It moves nothing.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true },
};

/** Serves until standard input ends. Returns at once if the run ends before it needs a tool call. */
export async function serveAgent(bridge: AgentBridge): Promise<void> {
  const firstRequest = await bridge.waitForRequest();
  if (!firstRequest) return;
  const inputClosed = new Promise((resolve) => process.stdin.once("end", resolve).once("close", resolve));
  const onerror = ({ message }: Error): void => printDiagnostic(`MCP: ${message}`);
  const connection = serveStdio(() => createServer(bridge, firstRequest), { onerror });
  await inputClosed;
  bridge.disconnect();
  await connection.close();
}

/** The SDK's low-level server validates no tool call, so each reaches the broker, which validates and records it. */
function createServer(bridge: AgentBridge, { system, task, tools }: CallRequest): Server {
  const server = new Server({ name: "armlock", version: VERSION }, {
    capabilities: { tools: {} },
    instructions: `${system}\n${task}`,
  });
  const agentTools = tools.map(({ function: { name, description, parameters } }): Tool => (
    { name, description, inputSchema: JSON.parse(JSON.stringify(parameters)) }
  ));
  server.setRequestHandler("tools/list", () => ({ tools: [TASK_TOOL, ...agentTools] }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: toolArguments = {} } }) => {
    const { text, isError } = name === TASK_TOOL.name
      ? { text: await bridge.describeTask(), isError: false }
      : await bridge.callTool({ name, arguments: toolArguments });
    return { content: [{ type: "text", text }], isError };
  });
  return server;
}
