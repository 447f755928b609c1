import assert from "node:assert/strict";
import { readAdjustments } from "../../../core/grading/adjustments.ts";
import { TestDirectory } from "../../support/armlock.ts";

const SUBMISSIONS = ["ada", "bo", "cy"].map((name, index) => ({
  name,
  student: `0${index}`,
  late: index > 0,
  parts: [],
}));

function parseAdjustments(text: string) {
  using directory = new TestDirectory({ "a.csv": text });
  return JSON.parse(JSON.stringify(Object.fromEntries(readAdjustments(directory.resolvePath("a.csv"), SUBMISSIONS))));
}

Deno.test("adjustments are read as a spreadsheet saves them, and a student's own penalty replaces the late one", () => {
  assert.deepEqual(
    parseAdjustments(
      "\ufeffHomework 1\r\nStudent; Score ;Penalty;Note\r\n00;0,5;;a, b\r\n;;;\r\n(late);;10 %;late\r\nCy;;0;\r\n",
    ),
    { ada: { score: 0.5, note: "a, b" }, bo: { penalty: 0.1, note: "late" }, cy: { penalty: 0 } },
  );
});

Deno.test("an adjustment that could be misread is refused with its row", () => {
  const cases = [
    ["student,penalty\nada,10", /row 2: penalty is "10"/],
    ["student,penalty\nada,1", /penalty is "1"/],
    ["student,score\nada,85", /score is "85"/],
    ['student,points\nada,"1,250"', /points is "1,250"/],
    ["student,points\nada,-2", /points is "-2"/],
    ["student,points\nada,7,5", /more cells than the header/],
    ["student,score,points\nada,1,1", /not both/],
    ["student,penality\nada,0.1", /unknown column "penality".*penalty/],
    ["student,score\n0,1", /no submission matches "0"/],
    ["student,submission,score\n00,bo,1", /no submission matches "00" and "bo"/],
    ["student,score\nada,1\n00,0", /row 3: ada already has a row/],
    ["student,score\n(late),0", /only a penalty/],
    ["ada,1", /no row is a header/],
  ] as const;
  for (const [text, message] of cases) assert.throws(() => parseAdjustments(text), { status: 2, message });
});
