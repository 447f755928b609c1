import assert from "node:assert/strict";
import { zipSync } from "fflate";
import { listExport, openSubmissions } from "../../../core/grading/open_export.ts";
import { readSubmission } from "../../../core/plugins/read_submission.ts";
import { TestDirectory } from "../../support/armlock.ts";

const createController = (comment: string) => `def start(episode): pass # ${comment}`;

/** Returns the format, and each submission with its entry file and files. A directory and its zip must agree. */
async function readExport(files: Record<string, string>) {
  const entries = Object.entries(files).map(([name, text]) => [name, new TextEncoder().encode(text)] as const);
  using directory = new TestDirectory({
    "export.zip": zipSync(Object.fromEntries(entries)),
    ...Object.fromEntries(entries.map(([name, bytes]) => [`export/${name}`, bytes])),
  });
  const results = [];
  for (const name of ["export", "export.zip"]) {
    const listing = await listExport(directory.resolvePath(name), []);
    const submissions = openSubmissions(listing).map((source, index) => {
      const { name, student, late } = listing.submissions[index];
      const { choice, files } = readSubmission(source, { sizeLimit: 1, fileLimit: 20 });
      return [name, student, late && "late", choice.entry, [...files.keys()].sort()].filter(Boolean).join(" | ");
    });
    results.push([listing.format, ...submissions]);
  }
  assert.deepEqual(results[1], results[0]);
  return results[0];
}

Deno.test("a Canvas export has one submission for each student, with the files' names restored", async () => {
  assert.deepEqual(
    await readExport({
      "lovelaceada_1001_501_controller-2.py": createController("ada"),
      "lovelaceada_1001_502_pid_1_2-1.py": "",
      "lovelaceada_1001_503_gains-1.json": "{}",
      "lovelaceada_1001_504_.env": "",
      "team_b_LATE_1002_505_controller.py": createController("first"),
      "team_b_LATE_1002_506_controller-1.py": createController("second"),
      "LATE_anon_a1B2c_507_hw.py": createController("anonymous"),
      "emailed.py": createController("emailed"),
    }),
    [
      "canvas",
      "anon_a1B2c | anon_a1B2c | late | hw.py | hw.py",
      "emailed.py | emailed.py | emailed.py",
      "lovelaceada_1001 | 1001 | controller.py | controller.py,gains-1.json,gains.json,pid_1_2.py",
      "team_b_1002 | 1002 | late | controller-1.py | controller-1.py,controller.py",
    ],
  );
});

Deno.test("files whose names only resemble Canvas's stay separate submissions", async () => {
  for (const names of [["hw_1_2_ada.py", "hw_1_2_bo.py"], ["ada_2027_1_hw.py", "bo_2027_2_hw.py"]]) {
    const [format, ...submissions] = await readExport(Object.fromEntries(names.map((name) => [name, ""])));
    assert.deepEqual([format, submissions.length], [null, 2]);
  }
});

Deno.test("a Moodle export is read with and without a directory for each student", async () => {
  assert.deepEqual(
    await readExport({
      "Ada Lovelace_11_assignsubmission_file/src/controller.py": "",
      "Ada Lovelace_11_assignsubmission_onlinetext/onlinetext.html": "",
      "Bo_12_assignsubmission_file_/hw.py": "",
      "Zoë Z_13_assignsubmission_file_controller.py": "",
      "Zoë Z_13_assignsubmission_file_my_gains.py": "",
    }),
    [
      "moodle",
      "Ada Lovelace_11 | 11 | src/controller.py | controller.py",
      "Bo_12 | 12 | hw.py | hw.py",
      "Zoë Z_13 | 13 | controller.py | controller.py,my_gains.py",
    ],
  );
});

Deno.test("each submitter of a Gradescope export gets the group's files", async () => {
  const metadata = `---
submission_7:
  :submitters:
  - :name: Ada Lovelace
    :sid: '0012'
    :email: ada@example.edu
  - :name: Bo
    :sid:
    :email: bo@example.edu
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: &1 2027-01-05 10:00:00.000000000 Z
    time: *1
  :results:
    output: !binary |-
      AA==
    tests: !ruby/array:Tests []
`;
  assert.deepEqual(
    await readExport({
      "assignment_9_export/submission_metadata.yml": metadata,
      "assignment_9_export/submission_7/controller.py": "",
    }),
    [
      "gradescope",
      "Ada Lovelace_0012 | 0012 | controller.py | controller.py",
      "Bo_bo@example.edu | bo@example.edu | controller.py | controller.py",
    ],
  );
});

Deno.test("a GitHub Classroom clone names each student by user name", async () => {
  assert.deepEqual(
    await readExport({
      "hw-1-submissions/hw-1-ada-l/controller.py": "",
      "hw-1-submissions/hw-1-ada-l/.git/config": "",
    }),
    ["github-classroom", "hw-1-ada-l | ada-l | controller.py | controller.py"],
  );
});

Deno.test("one student's zip is not taken for a class", async () => {
  using directory = new TestDirectory({
    "ada.zip": zipSync({ "hw/controller.py": new Uint8Array() }),
    "cut.zip": "PK",
  });
  await assert.rejects(listExport(directory.resolvePath("ada.zip"), []), /one student's submission/);
  await assert.rejects(listExport(directory.resolvePath("cut.zip"), []), /Download it again/);
});
