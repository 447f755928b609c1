import assert from "node:assert/strict";
import { compileProgram } from "../../../core/compiler/compile_program.ts";

/** Compiles these files, of which `main.ts` is the entry. Objects are encoded as JSON. */
async function compileFiles(contents: Record<string, unknown>, cpuLimitMs?: number) {
  const files = new Map(
    Object.entries(contents).map(([path, content]) => {
      return [path, new TextEncoder().encode(typeof content === "string" ? content : JSON.stringify(content))];
    }),
  );
  const { modules } = await compileProgram(files, "main.ts", cpuLimitMs);
  return {
    keys: Object.keys(modules).sort(),
    errors: Object.values(modules).flatMap((module) => module.kind === "broken" ? module.reason : []),
  };
}

const createComment = (byteCount: number) => `/*${" ".repeat(byteCount)}*/`;

Deno.test("packages resolve with Deno's export conditions, and then with a browser's", async () => {
  const { keys, errors } = await compileFiles({
    "main.ts": 'import "both"; import "web"; import old = require("both"); old();',
    "node_modules/both/package.json": {
      exports: { browser: "./web.js", node: { import: "./node.mjs", require: "./node.cjs" } },
      imports: { "#own": { deno: "./deno.js", default: "./web.js" }, "#other": "web/extra" },
    },
    "node_modules/both/node.mjs": 'import "#own"; import "#other";',
    "node_modules/web/package.json": { exports: { ".": { browser: "./web.js" }, "./extra": "./extra.js" } },
    ...Object.fromEntries(
      ["both/web.js", "both/node.cjs", "both/deno.js", "web/web.js", "web/extra.js"]
        .map((path) => [`node_modules/${path}`, ""]),
    ),
  });
  assert.deepEqual(errors, []);
  assert.deepEqual(keys.map((key) => key.replace("node_modules/", "")), [
    "main.ts",
    "both/deno.js",
    "both/node.cjs",
    "both/node.mjs",
    "web/extra.js",
    "web/web.js",
  ]);
});

Deno.test("a computed import in a package compiles only small files that match the module's literals", async () => {
  const { keys, errors } = await compileFiles({
    "main.ts": 'import "p";',
    "unused.ts": "",
    "node_modules/p/package.json": {},
    "node_modules/p/index.js":
      "export default (x) => [import(x), import(`./parts/${x}.js`), import('./lazy.js'), 'a.mjs'];",
    "node_modules/p/parts/small.js": "",
    "node_modules/p/parts/large.js": createComment(2e6),
    "node_modules/p/lazy.js": createComment(2e6),
    "node_modules/p/a.mjs": "",
    "node_modules/p/other.js": "",
    "node_modules/p/bundle.js": createComment(17e6),
  });
  assert.deepEqual([keys, errors], [[
    "main.ts",
    "node_modules/p/a.mjs",
    "node_modules/p/index.js",
    "node_modules/p/parts/small.js",
  ], []]);
});

Deno.test("large JavaScript files that a computed import might name do not count against the plugin", async () => {
  const { keys, errors } = await compileFiles({
    "main.ts": 'import "./a.ts"; await import(name);',
    "bundle.js": createComment(17e6),
    "a.ts": 'import "./b.ts";',
    "b.ts": "",
    "c.js": "",
  });
  assert.deepEqual([keys, errors], [["a.ts", "b.ts", "c.js", "main.ts"], []]);
});

Deno.test("a program that exceeds the CPU limit fails to load", async () => {
  const { errors } = await compileFiles({ "main.ts": "f(1);".repeat(1e5) }, 1);
  assert.match(errors.join(), /^SyntaxError: Parsing the plugin takes more than 0\.001 s of CPU time \(at main\.ts\)$/);
});
