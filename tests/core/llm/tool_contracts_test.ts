import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CONTRACTS } from "../../../core/schema/llm_settings.ts";
import { buildToolSchema, validateToolCall } from "../../../core/llm/tool_contracts.ts";
import type { Tool } from "armlock";

const TOOL: Tool = {
  name: "act",
  description: "Acts.",
  parameters: {
    x: { type: "number", minimum: -1, maximum: 1 },
    times: { type: "integer", minimum: 1, optional: true },
    side: { type: "string", enum: ["left", "1"], optional: true },
    fast: { type: "boolean", optional: true },
  },
  metadata: { schema_version: 1 },
};

Deno.test("each contract admits exactly the documented arguments", () => {
  const cases: [object, string][] = [
    [{ x: 1 }, "adapter"],
    [{ x: 1, times: 2, side: "1", fast: false }, "adapter"],
    [{ schema_version: 1, x: -1 }, "strict normalize"],
    [{ schema_version: "1", x: "-0.5", times: "3", side: "1" }, "normalize"],
    [{ schema_version: 2, x: 0 }, ""],
    [{ schema_version: true, x: 0 }, ""],
    [{ schema_version: 1 }, ""],
    ...[{ x: "1.5" }, { times: 1.5 }, { times: 0 }, { side: "up" }, { side: 1 }, { fast: "true" }, { y: 0 }]
      .map((invalidArguments): [object, string] => [{ schema_version: 1, x: 0, ...invalidArguments }, ""]),
    ...[" 1", "1\n", "0x1", "1e0", "+1", "1.", "0,5", "١", "NaN", [1]]
      .map((x): [object, string] => [{ schema_version: 1, x }, ""]),
    [JSON.parse('{ "x": 0, "__proto__": {}, "toString": 1 }'), ""],
  ];
  for (const [rawArguments, expectedContracts] of cases) {
    const admittingContracts = CONTRACTS.filter((contract) =>
      typeof validateToolCall([TOOL], contract, { name: "act", arguments: rawArguments }) !== "string"
    );
    assert.equal(admittingContracts.join(" "), expectedContracts, JSON.stringify(rawArguments));
  }
});

Deno.test("for any arguments, an admitted call has the declared types and the values that the model sent", async () => {
  const valueArbitrary = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.double({ min: -2, max: 2 }),
    fc.double({ min: -2, max: 2 }).map(String),
  );
  const argumentsArbitrary = fc.record({ x: valueArbitrary, schema_version: fc.constantFrom(1, "1", 0) }, {
    requiredKeys: ["x"],
  });
  let admittedCount = 0;
  await fc.assert(
    fc.property(fc.constantFrom(...CONTRACTS), argumentsArbitrary, (contract, rawArguments) => {
      const call = validateToolCall([TOOL], contract, { name: "act", arguments: rawArguments });
      if (typeof call === "string") return;
      admittedCount++;
      assert.deepEqual(call.arguments, {
        schema_version: 1,
        x: contract === "normalize" ? Number(rawArguments.x) : rawArguments.x,
      });
      assert.ok(typeof call.arguments.x === "number" && Math.abs(call.arguments.x) <= 1);
    }),
    { seed: 1, numRuns: 2000 },
  );
  assert.ok(admittedCount > 50);
});

Deno.test("a tool schema gives each property a type, and states its constraint in the description", () => {
  const getParameterSchema = (contract: "adapter" | "strict") =>
    JSON.parse(JSON.stringify(buildToolSchema(TOOL, contract))).function.parameters;
  assert.deepEqual(getParameterSchema("adapter").required, ["x"]);
  assert.deepEqual(getParameterSchema("strict"), {
    type: "object",
    properties: {
      schema_version: { type: "number", description: "Must be the number 1." },
      x: { type: "number", description: "Must be a number from -1 to 1." },
      times: { type: "integer", description: "Must be a whole number of at least 1." },
      side: { type: "string", description: 'Must be one of "left", "1".', enum: ["left", "1"] },
      fast: { type: "boolean", description: "Must be true or false." },
    },
    required: ["schema_version", "x"],
  });
});

Deno.test("nested arguments are validated against a JSON Schema, and each error names its path", () => {
  const point = { type: "array", items: { type: "number", maximum: 1 }, minItems: 2, maxItems: 2 };
  const waypoint = {
    type: "object",
    properties: { point: { $ref: "#/$defs/point" }, label: { type: "string", pattern: "^(a+)+$" } },
    required: ["point"],
    additionalProperties: false,
  };
  const speed = { anyOf: [{ type: "number" }, { type: "null" }] };
  const properties = { "way-points": { type: "array", items: waypoint }, speed };
  const tool: Tool = { name: "go", description: "", parameters: { type: "object", properties, $defs: { point } } };
  const validate = (rawArguments: object, contract: "adapter" | "normalize" = "adapter") =>
    validateToolCall([tool], contract, { name: "go", arguments: rawArguments });
  const validArguments = { "way-points": [{ point: [0.5, 1] }], speed: 2 };
  assert.deepEqual(validate(validArguments), { tool: "go", arguments: validArguments });
  assert.deepEqual(
    validate({ "way-points": [{ point: ["0.5", 1] }], speed: "2" }, "normalize"),
    validate(validArguments),
  );
  const cases: [object, RegExp][] = [
    [{ "way-points": [{ point: [0, 2] }] }, /^In go, way-points.0.point.1: [^;]*$/],
    [{ "way-points": [{ point: [0] }] }, /^In go, way-points.0.point: [^;]*$/],
    [{ "way-points": [{ z: 1 }] }, /^In go, way-points.0.point is missing; "way-points.0.z" is not a parameter$/],
    [{ "way-points": {} }, /^In go, way-points must be an array, not {}$/],
    // A backtracking engine would not finish this match.
    [{ "way-points": [{ point: [0, 0], label: `${"a".repeat(100)}!` }] }, /^In go, way-points.0.label: .*pattern/],
    [{ speed: "2" }, /^In go, speed: [^;]*$/],
    [{ other: 1 }, /^In go, "other" is not a parameter$/],
  ];
  for (const [rawArguments, expected] of cases) assert.match(String(validate(rawArguments)), expected);
});
