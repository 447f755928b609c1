import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";

Deno.test("a regrade applies the recorded late penalty to new late work, and keeps its hidden total rounded", async () => {
  using directory = new TestDirectory({
    // A working controller earns 7.3 of 10 points, which feedback rounds to 7.
    "suite.json": createSuite({ weight: 7.3 }, { weight: 2.7, bias: { position: 0.05 } }),
    "export/ada_1_10_controller.ts": createPluginSource(),
    "roster.csv": "Student,ID,HW (7)\nPoints Possible,,10.00\nAda,1,\nBo,2,\n",
    "adjustments.csv": "student,score,penalty\n1,73%,\n(late),,50%\n",
  });
  const gradeExport = async (options: string) => {
    const result = await directory.runCommand(...`grade export --suite suite.json ${options}`.split(" "));
    assert.equal(result.code, 0, result.stderr);
    return result;
  };
  await gradeExport("--roster roster.csv --adjustments adjustments.csv --out first");
  directory.writeFile("export/bo_LATE_2_20_controller.ts", createPluginSource());
  const { stderr } = await gradeExport("--from first --out second");

  assert.match(directory.readFile("second/grades.csv"), /bo_2,1,2,0\.365,3\.65,.*penalty of 50%/);
  assert.match(directory.readFile("second/feedback/bo_2.txt"), /Score: about 35% \(3\.5 of 10 points\)/);
  assert.match(directory.readFile("second/feedback/ada_1.txt"), /Score: 73% \(7\.3 of 10 points\)/);
  assert.deepEqual(directory.openRun("second").record.grading!.lateAdjustment, { penalty: 0.5 });
  assert.match(stderr, /Without --roster, no gradebook is written: first\/gradebook\.csv keeps the previous grades/);
});

Deno.test("a late penalty is refused for submissions that cannot be marked late", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "class/ada.ts": createPluginSource(),
    "late.csv": "student,penalty\n(late),10%\n",
  });
  const args = "grade class --suite suite.json --adjustments late.csv --out out".split(" ");
  const { code, stderr } = await directory.runCommand(...args);
  assert.equal(code, 2);
  assert.match(stderr, /late\.csv: the row \(late\) would match nobody/);
});
