import assert from "node:assert/strict";
import { translateModule } from "../../../core/compiler/translate_module.ts";

/** Translates and runs a module. Returns its exports, and the values that it passed to `log`. */
function evaluateModule(source: string, require: (specifier: string) => unknown = () => ({})) {
  const [exports, logged]: [Record<string, unknown>, unknown[]] = [{}, []];
  const { code } = translateModule("a.ts", source);
  new Function("exports", "require", "log", code)(exports, require, (...values: unknown[]) => logged.push(...values));
  return { exports, logged };
}

Deno.test("a namespace that holds statements or values runs as TypeScript defines", () => {
  const cases: [source: string, expected: unknown[]][] = [
    ["namespace Unused { log(1); }", [1]],
    ["module Legacy { log(1) } log(2)", [1, 2]],
    ["log(0); namespace A { export const a: number = 1, { b, c: [d] } = { b: 2, c: [3] }; } log(A.a, A.b, A.d)", [
      0,
      1,
      2,
      3,
    ]],
    ["const x = 1\nnamespace A\n{ export const a = x }\n[A.a].map((v) => log(v))", [1]],
    ["namespace A.B.C { export const c = 1; log(C.c, B.C.c) } log(A.B.C.c)", [1, 1, 1]],
    ["namespace A { export namespace B { export let n = 1 } namespace H { log(B.n) } } log(Object.keys(A))", [1, [
      "B",
    ]]],
    ["namespace A { export let n = 1; export function f() { return ++n } } A.n = 5; log(A.f(), A.n)", [6, 6]],
    ["namespace A { export const a = 1; const b = 2; function c() {} class D {} enum E {} } log({ ...A })", [{ a: 1 }]],
    [
      `namespace A { export abstract class B {} export async function* c() {} export const enum D { X = 2 }
       export function e(x: 1): void; export function e() {} export declare const f: 1; export interface G {}
       export type H = 1; export import I = D.X } log(Object.keys(A), A.I)`,
      [["B", "c", "D", "e", "I"], 2],
    ],
    ["class A {} namespace A { export const a = 1 } log(A.a, typeof A)", [1, "function"]],
    ["function f() {} namespace f { export const a = 1 } log(f.a, typeof f)", [1, "function"]],
    ["enum E { X } namespace E { export const a = 1 } log(E.a, E.X)", [1, 0]],
    ["namespace A { export const A = 1, Object = 2 } import B = A.A; log(B, A.Object)", [1, 2]],
    ["namespace A { type T = `${1}}`; export const a = `${'}'}` } log(A.a)", ["}"]],
  ];
  for (const [source, expected] of cases) assert.deepEqual(evaluateModule(source).logged, expected, source);
});

Deno.test("a namespace can be exported, and can use imports and the module's exports", () => {
  const source = `import { k } from "./k.ts"; export let n = 1; export namespace A.B { export const b = k + ++n }
    export class C {} export namespace C { export const c = 1 }`;
  const { exports } = evaluateModule(source, () => ({ k: 10 }));
  assert.equal(JSON.stringify([exports.A, exports.n, { ...exports.C as object }]), '[{"B":{"b":12}},2,{"c":1}]');
  assert.deepEqual(translateModule("a.ts", source).exports, ["n", "A", "C"]);
});

Deno.test("ambient and type-only namespaces, and the keyword in other roles, produce no code", () => {
  const source = `const A = 1; namespace A { export type T = 1; export namespace B.C { interface I {} }; }
    export namespace Empty {} declare namespace D { const d: number; namespace E { function e(): void } }
    export declare namespace F.G { let g: 1 } declare module "m" { export const m: 1 } declare global { var h: 1 }
    // namespace X { log("comment") }
    const namespace = "namespace Y { log(2) }", isObject = (module: unknown): module is { a: 1 } => true;
    log(A, namespace, typeof D, typeof Empty, typeof F, isObject(1));`;
  const { logged, exports } = evaluateModule(source);
  assert.deepEqual(logged, [1, "namespace Y { log(2) }", "undefined", "undefined", "undefined", true]);
  assert.deepEqual(exports, {});
});

Deno.test("code in and after a namespace keeps its line numbers", () => {
  const source = "export\nnamespace A\n.B\n{\n  export\n  const b = line6;\n}\nline8;";
  const lines = translateModule("a.ts", source).code.split("\n");
  assert.deepEqual(["line6", "line8"].map((text) => lines.findIndex((line) => line.includes(text)) + 1), [6, 8]);
});

Deno.test("a namespace that cannot be translated is refused with its file and line", () => {
  const cases: [source: string, message: RegExp][] = [
    ["namespace A { log(1) }\nnamespace A.B { log(2) }", /namespace A has two blocks.*\(at a\.ts:2\)$/],
    ["\nnamespace A {\nnamespace B { log(1) }\nnamespace B { log(2) } }", /namespace B .*\(at a\.ts:4\)$/],
    ["namespace A {\nconst a = 1;\nexport { a } }", /must precede a declaration \(at a\.ts:3\)$/],
    ['\nmodule "m" { log(1) }', /must be an identifier \(at a\.ts:2\)$/],
    ["namespace A {\nlog(;\n}", /\(at a\.ts:2\)$/],
  ];
  for (const [source, message] of cases) assert.throws(() => translateModule("a.ts", source), message);
});

Deno.test("an ES module may declare require and exports itself", () => {
  const source = `import { k } from "./require.js"; const require = (x) => x + k; var exports = { require };
    export const a = exports.require(1); export { require };`;
  const { exports } = evaluateModule(source, (specifier) => ({ k: specifier }));
  assert.deepEqual([exports.a, typeof exports.require], ["1./require.js", "function"]);
});

Deno.test("exponential backtracking is refused by count, and does not affect the next file", () => {
  const source = `${"(a = ".repeat(40)}1${") => 1".repeat(40)}`;
  // With this CPU limit, only the count can stop the parser.
  assert.throws(() => translateModule("a.ts", source, 1e9), /backtracks too much.*\(at a\.ts\)$/);
  assert.deepEqual(evaluateModule("log(((a = (b = 1) => b) => a())())").logged, [1]);
});
