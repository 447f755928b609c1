import { InputError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { NumericTable } from "../../base/npy.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";

/** @throws {InputError} If the trace file does not have the hash in `receipt`. */
export function readVerifiedTrace(run: StoredRun, receipt: Receipt): NumericTable {
  const trace = run.readTrace(receipt);
  const { file, sha256: expectedHash } = receipt.trace;
  if (sha256(run.readFile(file)) === expectedHash) return trace;
  throw new InputError(`${file} does not have the hash in its receipt`);
}
