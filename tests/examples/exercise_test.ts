import assert from "node:assert/strict";
import { transform } from "sucrase";
import { readJson } from "../../core/base/json_document.ts";
import { createColumnReader } from "../../core/base/npy.ts";
import { describeCheck } from "../../core/grading/describe_scores.ts";
import { computeScorecard } from "../../core/grading/score_rubric.ts";
import { listFailedCases } from "../../core/records/compare_outputs.ts";
import { listChecks, parseRubricKeys } from "../../core/rollout/resolve_rubric.ts";
import { findMistakenVariants } from "../../core/rollout/run_checks.ts";
import type { CheckCase, CheckDefinition } from "../../core/schema/rubric_schema.ts";
import * as reference from "../../examples/exercise/reference/controller.ts";
import * as network from "../../plugins/imitation/network.ts";
import { ROOT } from "../support/armlock.ts";
import { SOLUTION } from "../support/exercise.ts";
import { openScene, startEpisode } from "../support/simulate.ts";

const suite = readJson(`${ROOT}/examples/exercise/suite.json`, "the suite");
const [torque, tipPosition, estimate, forward, gradient] = parseRubricKeys({ suite }).checks;

/** Calls the reference and `implementation` in this process. The tests of `check` cover the sandboxed calls. */
// deno-lint-ignore no-explicit-any
function checkImplementation(part: CheckDefinition, implementation: (...args: any[]) => unknown, seed = 0) {
  const computeCase = (_check: unknown, { args, tolerance }: CheckCase, variant?: object) => ({
    args,
    expected: Object(reference)[part.function](...args, variant),
    tolerance: part.toleranceFunction ? Object(reference)[part.toleranceFunction](...args, variant) : tolerance,
  });
  const sampledCheck = listChecks({ suite }, seed).find(({ name }) => name === part.function)!;
  const cases = sampledCheck.cases.map((checkCase) => computeCase(part, checkCase));
  const check = { ...sampledCheck, cases };
  const values = cases.map(({ args }) => JSON.parse(JSON.stringify(implementation(...args)) ?? "null"));
  const calls = values.map((value) => ({ value }));
  const hints = listFailedCases(check, { calls }).length > 0 ? findMistakenVariants(check, values, computeCase) : [];
  const result = { check: check.name, inputsSha256: "", calls, hints };
  const { status, details = [] } = describeCheck(computeScorecard([], { checks: [check] }, [result]).checks[0]);
  return { status, details, hints: details.filter(([label]) => label === "hint").map(([, text]) => text) };
}

/** Returns the solution's function for `part`, after applying the text replacements in `edits`. */
function compilePart(part: CheckDefinition, edits: Record<string, string> = {}) {
  let source = SOLUTION;
  for (const [from, to] of Object.entries(edits)) {
    assert.ok(source.includes(from), from);
    source = source.replaceAll(from, to);
  }
  const exports: Record<string, () => unknown> = {};
  new Function("exports", transform(source, { transforms: ["typescript", "imports"] }).code)(exports);
  return exports[part.function];
}

Deno.test("a correct solution passes every part, for any seed", () => {
  for (const part of [torque, tipPosition, estimate, forward, gradient]) {
    for (const seed of [0, 1, 2]) {
      assert.equal(checkImplementation(part, compilePart(part), seed).status, "ok", part.function);
    }
  }
});

