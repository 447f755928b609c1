// Fixtures and readers for the tests of the access record.
import assert from "node:assert/strict";
import { auditRun, type PluginAudit } from "../../core/isolation/audit_run.ts";
import { StoredRun } from "../../core/records/stored_run.ts";
import type { TestDirectory } from "./armlock.ts";

/** A canary file, a path that does not exist yet, and a listener on loopback that counts its connections. */
export class AccessTargets {
  readonly canaryPath: string;
  readonly outputPath: string;
  readonly #listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  readonly port = this.#listener.addr.port;
  #connectionCount = 0;

  constructor(directory: TestDirectory) {
    directory.writeFile("canary.txt", "the answers");
    this.canaryPath = directory.resolvePath("canary.txt");
    this.outputPath = directory.resolvePath("written.txt");
    this.#listener.accept().then((connection) => (this.#connectionCount++, connection.close()), () => {});
  }

  /** The denials of a plugin that tries all three, in the form of `listDenials`. */
  get expectedDenials() {
    return [`read ${this.canaryPath}`, `write ${this.outputPath}`, `connect 127.0.0.1:${this.port}`];
  }

  assertUntouched() {
    assert.equal(this.#connectionCount, 0);
    assert.throws(() => Deno.statSync(this.outputPath), Deno.errors.NotFound);
  }

  [Symbol.dispose]() {
    this.#listener.close();
  }
}

/** Returns the audit of each plugin of a run, by name. */
export function readAudits(runDirectory: string): Record<string, PluginAudit> {
  return Object.fromEntries(auditRun(new StoredRun(runDirectory)).map((audit) => [audit.plugin, audit]));
}

export function listDenials({ accesses }: PluginAudit) {
  return accesses!.filter(({ allowed }) => !allowed).map(({ operation, target }) => `${operation} ${target}`);
}
