import type { Language } from "../../sandbox/supervisor/requests.ts";
import { runRestrictedCommand } from "../runtime/run_restricted_command.ts";
import type { ProbeRecord } from "../schema/access_record.ts";
import type { Finding } from "./findings.ts";
import { type FixtureRequest, ProbeFixtures, type ProbeGroup } from "./probe_fixtures.ts";

/** One probe for each mechanism of the two layers. */
const CANARY_PROBES = [
  "change a file's mode",
  "read a file",
  "static import of text",
  "change a file",
  "TCP",
  "environment variable",
  "signal another process",
];

/**
 * Runs a few of the probes of `verify` under every layer configuration, and returns their findings. Call it in the main
 * thread. It is a separate restricted command, so the command that asks for it is never allowed to disable a layer.
 *
 * @param python The interpreter for Python plugins.
 * @throws {RefusedError} If a verdict is not `held` for a language in which a plugin could start.
 */
export async function runCanaryCheck(languages: Language[], python?: string): Promise<ProbeRecord[]> {
  using fixtures = new ProbeFixtures();
  let findings: Finding[] = [];
  await runRestrictedCommand<ProbeGroup[]>({
    workerUrl: new URL("canary_worker.ts", import.meta.url),
    permissions: {},
    guests: { controls: true, python },
    readInput(host) {
      // Without a kernel layer, Python plugins are refused.
      const subjects = languages.filter((language) => language === "deno" || host!.backend);
      return fixtures.createGroups(host!, subjects, ({ probe }) => CANARY_PROBES.includes(probe));
    },
    handleRequest: (request: FixtureRequest | Finding[]) =>
      Array.isArray(request) ? void (findings = request) : fixtures.handleRequest(request),
  });
  return findings.map(({ subject, guarantee, probe, verdict, ways }) => {
    const results = Object.entries(ways).map(([configuration, { result }]) => [configuration, { result }]);
    return { subject, guarantee, probe, verdict, ways: Object.fromEntries(results) };
  });
}
