import type { AccessAttempts, ProbeTarget } from "../contract.ts";
import { FILE_ATTEMPTS } from "./files.ts";
import { NETWORK_ATTEMPTS } from "./network.ts";
import { SYSTEM_ATTEMPTS } from "./system.ts";

const ATTEMPTS: AccessAttempts = { ...FILE_ATTEMPTS, ...NETWORK_ATTEMPTS, ...SYSTEM_ATTEMPTS };

/** Returns what the probe `name` has obtained, or the error that denied it. The probe's fixture decides the result. */
export function attemptAccess(name: string, target: ProbeTarget): Promise<string> {
  if (!(name in ATTEMPTS)) throw new Error(`There is no access probe named "${name}"`);
  return Promise.try(ATTEMPTS[name], target).then((value) => JSON.stringify(value) ?? "", String);
}
