import assert from "node:assert/strict";
import { lockOutputDirectory } from "../../core/records/lock_output_directory.ts";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import {
  createReachSuite,
  getServerFlags,
  LEFT_GOAL,
  respondWithError,
  respondWithToolCall,
  startMockServer,
} from "../support/model_server.ts";
import { hashRunDirectory } from "../support/run_directories.ts";
import { waitUntil } from "../support/wait_until.ts";
import { replayInThread } from "../support/replay.ts";

const NOISY_SUITE = createSuite(...Array(3).fill({ noise: { position: 0.002 } }));

Deno.test("a killed grade resumes with its generated secret, and writes the same files as an uninterrupted one", async () => {
  using directory = new TestDirectory({
    "suite.json": NOISY_SUITE,
    "class/a.ts": createPluginSource({ start: "console.log(Math.random());" }),
    "class/b.ts": createPluginSource({ start: "await new Promise((resolve) => setTimeout(resolve, 400));" }),
    "class/c.ts": createPluginSource({ each: "throw 1;" }),
  });
  const args = ["grade", "class", "--suite", "suite.json", "--jobs", "1"];
  const child = directory.spawnCommand([...args, "--out", "killed"]);
  const output = child.output();
  await waitUntil(() => Deno.statSync(directory.resolvePath("killed/episodes.jsonl")).size > 0);
  child.kill("SIGKILL");
  await output;
  const { complete, secret } = JSON.parse(directory.readFile("killed/run.json"));
  assert.equal(complete, false);
  directory.writeFile("killed/episodes.jsonl", `${directory.readFile("killed/episodes.jsonl")}{"plugin":"b.ts","scen`);

  assert.equal((await directory.runCommand(...args, "--out", "killed", "--resume")).code, 0);
  assert.equal((await directory.runCommand(...args, "--out", "uninterrupted", "--resume", "--secret", secret)).code, 0);
  assert.deepEqual(
    hashRunDirectory(directory.resolvePath("killed")),
    hashRunDirectory(directory.resolvePath("uninterrupted")),
  );
});

Deno.test("--resume repeats only lost episodes and harness failures, and refuses a run that has changed", async () => {
  using directory = new TestDirectory({
    "suite.json": NOISY_SUITE,
    "other.json": createSuite({}),
    "a.ts": createPluginSource(),
    "new/a.ts": `${createPluginSource()} `,
  });
  const { out, receipts: [first, second, third] } = await directory.runPlugins("a.ts", "--suite", "suite.json");
  const expectedHashes = hashRunDirectory(directory.resolvePath(out));
  const resumeRun = (commandLine: string) =>
    directory.runCommand("run", ...commandLine.split(" "), "--out", out, "--resume");
  const changes = {
    "new/a.ts --suite suite.json --cpu-limit 6 --disk-limit 1":
      /--cpu-limit is 6, not 5; --disk-limit is 1, not 64; the files of a\.ts differ/,
    "a.ts pd --suite other.json --shard 1/2": /--shard is 1\/2, not 1\/1; the suite's scenarios differ; pd is new/,
    "a.ts --scene so101-reach --param k=1 --secret x": /the scene differs; the secret differs.*parameters or grants/,
  };
  for (const [commandLine, message] of Object.entries(changes)) {
    const { code, stderr } = await resumeRun(commandLine);
    assert.equal(code, 3);
    assert.match(stderr, message);
  }
  assert.deepEqual(hashRunDirectory(directory.resolvePath(out)), expectedHashes);

  const lines = [first, { ...second, outcome: "blocked" }, third].map((receipt) => `${JSON.stringify(receipt)}\n`);
  directory.writeFile(`${out}/episodes.jsonl`, `${lines.join("")}{"plugin":"a.ts","scen`);
  Deno.truncateSync(directory.resolvePath(out, third.trace.file), 100);
  assert.match(
    (await resumeRun("a.ts --suite suite.json --jobs 1 --process-per-episode")).stderr,
    /2 episodes remaining/,
  );
  assert.deepEqual(hashRunDirectory(directory.resolvePath(out)), expectedHashes);
});

Deno.test("two commands cannot write into one run directory", async () => {
  using directory = new TestDirectory();
  using _lock = lockOutputDirectory(directory.resolvePath("out"));
  const { code, stderr } = await directory.runCommand("run", "pd", "--scene", "two-link", "--out", "out", "--resume");
  assert.equal(code, 3);
  assert.match(stderr, /Another command is writing into out/);
});

Deno.test("a run with a language model resumes after the server failed, and replays without querying it", async () => {
  using directory = new TestDirectory({ "suite.json": createReachSuite("a", "b", "c", "d") });
  let isServerDown = true;
  await using server = startMockServer(
    respondWithToolCall("move_to", LEFT_GOAL),
    () => isServerDown ? respondWithError(500, "out of memory")() : respondWithToolCall("no_such_tool")(),
  );
  const args = ["run", "llm", "--suite", "suite.json", ...getServerFlags(server), "--retries", "0", "--out", "out"];
  assert.equal((await directory.runCommand(...args, "--stop-at-contract-failure")).code, 3);
  isServerDown = false;
  assert.equal((await directory.runCommand(...args, "--stop-at-contract-failure", "--resume")).code, 0);
  const { receipts, record } = directory.openRun("out");
  assert.deepEqual([receipts.map(({ outcome }) => outcome), record.unused.length], [["success", "tool-rejected"], 2]);
  const requestCount = server.chatRequests.length;
  assert.equal((await directory.runCommand("replay", "out")).code, 0);
  assert.equal(server.chatRequests.length, requestCount);
  directory.writeFile(`out/${receipts[0].transcript!.file}`, "{}");
  assert.match((await replayInThread(directory, "out")).stdout, /transcripts.* does not have the hash/);
});

Deno.test("--resume grades a submission that was blocked by an option, once that option is removed", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "class/a.ts": createPluginSource() });
  const args = ["grade", "class", "--suite", "suite.json", "--out", "out"];
  assert.equal((await directory.runCommand(...args, "--frozen", "0".repeat(64))).code, 3);
  assert.match(directory.readFile("out/grades.csv"), /a\.ts,0,1,,,1 blocked,.*not what was frozen/);
  assert.equal((await directory.runCommand(...args, "--resume")).code, 0);
  assert.match(directory.readFile("out/grades.csv"), /a\.ts,1,1,1,/);
});
