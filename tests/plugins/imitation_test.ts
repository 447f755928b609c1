import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Random } from "../../core/base/random.ts";
import { backward, forward, PARAMETER_COUNT } from "../../plugins/imitation/network.ts";
import { readPolicy } from "../../plugins/imitation/policy.ts";
import { buildDataset } from "../../plugins/imitation/recipe.ts";
import { createSuite, FIXTURES, ROOT, TestDirectory } from "../support/armlock.ts";

/** Release 0.1.0 wrote this file. If it is refused, so is every policy file that users have. */
const RELEASED_POLICY = Deno.readTextFileSync(`${FIXTURES}/exercise/policy-7.json`);

Deno.test("all 114 gradients agree with central differences within 1e-6, relative", () => {
  const samples = buildDataset();
  assert.deepEqual([PARAMETER_COUNT, new Set(samples.map(({ input }) => input.join())).size], [114, 625]);
  const random = new Random("gradients");
  const weights = Array.from({ length: PARAMETER_COUNT }, () => random.between(-1, 1));
  const computeLoss = (candidate: number[]) =>
    samples.flatMap(({ input, target }) => forward(candidate, input).output.map((y, k) => (y - target[k]) ** 2 / 2))
      .reduce((sum, term) => sum + term) / samples.length;
  const weightsCopy = [...weights];
  const { gradient } = backward(weightsCopy, samples);
  assert.deepEqual(weightsCopy, weights);
  const errors = weights.map((weight, i) => {
    const difference = (computeLoss(weights.with(i, weight + 5e-5)) - computeLoss(weights.with(i, weight - 5e-5))) /
      1e-4;
    return Math.abs(gradient[i] - difference) / Math.abs(difference);
  });
  assert.ok(Math.max(...errors) < 1e-6, `${Math.max(...errors)}`);
});

Deno.test("a released policy is accepted in any JSON layout, and each edit is refused with its key path", () => {
  using directory = new TestDirectory();
  const policy = JSON.parse(RELEASED_POLICY);
  const writeAndRead = (
    content: unknown,
  ) => (directory.writeFile("p.json", content), readPolicy(directory.resolvePath("p.json")));
  const reordered = JSON.stringify(Object.fromEntries(Object.entries(policy).reverse()), null, "\t");
  assert.deepEqual(writeAndRead(`\uFEFF${reordered.replaceAll("\n", "\r\n")}`), policy);
  const edits: [unknown, RegExp][] = [
    [{ ...policy, weights: policy.weights.with(113, policy.weights[113] * (1 + 2 ** -52)) }, /edited.*weights\[113\]/],
    [{ ...policy, weights: [...policy.weights, 0] }, /edited.*weights\[114\]/],
    [{ ...policy, seed: 8 }, /edited.*seed 8/],
    [{ ...policy, recipe: { ...policy.recipe, updates: 1e9 } }, /edited.*recipe\.updates/],
    [{ ...policy, source: "0" }, /its source/],
    [{ ...policy, loss: 0 }, /edited.*its loss/],
    [{ ...policy, extra: 1 }, /edited.*its extra/],
    [{ ...policy, seed: 7.5 }, /not a policy/],
    ["null", /not a policy/],
    [RELEASED_POLICY.slice(0, 200), /not JSON/],
  ];
  for (const [content, message] of edits) assert.throws(() => writeAndRead(content), message);
});

Deno.test("a policy stays valid when the plugin is refactored, but not when training changes", async () => {
  using directory = new TestDirectory({ "p.json": RELEASED_POLICY, "suite.json": createSuite({}) });
  cpSync(`${ROOT}/plugins/imitation`, directory.resolvePath("copy"), { recursive: true });
  directory.writeFile("copy/controller.ts", `${directory.readFile("copy/controller.ts")}export const added = 1;`);
  directory.writeFile(
    "copy/network.ts",
    `\uFEFF// A comment.\n${directory.readFile("copy/network.ts")}`.replaceAll("HIDDEN_COUNT", "WIDTH").replaceAll(
      "\n",
      "\r\n",
    ),
  );
  const args = ["copy", "imitation", "--param", "copy:weights=p.json", "--suite", "suite.json", "--jobs", "1"];
  const { receipts: [copy, builtIn] } = await directory.runPlugins(...args);
  assert.deepEqual([copy.outcome, copy.trace.sha256], ["success", builtIn.trace.sha256]);

  const recipeSource = directory.readFile("copy/recipe.ts");
  directory.writeFile("copy/recipe.ts", recipeSource.replace("kp: 8", "kp: 9"));
  const { code, stderr } = await directory.runCommand("run", ...args, "--out", "refused");
  assert.equal(code, 2);
  assert.match(stderr, /p\.json is refused: .* its recipe\.teacher\.kp\. Train it again$/m);

  // A change of the algorithm that leaves RECIPE as it is must also invalidate the policy.
  directory.writeFile("copy/recipe.ts", recipeSource.replace("1 - update / updates", "1"));
  const modified = await import(pathToFileURL(directory.resolvePath("copy/policy.ts")).href);
  assert.throws(() => modified.readPolicy(directory.resolvePath("p.json")), /its loss\. Train it again$/);
});
