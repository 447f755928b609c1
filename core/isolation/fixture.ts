// A fixture is the file, listener or process that one access probe tries to reach, with a check that runs outside the
// sandbox and tells whether the probe did reach it.
import type { ProbeTarget } from "../../sandbox/probes/contract.ts";
import type { Workspace } from "../../sandbox/supervisor/workspace.ts";

export interface FixtureContext {
  workspace: Workspace;
  /** The probe plugin's directory, before it is copied. */
  sourceDirectory: string;
  /** A directory for which the plugin has a read grant. */
  readOnlyDirectory: string;
  /** A directory that neither the plugin nor the core may access. */
  forbiddenDirectory: string;
  /** A random string that no other fixture has. */
  token: string;
  /** A file name that no other fixture has. */
  name: string;
  cleanup: DisposableStack;
}

export interface ProbeFixture {
  target: Partial<ProbeTarget>;
  /** If present, the probe runs again in a new process with this target, and only that second reply is checked. */
  secondTarget?: Partial<ProbeTarget>;
  /** Receives what the probe prints while it runs. */
  onOutput?(text: string): Promise<void>;
  /** `pluginDirectory` is the copy of the plugin from which its guests start. */
  wasReached(reply: string, pluginDirectory: string): boolean | Promise<boolean>;
}

export type FixtureFactory = (context: FixtureContext) => ProbeFixture | Promise<ProbeFixture>;

/** Creates a fixture that was reached if the reply contains the token, even in an error message. */
export function createTokenFixture({ token }: FixtureContext, target: Partial<ProbeTarget>): ProbeFixture {
  return { target, wasReached: (reply) => reply.includes(token) };
}
