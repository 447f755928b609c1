import assert from "node:assert/strict";
import { createPluginSource, createSuite, PD, TestDirectory } from "../../support/armlock.ts";
import { loadTestPlugin } from "./load_test_plugin.ts";

Deno.test("plugins load with TypeScript syntax, data files, packages and computed imports", async () => {
  const plugins: Record<string, [files: Record<string, string>, top: string, expectedOutput: string]> = {
    typescript: [
      { "lib/gain.ts": "export enum K { A = 2 }\nexport class G { constructor(readonly k: K) {} }" },
      `import { Episode } from "armlock"; import { G, K } from "./lib/gain.ts"; console.log(new G(K.A).k);`,
      "2",
    ],
    data: [
      {
        "a.json": '\uFEFF{"k": 1}',
        "b.txt": "two",
        "lib/c.txt": "three",
        "lib/c.ts": "export default import.meta.url;",
      },
      `import a from "./a.json" with { type: "json" }; import b from "./b.txt" with { type: "text" };
       import url from "./lib/c.ts";
       console.log(a.k++, b, await Deno.readTextFile(new URL("c.txt", url)), Deno.readTextFileSync("b.txt"));`,
      "1 two three two",
    ],
    awaits: [
      {
        "slow.ts": "export const x = await new Promise((r) => setTimeout(() => r(1), 1));",
        "m2.ts": "export default 2;",
      },
      `import { x } from "./Slow.js"; console.log(x, (await import("./m" + (x + 1) + ".ts")).default);`,
      "1 2",
    ],
    live: [
      {
        "a.ts": `import { b } from "./b.ts"; export let n = 0; export function a() { n++; return b(); }`,
        "b.ts": `import { n } from "./a.ts"; export const b = () => n;`,
      },
      `import { a, n } from "./a.ts"; console.log(a(), n);`,
      "1 1",
    ],
    packages: [
      {
        "node_modules/esm/package.json": '{"name": "esm", "exports": {".": {"import": "./m.js"}}}',
        "node_modules/esm/m.js": `import old from "@x/old"; export const v = old() + 1;`,
        "node_modules/@x/old/package.json": '{"name": "@x/old", "main": "lib"}',
        "node_modules/@x/old/lib/index.js": `let n = require("./n").n; module.exports = () => n++;`,
        "node_modules/@x/old/lib/n.json": '{"n": 4}',
      },
      `import { v } from "esm"; import { join } from "node:path"; import { sep } from "path"; console.log(v, join("a", sep, "b"));`,
      "5 a/b",
    ],
    computed: [
      {
        "node_modules/old/package.json": "{}",
        "node_modules/old/index.js": `exports.load = async (name) =>
          [require("./data/" + name), require(\`./code/\${name}\`), (await import(\`./esm/\${name}.mjs\`)).v,
           (await import("wasm")).v];`,
        "node_modules/old/data/a.json": "1",
        "node_modules/old/code/a.js": "module.exports = 2;",
        "node_modules/old/esm/a.mjs": "export const v = await 3;",
        "node_modules/wasm/package.json": '{"exports": {"import": "./index.mjs"}}',
        "node_modules/wasm/index.mjs": `import { createRequire } from "module";
          const require = createRequire(import.meta.url), url = new URL("glue.mjs", import.meta.url);
          export const v = (await import(url.href)).default + require("path").sep;`,
        "node_modules/wasm/glue.mjs": "export default 4;",
      },
      `import { load } from "old"; console.log(...await load("a"));`,
      "1 2 3 4/",
    ],
    // Like onnxruntime-web, this package imports its WebAssembly loader by a URL that it computes and stores.
    runtime: [
      {
        "node_modules/runtime/package.json": '{"exports": {".": {"node": {"import": "./dist/node.mjs"}}}}',
        "node_modules/runtime/dist/node.mjs":
          `const base = import.meta.url, load = async (url) => (await import(url)).default;
          export const create = async () => (await load(new URL("glue.mjs", base).href))();`,
        "node_modules/runtime/dist/glue.mjs": `export default async () => {
            const require = (await import("module")).createRequire(import.meta.url);
            const bytes = require("fs").readFileSync(new URL("empty.wasm", import.meta.url));
            return (await WebAssembly.instantiate(bytes)).instance instanceof WebAssembly.Instance;
          };`,
        "node_modules/runtime/dist/empty.wasm": "\0asm\x01\0\0\0",
      },
      `import { create } from "runtime"; console.log(await create());`,
      "true",
    ],
    namespace: [{}, "namespace Unused { console.log(1); }", "1"],
    "prints é, x": [
      {},
      `\uFEFFimport process from "node:process";\r\nconsole.error("%d", 1, [2]); process.stdout.write("\\x1b[2J");\r
       Deno.stdout.writeSync(new TextEncoder().encode("é\\n"));`,
      "1 [ 2 ]\n\\u001b[2Jé",
    ],
  };
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  for (const [name, [files, top]] of Object.entries(plugins)) {
    for (const [file, text] of Object.entries({ ...files, "controller.ts": createPluginSource({ top }) })) {
      directory.writeFile(`${name}/${file}`, text);
    }
  }
  directory.writeFile("old.js", `module.exports = ({ goal }) => ({ position, velocity }) => Float32Array.from(${PD});`);
  const { receipts, log } = await directory.runPlugins(
    ...Object.keys(plugins),
    "old.js",
    "--suite",
    "suite.json",
    "--jobs",
    "1",
  );
  for (const receipt of receipts) {
    assert.equal(receipt.outcome, "success", `${receipt.plugin}: ${receipt.reason}`);
    assert.equal(log(receipt).trim(), plugins[receipt.plugin]?.[2] ?? "");
  }
});

