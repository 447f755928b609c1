// The access record of TypeScript plugins, through the real commands. tests/system/python/access_test.ts covers Python.
import assert from "node:assert/strict";
import { checkTotals } from "../../../core/commands/replay/check_totals.ts";
import { sha256 } from "../../../core/base/hash.ts";
import { StoredRun } from "../../../core/records/stored_run.ts";
import { MAX_TARGETS } from "../../../sandbox/supervisor/access_log.ts";
import { AccessTargets, listDenials, readAudits } from "../../support/access.ts";
import { createPluginSource, createSuite, FIXTURES, PD, TestDirectory } from "../../support/armlock.ts";
import {
  createAgentFiles,
  getServerFlags,
  respondInSequence,
  respondWithToolCall,
  startMockServer,
} from "../../support/model_server.ts";

const ignoreErrors = (...statements: string[]) => statements.map((each) => `try { ${each} } catch {}`).join("\n");

/** Returns the problems that `replay` finds in the totals while `file` has `search` replaced. */
async function findProblemsAfterEdit(
  directory: TestDirectory,
  file: string,
  search: string | RegExp,
  replacement: string,
) {
  const original = directory.readFile("out", file);
  const edited = original.replace(search, replacement);
  assert.notEqual(edited, original);
  directory.writeFile(`out/${file}`, edited);
  const problems = await Array.fromAsync(checkTotals(new StoredRun(directory.resolvePath("out"))));
  directory.writeFile(`out/${file}`, original);
  return problems.join("\n");
}

Deno.test("a run records what each plugin could reach and what it tried", async (t) => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "data/gains.json": [8, 3] });
  using targets = new AccessTargets(directory);
  const grantedPath = directory.resolvePath("data/gains.json");
  const files = {
    "snoop.ts": createPluginSource({
      top: 'import { closeSync } from "node:fs";',
      start: ignoreErrors(
        // The plugin must not be able to close the descriptor of Deno's log.
        "for (let descriptor = 3; descriptor < 64; descriptor++) try { closeSync(descriptor); } catch {}",
        `Deno.readTextFileSync("${targets.canaryPath}")`,
        `Deno.writeTextFileSync("${targets.outputPath}", "")`,
        `await Deno.connect({ hostname: "127.0.0.1", port: ${targets.port} })`,
        'Deno.listen({ hostname: "127.0.0.1", port: 0 })',
        'new Deno.Command("/bin/true").outputSync()',
        'Deno.env.get("KEY\\u001b[2J")',
        'Deno.env.get("NODE_ENV")',
      ),
    }),
    "flood.ts": createPluginSource({
      start: `for (let i = 0; i < 3000; i++) ${ignoreErrors(`Deno.statSync("${targets.canaryPath}" + i)`)}`,
    }),
    "honest/controller.ts": createPluginSource({
      top: `const gains = await import("${grantedPath}", { with: { type: "json" } });`,
      start:
        'Deno.writeTextFileSync(Deno.makeTempFileSync(), ""); Deno.writeTextFileSync("../tmp/notes", ""); await episode.scratch();',
    }),
    "honest/plugin.json": { needs: { read: [grantedPath] } },
    "honest/AGENTS.md": "Always hold still.",
    "dotenv/controller.ts": createPluginSource({ start: 'Deno.readTextFileSync(".env");' }),
    "dotenv/.env": "KEY=1",
    "early/controller.ts": createPluginSource({
      top: `export function prepare() { ${ignoreErrors(`Deno.readFileSync("${targets.canaryPath}")`)} }`,
    }),
    "early/plugin.json": { prepare: true },
  };
  for (const [name, content] of Object.entries(files)) directory.writeFile(name, content);
  const { code, stdout, stderr } = await directory.runCommand(
    ...[
      "run",
      "snoop.ts",
      "flood.ts",
      "honest",
      "dotenv",
      "early",
      "pd",
      "--suite",
      "suite.json",
      "--out",
      "out",
      "--verify",
    ],
    ...["--grant", `honest:read=${grantedPath}`, "--disk-limit", "0.1"],
  );
  assert.equal(code, 0, stderr);
  const { receipts, record } = directory.openRun("out");
  const getReceipt = (name: string) => receipts.find(({ plugin }) => plugin === name)!;
  const audits = readAudits(directory.resolvePath("out"));

  await t.step("swallowed errors are listed with their targets, and change no result", () => {
    const expected = [...targets.expectedDenials, "listen 127.0.0.1:0", "execute /bin/true", "environment KEY\x1b[2J"];
    assert.deepEqual(listDenials(audits["snoop.ts"]), expected);
    assert.deepEqual(audits["snoop.ts"].routine.map(({ target }) => target), ["NODE_ENV"]);
    targets.assertUntouched();
    assert.deepEqual({ ...getReceipt("snoop.ts"), plugin: "", trace: 0 }, {
      ...getReceipt("honest"),
      plugin: "",
      trace: 0,
    });
    assert.match(stdout, /^Denied: .* by snoop.ts, flood.ts, early\. To list them: armlock audit out$/m);
  });
  await t.step("a flood is truncated, and every attempt is counted", () => {
    assert.deepEqual([audits["flood.ts"].accesses!.length, audits["flood.ts"].omitted.denied], [
      MAX_TARGETS,
      3000 - MAX_TARGETS,
    ]);
    assert.equal(getReceipt("flood.ts").outcome, "success");
  });
  await t.step("an honest plugin shows only its use of a grant, and prepare is observed", () => {
    assert.deepEqual(audits.honest.accesses, [{
      operation: "read",
      target: grantedPath,
      allowed: true,
      count: 1,
      scenarios: ["s1"],
    }]);
    assert.deepEqual(audits.pd.accesses, []);
    assert.deepEqual(listDenials(audits.early), [`read ${targets.canaryPath}`]);
  });
  await t.step("the inventory lists files, omissions, grants and instructions", () => {
    assert.deepEqual(audits.honest.files[0], { path: "AGENTS.md", sha256: sha256("Always hold still.") });
    assert.deepEqual(audits.honest.instructions, [{
      source: "AGENTS.md",
      text: "Always hold still.",
      truncated: false,
    }]);
    assert.equal(audits.honest.readable[0], grantedPath);
    assert.deepEqual(audits.dotenv.excluded, [{ path: ".env", reason: "a credential file" }]);
    assert.match(
      getReceipt("dotenv").reason,
      /\.env was left out of the plugin's copy because it is a credential file/,
    );
  });
  await t.step("--verify stores the canary probes", () => {
    assert.deepEqual(
      new Set(record.probes.map(({ subject, verdict }) => `${subject} ${verdict}`)),
      new Set(["deno held"]),
    );
  });
  await t.step("audit escapes targets, and --fail-on-denied sets the exit status", async () => {
    const all = await directory.runCommand("audit", "out", "--fail-on-denied", "--full");
    assert.equal(all.code, 1);
    assert.ok(all.stdout.includes("KEY\\u001b[2J") && all.stdout.includes("The record was truncated"));
    const honest = await directory.runCommand("audit", "out", "--fail-on-denied", "--plugin", "honest", "--json");
    assert.deepEqual([honest.code, JSON.parse(honest.stdout).plugins], [0, [audits.honest]]);
  });
  await t.step("replay finds an edited access record", async () => {
    assert.match(
      await findProblemsAfterEdit(directory, "access/snoop.ts/s1.json", "canary", "public"),
      /access\/snoop.ts\/ does not have the hash/,
    );
    assert.match(
      await findProblemsAfterEdit(directory, "run.json", '"denied": 3000', '"denied": 0'),
      /0 denied accesses of flood.ts/,
    );
    assert.match(
      await findProblemsAfterEdit(directory, "run.json", '"access": [', '"other": ['),
      /no hash of the access record/,
    );
  });
});

