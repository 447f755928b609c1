import type { LayerConfiguration } from "../../core/isolation/findings.ts";
import type { VerifyReport } from "../../core/commands/verify/report.ts";
import { chooseCompilers } from "./v8_flags.ts";

export async function executeCommand([program, ...args]: string[], options: Deno.CommandOptions = {}) {
  const env = { NO_COLOR: "1", ARMLOCK_CWD: "", ARMLOCK_KERNEL: "", ...chooseCompilers(args), ...options.env };
  const { code, stdout, stderr } = await new Deno.Command(program, { ...options, args, env }).output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

/** Runs `verify --json`. `armlock` is the command line that starts Armlock. */
export async function runVerify(armlock: string[], args: string[], options?: Deno.CommandOptions) {
  const { code, stdout, stderr } = await executeCommand([...armlock, "verify", "--json", ...args], options);
  if (stdout === "") throw new Error(stderr);
  return { code, ...JSON.parse(stdout) as VerifyReport };
}

/** Returns the layer configurations, including the control, under which the probe `name` worked. */
export function listSuccessfulConfigurations({ probes }: VerifyReport, name: string, subject?: string) {
  const { ways } = probes.find((each) => each.probe === name && each.subject === (subject ?? each.subject))!;
  return (Object.keys(ways) as LayerConfiguration[]).filter((configuration) =>
    ways[configuration]!.result === "worked"
  );
}
