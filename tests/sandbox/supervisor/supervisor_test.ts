import assert from "node:assert/strict";
import { chooseBackend } from "../../../core/runtime/choose_backend.ts";
import { SupervisorClient } from "../../../sandbox/client/supervisor_client.ts";
import type { GuestSpec } from "../../../sandbox/supervisor/requests.ts";
import { Supervisor } from "../../../sandbox/supervisor/supervisor.ts";
import { createWorkspace } from "../../../sandbox/supervisor/workspace.ts";

Deno.test("a supervisor without controls refuses every request to disable a layer", async () => {
  const workspace = createWorkspace();
  await using _cleanupProcess = workspace.cleanupProcess;
  const supervisor = new Supervisor({ workspace, backend: chooseBackend() });
  const { port1, port2 } = new MessageChannel();
  using _ = { [Symbol.dispose]: () => (supervisor.close(), port1.close(), port2.close()) };
  supervisor.serve(port1);
  const client = new SupervisorClient(port2);
  const limits = { cpuSeconds: 1, memoryBytes: 2 ** 28, diskBytes: 0 };
  for (const language of ["deno", "python"] as const) {
    for (const without of [["runtime"], ["kernel"], ["runtime", "kernel"]] as GuestSpec["without"][]) {
      const spec: GuestSpec = { language, pluginDirectory: workspace.core, read: [], net: [], limits, without };
      await assert.rejects(client.launch(spec), /Only verify may disable a confinement layer/);
    }
  }
});
