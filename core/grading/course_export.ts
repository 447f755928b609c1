// Groups the top-level entries of a course system's export by student.
import { InputError } from "../base/errors.ts";
import type { ExportFormat, SubmissionRecord } from "../schema/grading_record.ts";

/** A file or a directory at the top level of an export. */
export interface ExportEntry {
  name: string;
  isDirectory: boolean;
}

export interface SubmissionPart extends ExportEntry {
  /** The name under which a file was uploaded, if the course system has prefixed it. */
  uploadedName?: string;
}

export interface ExportedSubmission extends Pick<SubmissionRecord, "name" | "student" | "late" | "uploadPrefix"> {
  fullName?: string;
  email?: string;
  /** In the order of upload, where the export shows it. */
  parts: SubmissionPart[];
}

export interface CourseExport {
  format: ExportFormat | null;
  submissions: ExportedSubmission[];
}

const GRADESCOPE_METADATA_FILE = "submission_metadata.yml";

/** NAME_[LATE_]USER_ATTACHMENT_FILE, as in Canvas's lib/content_zipper.rb. An anonymous user has no NAME. */
const CANVAS_FILE =
  /^(?:(?=(?:LATE_)?anon_)|(?<name>.+?)_)(?<late>LATE_|late_)?(?<id>\d+|anon_[^_]+)_(?:(?<attachment>\d+)_(?<file>.+)|(?:text|link)\.html)$/s;
/** NAME_PARTICIPANT_assignsubmission_PLUGIN[_FILE], as in Moodle's mod/assign/classes/downloader.php. */
const MOODLE_ENTRY = /^(?<name>.+?)_(?<id>\d+)_assignsubmission_[a-z0-9]+(?:_(?<file>.*))?$/s;

/**
 * Detects the format. An entry that the format does not explain, such as a file that was sent by email, is a submission
 * of its own.
 *
 * @param directoryName The base name of the directory that has the entries.
 * @param readFile Reads one of the entries.
 */
export async function groupExportEntries(
  entries: ExportEntry[],
  directoryName: string,
  readFile: (name: string) => Uint8Array,
): Promise<CourseExport> {
  const hasMetadata = entries.some(({ name }) => name === GRADESCOPE_METADATA_FILE);
  const studentEntries = entries.filter(({ name }) => name !== GRADESCOPE_METADATA_FILE);
  const interpretations: [ExportFormat, ExportedSubmission[]][] = hasMetadata
    ? [["gradescope", await groupGradescopeEntries(studentEntries, readFile(GRADESCOPE_METADATA_FILE))]]
    : [
      ["moodle", groupMoodleEntries(entries)],
      ["canvas", groupCanvasEntries(entries)],
      ["github-classroom", groupClassroomEntries(entries, directoryName)],
    ];
  const [format = null, submissions = []] =
    interpretations.find(([, groups]) =>
      hasMetadata || 2 * groups.flatMap(({ parts }) => parts).length >= entries.length
    ) ??
      [];
  const groupedNames = new Set(submissions.flatMap(({ parts }) => parts.map(({ name }) => name)));
  const otherSubmissions = studentEntries.filter(({ name }) => !groupedNames.has(name))
    .map((entry) => ({ name: entry.name, parts: [entry] }));
  const sortedSubmissions = [...submissions, ...otherSubmissions].sort((a, b) =>
    +(a.name > b.name) - +(a.name < b.name)
  );
  return {
    format,
    // Different names that are not UTF-8 can decode to the same string.
    submissions: sortedSubmissions.map((submission, index) =>
      submission.name === sortedSubmissions[index - 1]?.name
        ? { ...submission, name: `${submission.name} (${index + 1})` }
        : submission
    ),
  };
}

export function isMoodleEntry(name: string): boolean {
  return MOODLE_ENTRY.test(name);
}

/** Returns, for each value of the pattern's `id` group, the entries that match and their groups. */
function groupByStudent(
  entries: ExportEntry[],
  pattern: RegExp,
): { entry: ExportEntry; fields: Record<string, string> }[][] {
  const matches = entries.flatMap((entry) => {
    const fields = pattern.exec(entry.name)?.groups;
    return fields ? [{ entry, fields }] : [];
  });
  return [...Map.groupBy(matches, ({ fields }) => fields.id).values()];
}

function groupCanvasEntries(entries: ExportEntry[]): ExportedSubmission[] {
  const groups = groupByStudent(entries.filter(({ isDirectory }) => !isDirectory), CANVAS_FILE);
  // Names such as hw_1_2_ada.py and hw_1_2_bo.py, or ada_2027_1_a.py and bo_2027_2_a.py, are of different students.
  const isConsistent = groups.every((group) =>
    new Set(group.map(({ fields }) => fields.name)).size === 1 &&
    new Set(group.map(({ fields }) => fields.attachment)).size === group.length
  );
  if (!isConsistent) return [];
  return groups.map((group) => {
    group.sort((a, b) => Number(a.fields.attachment ?? 0) - Number(b.fields.attachment ?? 0));
    const { entry, fields: { name, id, file } } = group.at(-1)!;
    return {
      name: name ? `${name}_${id}` : id,
      student: id,
      late: group.some(({ fields }) => fields.late !== undefined),
      // Canvas accepts a comment file only under the id of one of the student's attachments.
      uploadPrefix: file && entry.name.slice(0, -file.length),
      parts: group.map(({ entry, fields }) => ({ ...entry, uploadedName: fields.file ?? "submission.html" })),
    };
  });
}

function groupMoodleEntries(entries: ExportEntry[]): ExportedSubmission[] {
  return groupByStudent(entries, MOODLE_ENTRY).map((group) => {
    const { name, id } = group[0].fields;
    return {
      name: `${name}_${id}`,
      student: id,
      fullName: name,
      uploadPrefix: `${name}_${id}_assignsubmission_file_/`,
      parts: group.map(({ entry, fields }) => ({ ...entry, uploadedName: fields.file || undefined })),
    };
  });
}

/** `gh classroom clone student-repos` writes ASSIGNMENT-submissions/ASSIGNMENT-USERNAME. */
function groupClassroomEntries(entries: ExportEntry[], directoryName: string): ExportedSubmission[] {
  const prefix = /^(.+-)submissions$/.exec(directoryName)?.[1];
  return entries.filter(({ name, isDirectory }) => prefix && isDirectory && name.startsWith(prefix))
    .map((entry) => ({ name: entry.name, student: entry.name.slice(prefix!.length), parts: [entry] }));
}

/** Each member of a group gets a submission of their own, with the group's files. */
async function groupGradescopeEntries(entries: ExportEntry[], metadata: Uint8Array): Promise<ExportedSubmission[]> {
  const { parseSubmitters } = await import("./gradescope_metadata.ts");
  const submittersByEntry = parseSubmitters(GRADESCOPE_METADATA_FILE, metadata);
  const submissions = entries.flatMap((entry) =>
    (submittersByEntry.get(entry.name) ?? []).map(({ fullName, studentId, email }) => {
      const student = studentId || email || entry.name;
      return { name: fullName ? `${fullName}_${student}` : student, student, fullName, email, parts: [entry] };
    })
  );
  if (submissions.length > 0) return submissions;
  throw new InputError(`${GRADESCOPE_METADATA_FILE} names no submitter of any directory next to it`);
}
