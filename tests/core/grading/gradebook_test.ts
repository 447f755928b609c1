import assert from "node:assert/strict";
import type { CourseExport } from "../../../core/grading/course_export.ts";
import { formatGradebook, listMissingStudents, readRoster } from "../../../core/grading/gradebook.ts";
import { TestDirectory } from "../../support/armlock.ts";

const GRADES = new Map([["ada", { score: 0.875, points: 7 }], ["bo", { score: null, points: null }]]);
const CANVAS_ROSTER = `Student,ID,SIS User ID,Section,HW 1 (70),HW 2 (71),Current Score
,,,,,Manual Posting,
    Points Possible,,,,10.00,20.00,(read only)
"Lovelace, Ada",11,0012,=A,-1.00,,90.00
"Bo, B",12,0013,A,9.00,3.00,
"Cy, C",13,0014,A,,,
"Di, D",14,0015,A,,EX,
`;

function fillRoster(text: string, format: CourseExport["format"], column?: string, adaId = "11") {
  using directory = new TestDirectory({ "roster.csv": text });
  const submissions = [
    { name: "ada", student: adaId, fullName: format === "moodle" ? "Ada Lovelace" : undefined, parts: [] },
    { name: "bo", student: "12", parts: [] },
  ];
  const roster = readRoster(directory.resolvePath("roster.csv"), column, { format, submissions });
  return { text: formatGradebook(roster, GRADES), missing: listMissingStudents(roster) };
}

Deno.test("a Canvas gradebook gets scaled scores, and keeps every other cell", () => {
  const expected = CANVAS_ROSTER.replace("-1.00,,", "-1.00,17.50,");
  assert.deepEqual(fillRoster(CANVAS_ROSTER, "canvas", "hw 2"), { text: expected, missing: ["Cy, C (13)"] });
  assert.equal(fillRoster(CANVAS_ROSTER, "gradescope", "HW 2 (71)", "0012").text, expected);
  const german = "\ufeffStudent;ID;HW (70)\r\n    Points Possible;;10,00\r\nAda;11;\r\n";
  assert.equal(fillRoster(german, "canvas").text, german.replace("11;", "11;8,75"));
});

Deno.test("a Moodle worksheet is matched by participant, and a Moodle gradebook by name", () => {
  const worksheet = 'Identifier,Full name,Grade,Maximum Grade,Feedback comments\nParticipant 11,Ada,,100.00,"a\nb"\n';
  assert.equal(fillRoster(worksheet, "moodle").text, worksheet.replace("Ada,,", "Ada,87.50,"));
  assert.deepEqual(fillRoster(`${worksheet}Total,,,100.00,`, "moodle").missing, []);
  const gradebook = "First name,Last name,Email address,Assignment: HW (Real)\nAda,Lovelace,a@example.edu,-\n";
  assert.equal(fillRoster(gradebook, "moodle").text, gradebook.replace(",-", ",7.00"));
  assert.throws(
    () => fillRoster(`${gradebook}Ada,Lovelace,b@example.edu,-`, "moodle"),
    /row 3: row 2 also matches ada/,
  );
});

Deno.test("a roster that could be filled in wrongly is refused", () => {
  assert.throws(() => fillRoster(CANVAS_ROSTER, "canvas"), /--column with one of: "HW 1 \(70\)", "HW 2 \(71\)"/);
  assert.throws(() => fillRoster(CANVAS_ROSTER, "canvas", "ID"), /"ID" is not exactly one/);
  assert.throws(() => fillRoster(CANVAS_ROSTER, "canvas", "Current Score"), /"\(read only\)", not a positive number/);
  assert.throws(() => fillRoster(CANVAS_ROSTER, "gradescope", "HW 1"), /No row .* has the id of a submission/);
  assert.throws(() => fillRoster(CANVAS_ROSTER.replace(",13,", ",1.3E+1,"), "canvas", "HW 1"), /reformatted the id/);
  assert.throws(() => fillRoster(CANVAS_ROSTER.replace(/.*Possible.*\n/, ""), "canvas", "HW 1"), /Points Possible/);
});
