import assert from "node:assert/strict";
import * as fc from "fast-check";
import { findPythonImports } from "../../../core/compiler/python_imports.ts";

function findImports(source: string, otherFiles: Record<string, string> = {}) {
  const files = Object.entries({ "controller.py": source, ...otherFiles });
  return findPythonImports(new Map(files.map(([path, text]) => [path, new TextEncoder().encode(text)])), files[0][0]);
}

Deno.test("every form of import statement is found, with either line ending", () => {
  const cases = {
    "import a.b as c, d  # import e": ["a.b", "d"],
    "from a import b as c, d": ["a", "a.b", "a.d"],
    "from a import (\n  b,\n  c as d,\n)": ["a", "a.b", "a.c"],
    "from a import *": ["a"],
    "def f():\n\timport a": ["a"],
    "try: import a; import b\nexcept ImportError: pass": ["a", "b"],
    "\uFEFFimport a": ["a"],
    "importlib.import_module('a.b')\n__import__(\"c\")\n__import__(name)": ["a.b", "c"],
    "# import a\nimportant = 1": [],
    "if __name__ == '__main__':\n    import a\n\n    import b\nimport c": ["c"],
    "episode.scratch()\nasync def f(): pass": ["mujoco", "asyncio"],
    "import torch\ntorch.optim.Adam": ["torch", "torch._dynamo"],
  };
  for (const [source, expected] of Object.entries(cases)) {
    for (const text of [source, source.replaceAll("\n", "\r\n")]) {
      assert.deepEqual([text, findImports(text).modules], [text, expected]);
    }
  }
});

Deno.test("the plugin's own modules are searched if they are imported, and are never listed", () => {
  const { modules } = findImports("import platform, controller\nfrom .kin import fk\nfrom pkg import inner", {
    "platform.py": "import a",
    "kin.py": "import b, platform\nfrom . import kin",
    "pkg/__init__.py": "import c",
    "pkg/inner.py": "from .sibling import x\nfrom ..top import y\nfrom ....outside import z",
    "pkg/sibling.py": "import d",
    "top.py": "import e",
    "train.py": "import unused",
  });
  assert.deepEqual(modules.toSorted(), ["a", "b", "c", "controller", "d", "e"]);
});

Deno.test("literal assignments to environment variables are found", () => {
  const source =
    `os.environ["A"] = "1"\nos.environ.setdefault('B', 'cpu')\nos.environ["C"] == "2"\nos.environ["D"] = d`;
  assert.deepEqual(findImports(source).environment, { A: "1", B: "cpu" });
});

Deno.test("nothing is preloaded if the plugin sets a variable that the fork server cannot be given", () => {
  const listModules = (statement: string) => findImports(`${statement}\nimport jax`).modules;
  for (const statement of ['os.environ["A"] = "1"', 'os.environ.setdefault("A", "b")', 'x = os.environ["A"] == b']) {
    assert.deepEqual(listModules(statement), ["jax"], statement);
  }
  const writes = ['["A"] = str(1)', '["A"] = "1" + b', '["A"] = "/a/path"', '[name] = "1"', '.update(A="1")'];
  for (const write of writes) assert.deepEqual(listModules(`os.environ${write}`), [], write);
});

Deno.test("any text gives a bounded list of names", () => {
  assert.equal(findImports(Array.from({ length: 999 }, (_, i) => `import m${i}`).join("\n")).modules.length, 200);
  const token = fc.constantFrom("import ", "from ", " ", "\n", ".", "..", "a", "(", ")", ",", ";", "#", "/", "\0");
  const property = fc.property(fc.array(token, { size: "large" }), (tokens) => {
    for (const name of findImports(tokens.join(""), { "a.py": "" }).modules) assert.match(name, /^\w[\w.]*$/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
