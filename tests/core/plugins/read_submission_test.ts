import assert from "node:assert/strict";
import * as fc from "fast-check";
import { gzipSync, zipSync } from "fflate";
import { InputError } from "../../../core/base/errors.ts";
import { extractArchive } from "../../../core/plugins/extract_archive.ts";
import { UnclearSubmissionError } from "../../../core/plugins/find_entry.ts";
import { readSubmission } from "../../../core/plugins/read_submission.ts";
import { SizeLimitError, writeFiles } from "../../../core/plugins/snapshot.ts";
import { ROOT, TestDirectory } from "../../support/armlock.ts";

const LIMITS = { sizeLimit: 1, fileLimit: 20 };
const extractZip = (zip: Uint8Array, limits: typeof LIMITS) => extractArchive("a.zip", zip, limits).files;
const toBytes = (content: string | Uint8Array) =>
  typeof content === "string" ? new TextEncoder().encode(content) : content;
const createZip = (files: Record<string, string | Uint8Array>) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, content]) => [name, toBytes(content)])));

/** Returns the entry file and all of the plugin's files, or the error message. A directory and its zip must agree. */
function findPluginFiles(contents: Record<string, string | Uint8Array>) {
  using directory = new TestDirectory({ "s.ZIP": createZip(contents) });
  for (const [name, content] of Object.entries(contents)) directory.writeFile(`s/${name}`, content);
  const [fromDirectory, fromZip] = ["s", "s.ZIP"].map((name) => {
    try {
      const { entry, files } = readSubmission({ path: directory.resolvePath(name) }, LIMITS);
      return [entry, ...[...files.keys()].sort()];
    } catch (error) {
      assert.ok(error instanceof InputError, String(error));
      return error.message;
    }
  });
  assert.deepEqual(fromZip, fromDirectory);
  return fromDirectory;
}

Deno.test("the plugin is found in every layout of a submission", () => {
  assert.deepEqual(
    findPluginFiles({
      "hw 1/é/Controller.TS": "",
      "hw 1/é/lib/a.ts": "",
      "__MACOSX/controller.ts": "",
      "hw 1/é/._a.ts": "",
    }),
    ["Controller.TS", "Controller.TS", "lib/a.ts"],
  );
  assert.deepEqual(findPluginFiles({ "controller-1.py": "", "armlock.d.ts": "" })[0], "controller-1.py");
  assert.deepEqual(findPluginFiles({ "controller.js": "", "old/controller.ts": "" })[0], "controller.js");
  assert.deepEqual(findPluginFiles({ "a/controller.ts": "", "node_modules/controller.ts": "" }), [
    "controller.ts",
    "controller.ts",
  ]);
  assert.deepEqual(findPluginFiles({ "upload.zip": createZip({ "p/controller.ts": "" }) }), [
    "controller.ts",
    "controller.ts",
  ]);
  assert.equal(findPluginFiles({ "pd.py": "import x\r\ndef start(e): pass", "test_pd.py": "import pd" })[0], "pd.py");
  assert.equal(
    findPluginFiles({ "hw.ts": "export default 1", "gains.ts": "", "eslint.config.js": "export default []" })[0],
    "hw.ts",
  );
  const tools = Object.fromEntries(Array.from({ length: 21 }, (_, i) => [`hw/node_modules/tool/${i}.js`, ""]));
  assert.deepEqual(findPluginFiles({ "hw/pd.ts": "", ...tools }), ["pd.ts", "pd.ts"]);
  assert.ok(
    findPluginFiles({ "pd.ts": "", "node_modules/small/index.js": "" }).includes("node_modules/small/index.js"),
  );
  const environment = { "env/pyvenv.cfg": "", "env/lib/large.so": new Uint8Array(2 << 20) };
  assert.deepEqual(findPluginFiles({ "pid.py": "", ...environment }), ["pid.py", "pid.py"]);
  assert.ok(findPluginFiles({ "controller.ts": "", "Plugin.JSON": "{}" }).includes("plugin.json"));
});

