import assert from "node:assert/strict";
import { formatCsv } from "../../../core/base/csv.ts";

Deno.test("text that a spreadsheet would evaluate is escaped, and numbers are not", () => {
  const rows = [["=1+1", -1.5], ["+1", -1e-9], ["-2", 0], ["@SUM(A1)", null], ["a;=1+1", 2], ['Zoë, "Z"', 3]];
  assert.equal(
    formatCsv(["name", "value"], rows),
    `\ufeffname,value\n'=1+1,-1.5\n'+1,-1e-9\n'-2,0\n'@SUM(A1),\n"a;=1+1",2\n"Zoë, ""Z""",3\n`,
  );
});

Deno.test("a file with only ASCII characters has no byte-order mark", () => {
  assert.equal(formatCsv(["step", "time"], [[1, 0.005]]), "step,time\n1,0.005\n");
});
