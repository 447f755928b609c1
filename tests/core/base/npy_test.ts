import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { decodeNpy, encodeNpy, getRowWidth } from "../../../core/base/npy.ts";
import { StoredRun } from "../../../core/records/stored_run.ts";
import { FIXTURES, TestDirectory } from "../../support/armlock.ts";

const name = fc.string({ unit: "binary", minLength: 1 });
const column = fc.oneof(fc.record({ name }), fc.record({ name, size: fc.integer({ min: 1, max: 5 }) }));
const table = fc.tuple(fc.array(column, { minLength: 1, maxLength: 5 }), fc.nat(4)).chain(([columns, rowCount]) => {
  const length = rowCount * getRowWidth(columns);
  return fc.float64Array({ minLength: length, maxLength: length })
    .map((values) => ({ columns: columns.map((column) => ({ ...column })), values }));
});

Deno.test("decodeNpy inverts encodeNpy, and rejects a truncated file", async () => {
  await fc.assert(
    fc.property(table, fc.nat(), (expected, truncatedLength) => {
      const bytes = Buffer.concat(encodeNpy(expected));
      assert.deepEqual(decodeNpy(bytes), expected);
      assert.equal(decodeNpy(bytes.subarray(0, truncatedLength % bytes.length)), undefined);
    }),
    { seed: 1 },
  );
});

function runPython(code: string, ...args: string[]) {
  try {
    return new Deno.Command("python3", { args: ["-c", code, ...args] }).outputSync();
  } catch {
    return undefined;
  }
}

Deno.test("numpy.load reads a trace", { ignore: !Deno.env.has("CI") && !runPython("import numpy")?.success }, () => {
  const run = new StoredRun(`${FIXTURES}/released/1-run`);
  const receipt = run.readReceipts().find(({ outcome }) => outcome === "success")!;
  using directory = new TestDirectory({ "trace.npy": Buffer.concat(encodeNpy(run.readTrace(receipt))) });
  const { stdout } = runPython(
    "import sys, numpy; t = numpy.load(sys.argv[1]); print([len(t), *t['position'][-1].tolist()])",
    directory.resolvePath("trace.npy"),
  )!;
  assert.deepEqual(JSON.parse(new TextDecoder().decode(stdout)), [receipt.steps, ...receipt.final.position]);
});