Deno.test("a submission without exactly one plugin is refused with a list of its files", () => {
  assert.match(findPluginFiles({ "report.pdf": "" }) as string, /no controller\.ts.*only report\.pdf/);
  assert.match(
    findPluginFiles({ "a.ts": "export default 1", "b.ts": "export default 2" }) as string,
    /more than one controller: a\.ts, b\.ts/,
  );
  assert.match(
    findPluginFiles({ "controller.ts": "// a", "controller.py": "# b" }) as string,
    /more than one controller/,
  );
  assert.match(
    findPluginFiles({ "v1/controller.ts": "1", "v2/controller.ts": "2" }) as string,
    /more than one controller: v1/,
  );
  assert.match(
    findPluginFiles({ "controller.ts": "", "plugin.json": '\n{"need":1}' }) as string,
    /^plugin\.json:2: .*"needs"/,
  );
  assert.match(
    findPluginFiles({ "controller.ts": "", "plugin.json": `{}${" ".repeat(70_000)}` }) as string,
    /larger than 64 kB/,
  );
});

Deno.test("a zip from Windows or macOS keeps its directories and non-ASCII names", () => {
  assert.deepEqual([...extractZip(createZip({ "p\\lib\\a.ts": "", "./p//b.ts": "" }), LIMITS).keys()], [
    "p/lib/a.ts",
    "p/b.ts",
  ]);
  const withoutUtf8Flag = createZip({ "é.ts": "" });
  withoutUtf8Flag[withoutUtf8Flag.findLastIndex((byte, i) => byte === 0x50 && withoutUtf8Flag[i + 2] === 1) + 9] = 0;
  assert.deepEqual([...extractZip(withoutUtf8Flag, LIMITS).keys()], ["é.ts"]);
});

Deno.test("a zip with path traversal, conflicting paths or too much content is refused", () => {
  for (const name of ["../a.ts", "a/../../b", "/tmp/a", "..\\a"]) {
    assert.throws(() => extractZip(createZip({ [name]: "" }), LIMITS), /path outside the archive/);
  }
  assert.throws(() => extractZip(createZip({ a: "", "a/b": "" }), LIMITS), /both a file and a directory/);
  assert.throws(() => extractZip(createZip({ ["n".repeat(300)]: "" }), LIMITS), /too long/);
  assert.throws(() => extractZip(createZip({ a: new Uint8Array(2 << 20) }), LIMITS), /larger than 1 MB/);
  const many = Object.fromEntries(Array.from({ length: 21 }, (_, i) => [i, ""]));
  assert.throws(() => extractZip(createZip(many), LIMITS), /more than 20 files/);
  assert.throws(() => extractZip(createZip({ a: "text" }).slice(0, 50), LIMITS), /corrupt/);
});

Deno.test("a zip that understates its size is refused without being inflated to its end", () => {
  const archive = createZip({ a: new Uint8Array(2 << 20) });
  const headerOffset = archive.findLastIndex((byte, i) =>
    byte === 0x50 && archive[i + 1] === 0x4b && archive[i + 2] === 1
  );
  new DataView(archive.buffer).setUint32(headerOffset + 24, 100, true);
  assert.throws(() => extractZip(archive, LIMITS), /larger than its declared 100 bytes/);
});

Deno.test("stored, deflated and ZIP64 entries are extracted unchanged", async () => {
  const content = Uint8Array.from(await fc.sample(fc.nat(15), { seed: 1, numRuns: 80_000 }));
  const archive = zipSync({ stored: [content, { level: 0 }], deflated: content, empty: new Uint8Array() });
  assert.deepEqual([...extractZip(archive, LIMITS).values()], [content, content, new Uint8Array()]);
  // This archive was written by `zip -X -fz`, which forces ZIP64.
  const zip64 = Uint8Array.fromBase64(
    "UEsDBC0AAAAAANg1J17Hp4s7//////////8BABQAYQEAEAAEAAAAAAAAAAQAAAAAAAAAdGV4dFBLAQIeAy0AAAAAANg1J17Hp4s7BAAAAP////8BAAwAAAAAAAEAAACkgQAAAABhAQAIAAQAAAAAAAAAUEsGBiwAAAAAAAAAHgMtAAAAAAAAAAAAAQAAAAAAAAABAAAAAAAAADsAAAAAAAAANwAAAAAAAABQSwYHAAAAAHIAAAAAAAAAAQAAAFBLBQYAAAAAAQABADsAAAD/////AAA=",
  );
  assert.deepEqual([...extractZip(zip64, LIMITS)], [["a", toBytes("text")]]);
});