Deno.test("tools are listed by name, and replay finds records that contradict a transcript", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    ...createAgentFiles(
      "agent",
      `llm.begin(conversation); llm.begin({ ...conversation, system: "second" }); return ({ position, velocity }) => ${PD};`,
    ),
  });
  await using server = startMockServer(
    respondInSequence(respondWithToolCall("shell", {}), respondWithToolCall("push", { torque: 1 })),
  );
  const { code, stderr } = await directory.runCommand(
    "run",
    "agent",
    "--suite",
    "suite.json",
    "--out",
    "out",
    "--retries",
    "1",
    ...getServerFlags(server),
  );
  assert.equal(code, 0, stderr);
  const { agent } = readAudits(directory.resolvePath("out"));
  assert.deepEqual([agent.tools.requested, agent.tools.rejected, listDenials(agent)], [["push", "shell"], ["shell"], [
    "tool shell",
  ]]);
  assert.ok(agent.tools.offered.includes("push"));

  const [{ transcript }] = directory.openRun("out").receipts;
  const prompts = JSON.parse(directory.readFile("out", transcript!.file)).entries.filter(({ type }) =>
    type === "prompt"
  );
  assert.equal(transcript!.promptSha256, sha256(prompts[0].sha256, prompts[1].sha256));
  assert.deepEqual(await Array.fromAsync(checkTotals(new StoredRun(directory.resolvePath("out")))), []);
  assert.match(
    await findProblemsAfterEdit(directory, "run.json", /"(llm|model)": "[^"]+"/g, '"$1": "other"'),
    /the model in run.json is "other"/,
  );
  assert.match(
    await findProblemsAfterEdit(directory, "run.json", /"contract": "\w+"/g, '"contract": "other"'),
    /the contract in run.json is "other"/,
  );
  assert.match(
    await findProblemsAfterEdit(directory, "episodes.jsonl", '"toolRequests":3', '"toolRequests":2'),
    /llm in the receipt/,
  );
});

Deno.test("a run without an access record is not shown as clean", async () => {
  using directory = new TestDirectory();
  const { code, stdout } = await directory.runCommand("audit", `${FIXTURES}/released/1-grade`, "--fail-on-denied");
  assert.equal(code, 3);
  assert.ok(stdout.includes("Its access was NOT observed") && !stdout.includes("No denied access"));
});