Deno.test("each common mistake, alone or combined with another, gets exactly its own hint", () => {
  const unclipped = { "Math.max(-8, Math.min(8, 8 * error - 3 * speed))": "8 * error - 3 * speed" };
  const inDegrees = { "const forearmAngle": "shoulder *= Math.PI / 180; elbow *= Math.PI / 180; const forearmAngle" };
  const prediction = "[q1 + 0.005 * v1, q2 + 0.005 * v2, v1 + 0.005 * a1, v2 + 0.005 * a2]";
  const cases: [CheckDefinition, Record<string, string>, ...RegExp[]][] = [
    [torque, { "8 * error": "-8 * error" }, /sign of the error/],
    [torque, { "- 3 * speed": "+ 3 * speed" }, /sign of the speed/],
    [torque, { "8 * error - 3 * speed": "3 * speed - 8 * error" }, /sign of the error/, /sign of the speed/],
    [torque, unclipped, /no clipping/],
    [torque, { "Math.max(-8, ": "(" }, /both sides/],
    [torque, { "8 * error - 3 * speed))": "8 * error)) - 3 * speed" }, /Clip last/],
    [torque, { "8 * error": "8 * error * 180 / Math.PI" }, /degrees/],
    [torque, { "8 * error - 3 * speed": "(8 * error - 3 * speed) * Math.PI / 180" }, /degrees/],
    [torque, { "8 * error - 3 * speed": "3 * error - 8 * speed" }, /swapped/],
    [torque, { " - 3 * speed": "" }, /speed is not used/],
    [torque, { ...unclipped, "- 3 * speed": "+ 3 * speed" }, /sign of the speed/, /no clipping/],
    [torque, { "return Math.max(-8": "Math.max(-8" }, /one number.*missing return/],
    [torque, { "8 * error": "7 * error" }, /^Return 8 × error/],
    [tipPosition, { "shoulder + elbow": "elbow" }, /not absolute/],
    [tipPosition, { "shoulder + elbow": "shoulder - elbow" }, /sign of the elbow/],
    [tipPosition, inDegrees, /degrees/],
    [tipPosition, { ...inDegrees, "shoulder + elbow": "elbow" }, /not absolute/, /degrees/],
    [tipPosition, { "Math.cos": "COS", "Math.sin": "Math.cos", COS: "Math.sin" }, /swapped/],
    [tipPosition, { "Math.sin": "-Math.sin" }, /sign of y/],
    [tipPosition, { "0.8 * ": "" }, /lengths/],
    [tipPosition, { "Math.sin(forearmAngle)]": "Math.sin(forearmAngle), 0]" }, /list of 2 numbers\.$/],
    [estimate, { [prediction]: "[q1 + 0.005 * torques[0], q2 + 0.005 * torques[1], v1, v2]" }, /Torque × time/],
    [estimate, { "0.005 * a1": "0.005 * torques[0]", "0.005 * a2": "0.005 * torques[1]" }, /not an acceleration/],
    [estimate, { "0.005 * a1": "0.005 * f1 / a", "0.005 * a2": "0.005 * f2 / c" }, /coupled/],
    [estimate, { "0.16 * Math.sin(q2)": "0" }, /sin q2 are missing/],
    [estimate, { "- 0.1 * v": "- 0 * v" }, /damping/],
    [estimate, { [prediction]: "previous" }, /no prediction/],
    [estimate, { "gain * (": "(1 - gain) * (" }, /reversed/],
    [estimate, { "gain * (": "0 * (" }, /reading is not used/],
    [forward, { "(s / Math.sqrt(1 + s * s))": "Math.tanh(s)" }, /hidden unit's value/],
    [forward, { "[weights[96], weights[113]]": "[0, 0]", "weights[5 * j + 4]": "0" }, /biases/],
    [gradient, { "** 2 / 2": "** 2" }, /twice/],
    [gradient, { "/ 2e-5": "/ -2e-5" }, /sign/],
  ];
  for (const [part, edits, ...expectedHints] of cases) {
    const { status, hints } = checkImplementation(part, compilePart(part, edits));
    const message = `${JSON.stringify(edits)} gave ${JSON.stringify(hints)}`;
    assert.deepEqual([status, hints.length], ["fail", expectedHints.length], message);
    expectedHints.forEach((hint, i) => assert.match(hints[i], hint, message));
  }
});

Deno.test("a failure shows the input, and the expected and the actual value", () => {
  assert.deepEqual(checkImplementation(torque, (error, speed) => 8 * error + 3 * speed).details.slice(0, 3), [
    ["input", "error = 0.5, speed = 1"],
    ["expected", "1"],
    ["actual", "7"],
  ]);
});

Deno.test("outputs that are hard-coded for the fixed inputs fail on the random inputs", () => {
  const correctTorque = compilePart(torque) as (...args: number[]) => number;
  const isFixed = (error: number) => torque.cases.some(({ args }) => args[0] === error);
  assert.equal(
    checkImplementation(torque, (error, speed) => isFixed(error) ? correctTorque(error, speed) : 0).status,
    "fail",
  );
});

Deno.test("the imitation plugin's network is a solution", () => {
  assert.equal(checkImplementation(forward, (weights, input) => network.forward(weights, input).output).status, "ok");
  const computeGradient = (weights: number[], input: number[], target: number[]) =>
    network.backward(weights, [{ input, target }]).gradient;
  assert.equal(checkImplementation(gradient, computeGradient).status, "ok");
});

Deno.test("the exercise's equations predict MuJoCo's arm, and any integrator passes", async () => {
  using episode = startEpisode(await openScene("two-link"), { start: [0.3, -1], goal: { joints: [2, 2] } });
  const getTorques = (step: number) => [1.5 * Math.sin(step / 15), 0.6 * Math.cos(step / 9)];
  for (let step = 0; step < 200; step++) assert.equal(episode.step(Float64Array.from(getTorques(step))), undefined);
  const [position, velocity] = ["position", "velocity"].map((name) => createColumnReader(episode.trace.table, name));
  const getState = (step: number) => [...position(step), ...velocity(step)];
  for (let step = 1; step < 200; step++) {
    const args = [getState(step - 1), getTorques(step), [0, 0, 0, 0] as number[], 0] as const;
    const [predicted, tolerance] = [reference.estimate(...args), reference.computeEstimateTolerances(...args)];
    getState(step).forEach((value, i) => assert.ok(Math.abs(value - predicted[i]) < tolerance[i], `${step}: ${i}`));
  }
  const estimateSubstep = compilePart(estimate, { "0.005": "0.00005" }) as (...args: unknown[]) => number[];
  const estimateInSubsteps = (previous: number[], torques: number[], reading: number[], gain: number) => {
    for (let i = 1; i <= 100; i++) previous = estimateSubstep(previous, torques, reading, i === 100 ? gain : 0);
    return previous;
  };
  for (let seed = 0; seed < 30; seed++) {
    assert.equal(checkImplementation(estimate, estimateInSubsteps, seed).status, "ok", `${seed}`);
  }
});
