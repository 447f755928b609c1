import assert from "node:assert/strict";
import { parseManifest } from "../../../core/schema/manifest.ts";
import { bindParams } from "../../../core/plugins/params.ts";

const createManifest = (params: unknown) =>
  parseManifest("plugin.json", new TextEncoder().encode(JSON.stringify({ params })));

Deno.test("a parameter's default must be of its type", () => {
  assert.throws(
    () => createManifest({ k: { type: "number", default: "8" } }),
    /json:1: params\.k: .*"8", is not a number/,
  );
  assert.throws(() => createManifest({ k: { type: "boolean", default: "false" } }), /is not a boolean/);
  assert.throws(() => createManifest([{ type: "number" }]), /params: expected an object in braces, but got a list/);
  const declared = createManifest({ w: { type: "file", default: "w.npz" }, k: { type: "json", default: [1] } });
  assert.deepEqual(bindParams("p", declared, [], 0).values, { w: "w.npz", k: [1] });
});

Deno.test("a JSON parameter that is not JSON is refused, and never passed to the plugin as a string", () => {
  const bindText = (text: string) =>
    bindParams("p", createManifest({ k: { type: "json" } }), [{ key: "k", rawValue: text }], 0).values.k;
  assert.deepEqual(["[1, 2]", '"a"', ".5"].map(bindText), [[1, 2], "a", 0.5]);
  for (const text of ["1,2", "[.5]", "{a: 1}"]) assert.throws(() => bindText(text), /k of p must be JSON/);
});
