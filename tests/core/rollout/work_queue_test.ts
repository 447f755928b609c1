import assert from "node:assert/strict";
import { createLazySubmission } from "../../../core/grading/lazy_submission.ts";
import { claimNextIndex, WorkQueue } from "../../../core/rollout/work_queue.ts";
import { createPluginSource, TestDirectory } from "../../support/armlock.ts";
import { openScene } from "../../support/simulate.ts";

Deno.test("a submission has a copy only while it runs, and is not run if it has changed by then", async () => {
  const names = ["a.ts", "b.ts", "c.ts"];
  using directory = new TestDirectory(Object.fromEntries(names.map((name) => [name, createPluginSource()])));
  using copies = new TestDirectory();
  const options = { params: [], grants: [], sizeLimit: 1, fileLimit: 9, cpuLimit: 1, memoryLimit: 99, logLimit: 1 };
  const work = names.map((name) => ({
    ...createLazySubmission({ name, path: directory.resolvePath(name) }, options, { temporaryDirectory: copies.path }),
    indices: [0, 1],
  }));
  directory.writeFile("c.ts", "// later");
  const plan = { scenarios: [{ hidden: true }, { hidden: true }], settings: {} };
  const queue = new WorkQueue(plan, await openScene("two-link"), work, 1);
  const claims = [];
  for (let item; (item = await queue.getNextItem(item));) {
    const { name, failure } = item.plugin;
    claims.push(`${name} ${claimNextIndex(item)} ${failure?.outcome ?? [...Deno.readDirSync(copies.path)].length}`);
    assert.deepEqual([claimNextIndex(item), claimNextIndex(item)], [1, undefined]);
  }
  assert.deepEqual(claims, ["a.ts 0 1", "b.ts 0 1", "c.ts 0 blocked"]);
  assert.deepEqual([...Deno.readDirSync(copies.path)], []);
});

Deno.test("hidden and visible scenarios never share a process, and their items share one installation", async () => {
  using copy = new TestDirectory({ "plugin/controller.ts": "" });
  const code = { language: "deno", directory: copy.resolvePath("plugin") };
  const plugin = { code, grants: { read: [], net: [] } };
  const plan = { scenarios: [{ hidden: true }, { hidden: false }, { hidden: true }], settings: {} };
  const work = [{ plugin, install: () => Promise.resolve(plugin), indices: [0, 1, 2] }];
  const queue = new WorkQueue(plan, await openScene("two-link"), work, 1);
  const batches = [];
  for (let item; (item = await queue.getNextItem(item));) {
    batches.push([item.indices.map(() => claimNextIndex(item)), item.batchSize]);
    assert.equal(copy.readFile("plugin/controller.ts"), "");
  }
  assert.deepEqual(batches, [[[0, 2], 2], [[1], 1]]);
  assert.deepEqual([...Deno.readDirSync(copy.path)], []);
});