Deno.test("with any names and any corruption, a zip is refused or can be written below its directory", async () => {
  const name = fc.array(fc.constantFrom("a", "b", ".", "..", "/", "\\", "\0", "é"), { minLength: 1, maxLength: 6 });
  const corruption = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 });
  await fc.assert(
    fc.property(fc.array(name, { maxLength: 3 }), corruption, (names, changes) => {
      const archive = createZip(Object.fromEntries(names.map((parts) => [parts.join(""), "text"])));
      for (const [offset, byte] of changes) archive[offset % archive.length] = byte;
      using directory = new TestDirectory({ "in/.keep": "" });
      try {
        writeFiles(directory.resolvePath("in"), extractZip(archive, LIMITS));
      } catch (error) {
        assert.ok(error instanceof InputError || error instanceof SizeLimitError, String(error));
      }
      assert.deepEqual([...Deno.readDirSync(directory.path)].map(({ name }) => name), ["in"]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

const STARTER = Deno.readTextFileSync(`${ROOT}/templates/python/controller.py`);
const SOLUTION = "def start(episode):\n    pass\n";

function readFiles(contents: Record<string, unknown>, source = {}) {
  using directory = new TestDirectory(contents);
  return readSubmission({ path: directory.path, ...source }, LIMITS);
}

Deno.test("an unmodified starter, a helper, a backup or a stray script is not the entry file", () => {
  const starter = { "controller.py": STARTER.replaceAll("\n", "\r\n") };
  for (const entry of ["controller-1.py", "controller (1).py", "src/controller.py", "src/pid.py"]) {
    assert.deepEqual(readFiles({ ...starter, [entry]: SOLUTION }).choice, { entry, alternatives: [] });
  }
  const archive = createZip({ "hw/controller.py": SOLUTION });
  for (const strayFiles of [{ "plot.py": "import matplotlib" }, starter]) {
    const { choice, files } = readFiles({ "hw.zip": archive, ...strayFiles });
    assert.deepEqual([choice.entry, ...files.keys()], ["hw.zip/hw/controller.py", "controller.py"]);
  }
  const project = readFiles({
    "controller.py": "from pid import start",
    "pid.py": SOLUTION,
    "old/controller.py": "# older",
    "task.ts": "export default () => ({ judge() {} })",
    "weights.zip": createZip({ "setup.py": "" }),
  });
  assert.deepEqual(project.choice, { entry: "controller.py", alternatives: [] });
  assert.ok(project.files.has("weights.zip") && !project.files.has("weights.zip/setup.py"));
});

Deno.test("two modified controllers are reported, and the instructor's choice decides", () => {
  const files = { "controller.py": `${SOLUTION}# 1`, "controller-1.py": SOLUTION };
  assert.deepEqual(readFiles(files).choice, { entry: "controller.py", alternatives: ["controller-1.py"] });
  assert.equal(readFiles(files, { preferredPaths: ["controller-1.py"] }).entry, "controller-1.py");
  assert.deepEqual(readFiles(files, { chosenEntry: "controller-1.py" }).choice.alternatives, []);
  assert.throws(() => readFiles(files, { chosenEntry: "x.py" }), /"x.py" must be one of: controller-1.py, controller/);
  assert.throws(() => readFiles({ "a.py": SOLUTION, "b.py": `${SOLUTION}# 1` }), UnclearSubmissionError);
  assert.throws(() => readFiles({ "hw.rar": "" }), UnclearSubmissionError);
});

Deno.test("a controller without its manifest gets only the starter's parameters that it cannot run without", () => {
  assert.deepEqual(readFiles({ "controller.py": STARTER }).starterParams, { kp: 8, kd: 3 });
  assert.deepEqual(readFiles({ "a.ts": "const { kp, kd } = params;" }).starterParams, { kp: 8, kd: 3 });
  assert.deepEqual(readFiles({ "a.py": 'params.get("kp", 20)' }).starterParams, {});
  assert.deepEqual(readFiles({ "a.ts": "const { kp = 20 } = params, kd = params.kd ?? 5;" }).starterParams, {});
  assert.ok(readFiles({ "src/controller.py": STARTER, "plugin.json": {} }).files.has("plugin.json"));
});

Deno.test("a notebook's code cells run without IPython's syntax", () => {
  const sources = [
    ["%matplotlib inline\n", "x = (1\n", "  != 2)"],
    "%%bash\nls",
    `%%writefile a.py\n${SOLUTION}`,
    "!ls",
  ];
  const cells = [
    { cell_type: "markdown", source: "Text" },
    ...sources.map((source) => ({ cell_type: "code", source })),
  ];
  const { files, entry, choice } = readFiles({ "hw 1.ipynb": { cells }, "plot.py": "" });
  assert.equal(choice.entry, "hw 1.ipynb");
  assert.equal(
    new TextDecoder().decode(files.get(entry)),
    `pass  # %matplotlib inline\nx = (1\n  != 2)\n\n${SOLUTION}\n\npass  # !ls\n`,
  );
  assert.throws(() => readFiles({ "hw.ipynb": "{" }), /hw.ipynb is not a valid notebook/);
});

Deno.test("a tar archive of each format keeps its long paths, and omits links", () => {
  const longPath = `hw/${"d".repeat(90)}/e\u0301/weights.json`;
  using directory = new TestDirectory({ "hw/controller.py": SOLUTION, [longPath]: "1", "hw/.env": "" });
  Deno.symlinkSync("/etc/passwd", directory.resolvePath("hw/link"));
  for (const format of ["ustar", "pax", ...Deno.build.os === "linux" ? ["gnu"] : []]) {
    new Deno.Command("tar", { args: [`--format=${format}`, "-czf", "a.tar.gz", "./hw"], cwd: directory.path })
      .outputSync();
    const { files, omittedFiles } = readSubmission({ path: directory.resolvePath("a.tar.gz") }, LIMITS);
    assert.deepEqual([...files.keys()].sort(), ["controller.py", longPath.slice(3).normalize()]);
    assert.deepEqual(omittedFiles.map(({ path }) => path).sort(), [".env", "link"]);
  }
  assert.throws(() => extractArchive("a.tgz", gzipSync(new Uint8Array(5 << 20)), LIMITS), SizeLimitError);
});

Deno.test("a zip's CP437 and decomposed names are decoded, and a bad CRC or a password is reported", () => {
  assert.deepEqual([...extractZip(createZip({ "e\u0301.py": "" }), LIMITS).keys()], ["é.py"]);
  const createPatchedZip = (patch: (zip: Uint8Array, headerOffset: number) => void) => {
    const zip = zipSync({ "x.py": [toBytes("text"), { level: 0 }] });
    patch(zip, zip.findLastIndex((byte, i) => byte === 0x50 && zip[i + 1] === 0x4b && zip[i + 2] === 1));
    return zip;
  };
  assert.deepEqual([...extractZip(createPatchedZip((zip, offset) => zip[offset + 46] = 0x82), LIMITS).keys()], [
    "é.py",
  ]);
  assert.throws(() => extractZip(createPatchedZip((zip, offset) => zip[offset - 1]++), LIMITS), /x.py.*CRC/);
  assert.throws(() => extractZip(createPatchedZip((zip, offset) => zip[offset + 8] |= 1), LIMITS), /password/);
});