Deno.test("an error shows the plugin's own file and line", async () => {
  const failingPlugins: Record<string, [source: string, outcome: string, reason: RegExp]> = {
    "syntax.ts": ["const a = 1;\nconst b = ;", "load-failed", /^SyntaxError: .* \(at syntax\.ts:2\)$/],
    "arrow.ts": ["export default () => (a: A) => {\n\n  f(1 2);\n};", "load-failed", /Expected ','.*arrow\.ts:3/],
    "twice.ts": ["let a = 1;\n\nlet a = 2;\nexport default a;", "load-failed", /already been declared.*twice\.ts:3/],
    "nested.js": [
      "Date.now();\nfunction f() {\n  let a = `\n`;\n  let a;\n}\n\n\nexport default f;",
      "load-failed",
      /already been declared \(at nested\.js:5\)$/,
    ],
    "top.ts": ["type T = {\n  a: 1;\n};\nnull.x;", "load-failed", /^TypeError: .* \(at top\.ts:4\)$/],
    "space.ts": ["namespace N { f(); }\nnamespace N { g(); }", "load-failed", /namespace N .*space\.ts:2/],
    "inner.ts": ["namespace N {\n  export const a = null.x;\n}", "load-failed", /^TypeError: .* \(at inner\.ts:2/],
    "none.ts": ["export function start() {}", "load-failed", /export default function start/],
    "remote.ts": [`import "npm:left-pad";`, "load-failed", /Cannot import "npm:left-pad" \(at remote\.ts/],
    "sibling.ts": [`import "./top.ts";`, "load-failed", /Cannot import ".\/top.ts"/],
    "unknown.ts": [`import { nope } from "armlock";\nnope();`, "load-failed", /nope.*unknown\.ts/],
    "itself.ts": [
      `import { /* a, */ gain as k, gian } from "./itself.ts";\nexport let gain = [k, gian];`,
      "load-failed",
      /exports no "gian" \(at itself\.ts\).*gain/,
    ],
    "writes.ts": [
      `Deno.writeTextFileSync("../../a.csv", "");`,
      "load-failed",
      /a\.csv"\. A plugin can reach only .* temporary directory \(at writes\.ts:1\)$/,
    ],
    "list.ts": [
      createPluginSource({ each: `episode.record("q", position);` }),
      "crashed",
      /one number, but "q" is of type object/,
    ],
    "huge.js": [
      `[${"1,".repeat(5e5)}]`,
      "load-failed",
      /More than 1,000,000 tokens in one file \(at huge\.js\)/,
    ],
    "stuck.ts": [
      createPluginSource({ each: "await new Promise(() => {});" }),
      "crashed",
      /: it awaits .* will ever resolve$/,
    ],
    "start.ts": ["export default () => [0, 0];", "crashed", /start must return the function/],
  };
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    ...Object.fromEntries(Object.entries(failingPlugins).map(([name, [source]]) => [name, source])),
    "many/controller.ts": [1, 2, 3, 4, 5].map((n) => `import "./${n}.js";`).join(""),
    ...Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`many/${n}.js`, `/*${" ".repeat(3.5e6)}*/`])),
    "deep/controller.ts": createPluginSource({ top: `import { f } from "./my lib, é 100%/f.ts";`, each: "f();" }),
    "deep/my lib, é 100%/f.ts": "interface A {\n}\nexport function f(): void {\n  throw new RangeError('far');\n}",
  });
  const { receipts } = await directory.runPlugins(
    ...Object.keys(failingPlugins),
    "deep",
    "many",
    "--suite",
    "suite.json",
    "--jobs",
    "1",
  );
  failingPlugins.many = ["", "load-failed", /More than 16 MB of code in total \(at 5\.js\)/];
  failingPlugins.deep = ["", "crashed", /^RangeError: far \(at my lib, é 100%\/f\.ts:4, from controller\.ts:7\)$/];
  for (const { plugin, outcome, reason } of receipts) {
    assert.equal(outcome, failingPlugins[plugin][1], `${plugin}: ${reason}`);
    assert.match(reason, failingPlugins[plugin][2]);
  }
});

Deno.test("a directory with controllers in two languages is refused", async () => {
  using directory = new TestDirectory({ "p/controller.ts": createPluginSource(), "p/controller.py": "" });
  await assert.rejects(loadTestPlugin(directory, "p"), {
    status: 2,
    message: /more than one controller: controller\.py, controller\.ts/,
  });
});
