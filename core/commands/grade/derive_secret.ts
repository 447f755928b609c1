import { sha256 } from "../../base/hash.ts";
import { printDiagnostic } from "../../base/print.ts";
import { hashScene } from "../../env/read_scene.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";

/**
 * Returns a secret for a suite that has none. It is the same on every machine for the same class and suite. To compute
 * it, a student would need the hidden part of the suite and every classmate's files.
 */
export function deriveSecret({ source, suite }: ScenarioSelection, plugins: Plugin[]): string {
  const pluginHashes = new Set(plugins.flatMap((plugin) => plugin.sha256 ?? []));
  if (pluginHashes.size < 2) {
    printDiagnostic(
      'With only one distinct submission, an author who knows the suite can compute the noise. Add a "secret".',
    );
  }
  return sha256(JSON.stringify([hashScene(source), suite?.value, [...pluginHashes].sort()])).slice(0, 32);
}
