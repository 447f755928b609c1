import type { Backend } from "../../../sandbox/confinement/confine.ts";
import { formatTable } from "../../base/format.ts";
import { VERSION } from "../../base/installation.ts";
import {
  describeProblems,
  type Finding,
  GUARANTEES,
  type LayerConfiguration,
  type Subject,
} from "../../isolation/findings.ts";
import type { CommandContext } from "../../runtime/context.ts";
import type { Permissions } from "../../runtime/permissions.ts";
import type { ToolCheckResult } from "./tool_isolation.ts";

/** The output of `verify --json`. */
export interface VerifyReport {
  /** True only if every probe has held and every tool check holds. */
  holds: boolean;
  /** An ISO 8601 timestamp. */
  date: string;
  versions: { armlock: string; deno: string };
  system: string;
  kernel: Backend | null;
  /** The permissions of the command's worker. It never has env, sys, run, ffi or import. */
  core: Permissions;
  notes: string[];
  probes: Finding[];
  tools: ToolCheckResult[];
}

const SUBJECT_TITLES: Record<Subject, string> = {
  deno: "A TypeScript plugin",
  python: "A Python plugin",
  core: "The core",
};

const TOOL_VERDICT_LABELS: Record<string, string> = { holds: "held", fails: "failed", "not-shown": "not shown" };

const LEGEND =
  `Each probe runs unconfined as a control, under each layer alone, and under both. Its result is determined outside
the sandbox: from a returned token, a changed file, a connection to a listener, or an episode's receipt.
The verdict is "held" only if the control worked and the probe was stopped in every other column.`;

export function createReport(
  probes: Finding[],
  tools: ToolCheckResult[],
  notes: string[],
  { permissions, sandbox }: CommandContext,
): VerifyReport {
  return {
    holds: probes.every(({ verdict }) => verdict === "held") && tools.every(({ verdict }) => verdict === "holds"),
    date: new Date().toISOString(),
    versions: { armlock: VERSION, deno: Deno.version.deno },
    system: Deno.build.target,
    kernel: sandbox.backend ?? null,
    core: permissions,
    notes,
    probes,
    tools,
  };
}

export function formatReport({ holds, versions, system, kernel, core, notes, probes, tools }: VerifyReport): string {
  const permissionLines = Object.entries(core)
    .map(([name, targets]) => `  ${name.padEnd(5)}  ${targets.join(", ") || "none"}`);
  const toolRows = tools
    .map((
      { check, mode, verdict, evidence },
    ) => [`- ${check}`, mode, verdict === "fails" ? "FAILS" : verdict, evidence]);
  const totals = [formatVerdictCounts(probes, "probes"), formatVerdictCounts(tools, "tool checks")].filter(Boolean);
  return [
    `Armlock ${versions.armlock} on ${system}\n` +
    `  runtime layer  the permissions of Deno ${versions.deno}\n` +
    `  kernel layer   ${kernel ? `${kernel}, seccomp, rlimits` : "none on this system"}`,
    probes.length > 0 && LEGEND,
    ...Map.groupBy(probes, ({ subject }) => subject).values().map(formatSubjectTable),
    [
      "The core held these permissions, and no env, sys, run, ffi or import:",
      ...permissionLines,
      "With --engine native, it also calls MuJoCo's library, which they do not restrict.",
    ].join("\n"),
    tools.length > 0 && formatTable([GUARANTEES.tools, "model", "verdict", "evidence"], toolRows),
    notes.join("\n"),
    describeProblems(probes).join("\n"),
    `${holds ? "Isolation holds" : "Isolation is NOT shown"}. ${totals.join(" ")}`,
  ].filter(Boolean).join("\n\n");
}

function formatVerdictCounts(rows: { verdict: string }[], noun: string): string {
  const counts = [...Map.groupBy(rows, ({ verdict }) => TOOL_VERDICT_LABELS[verdict] ?? verdict)]
    .map(([label, { length }]) => `${length} ${label}`);
  return counts.length > 0 ? `Of ${rows.length} ${noun}: ${counts.join(", ")}.` : "";
}

/** All `findings` have the same subject. */
function formatSubjectTable(findings: Finding[]): string {
  const configurations = Object.keys(findings[0].ways) as LayerConfiguration[];
  const rows = [...Map.groupBy(findings, ({ guarantee }) => guarantee)].flatMap(([guarantee, group]) => [
    [GUARANTEES[guarantee], ...configurations.map(() => ""), ""],
    ...group.map((finding) => [
      `- ${finding.probe}`,
      ...configurations.map((configuration) => formatResult(finding, configuration)),
      finding.verdict === "held" ? "held" : finding.verdict.toUpperCase(),
    ]),
  ]);
  return formatTable([SUBJECT_TITLES[findings[0].subject], ...configurations, "verdict"], rows);
}

/** An unexpected result is in upper case. */
function formatResult({ ways }: Finding, configuration: LayerConfiguration): string {
  const { result } = ways[configuration]!;
  if (configuration === "control") return result === "worked" ? result : "FAILED";
  return result === "stopped" ? result : result.toUpperCase();
}
