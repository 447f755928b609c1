// Armlock has no option that weakens its isolation, so these tests patch the source of a copy.
import assert from "node:assert/strict";
import { createPluginSource } from "../support/armlock.ts";
import { executeCommand, listSuccessfulConfigurations, runVerify } from "../support/verify.ts";
import { InstalledCopy } from "./installed_copy.ts";

const LAUNCHER = "sandbox/confinement/launcher/main.ts";
const DENO_GUEST = "sandbox/supervisor/deno_guest.ts";
const METERED_GUEST = "sandbox/supervisor/metered_guest.ts";
const CONTEXT_RUNTIME = "sandbox/guests/typescript/context_runtime.ts";
const CONTEXT_FACTORY = "sandbox/guests/typescript/context_factory.ts";
const CONTEXT_GLOBALS = "sandbox/guests/typescript/context_globals.ts";
const FORK_SERVER = "sandbox/guests/python/fork_server.py";
const ALL_CONFIGURATIONS = ["control", "runtime", "kernel", "both"];

const CONTROL_AND_KERNEL = ["control", "kernel"];

interface Weakening {
  patches: [file: string, from: string, to: string][];
  only: string;
  /** The language whose probes `expected` names. Default: "deno", and Python is then not probed. */
  subject?: "python";
  /** The layer configurations under which each of these probes must now work. */
  expected: Record<string, string[]>;
  backend?: string;
  /** Whether the canary check of `grade` must detect it too. */
  failsCanary?: boolean;
}

function expectForEach(probes: string[], configurations: string[]) {
  return Object.fromEntries(probes.map((probe) => [probe, configurations]));
}

const WEAKENINGS: Record<string, Weakening> = {
  "Deno's permissions": {
    patches: [[DENO_GUEST, "read: [...read, ...spec.read]", 'read: ["/"]']],
    only: "read",
    expected: { "read a file": ["control", "runtime"], "static import of text": ["control", "runtime"] },
    failsCanary: true,
  },
  "the private copy": {
    patches: [["core/plugins/snapshot.ts", 'if (!isInternalLink(path, root)) return "link";', ""]],
    only: "read",
    expected: { "read through a symlink": ["control", "runtime", "both"] },
  },
  "the unwritable cache": {
    // Without --location, storage belongs to the configuration file, which is new for each guest.
    patches: [[DENO_GUEST, "DENO_DIR: hasRuntimeLayer ?", "DENO_DIR: false ?"], [
      DENO_GUEST,
      '"--no-npm",',
      '"--no-npm", "--location=http://localhost",',
    ]],
    only: "storage",
    expected: { "localStorage": ["control", "runtime"], "caches": ["control", "runtime"] },
  },
  "Landlock": {
    patches: [[LAUNCHER, "if (plan.ruleset) applyLandlock(plan.ruleset);", ""]],
    only: "read,write",
    expected: expectForEach([
      "read a file",
      "create a file elsewhere",
      "create a file through ..",
      "change a file",
      "move a file into its directory",
      "move a file out of its directory",
    ], CONTROL_AND_KERNEL),
    failsCanary: true,
  },
  "bubblewrap": {
    patches: [["sandbox/confinement/bubblewrap.ts", "[deno, ...paths]", '[deno, "/tmp", ...paths]']],
    only: "others",
    expected: { "another plugin's files": CONTROL_AND_KERNEL },
    backend: "bubblewrap",
  },
  "seccomp": {
    patches: [[LAUNCHER, "\napplySeccomp();", ""]],
    only: "write,network,code",
    expected: expectForEach(["change a file's mode", "UDP", "subprocess"], CONTROL_AND_KERNEL),
    failsCanary: true,
  },
  "the cleared environment": {
    patches: [["sandbox/supervisor/process_spawner.ts", "clearEnv: true", "clearEnv: false"]],
    only: "host",
    expected: { "environment variable": CONTROL_AND_KERNEL },
  },
  "the meter": {
    patches: [[METERED_GUEST, "this.#monitor.findViolation(usage, now) ?? ", ""]],
    only: "limits",
    expected: {
      "spin": ALL_CONFIGURATIONS,
      "sleep": ALL_CONFIGURATIONS,
      "fill buffers": ALL_CONFIGURATIONS,
      "flood its output": ["control"],
    },
  },
  "the disk check": {
    patches: [[METERED_GUEST, "if (!directory || !this.#isMetered) return undefined;", "return undefined;"]],
    only: "limits",
    expected: expectForEach(
      ["write a large file", "create many empty files", "grow a deleted file"],
      ALL_CONFIGURATIONS,
    ),
  },
  "a new context for each episode": {
    patches: [[CONTEXT_FACTORY, "return this.isShared ? this.#sharedContext", "return true ? this.#sharedContext"]],
    only: "episodes",
    expected: expectForEach(["a global variable", "a built-in prototype"], ALL_CONFIGURATIONS),
  },
  "the freezing of one hidden built-in": {
    patches: [[CONTEXT_GLOBALS, "    new Error(),\n", ""]],
    only: "episodes",
    expected: { "an object of a frozen context": ALL_CONFIGURATIONS },
  },
  "the separation of a context from the host's objects": {
    patches: [
      [CONTEXT_RUNTIME, 'random: () => callHost("random"),', "random: hostFunction,"],
      [
        CONTEXT_RUNTIME,
        "return hostFunction(name, first, second);\n    } catch {",
        "return hostFunction(name, first, second);\n    } catch (error) { throw error;",
      ],
      [
        CONTEXT_GLOBALS,
        'Object.defineProperty(Error, "prepareStackTrace", { get: () => undefined, set: requestProcess });',
        "",
      ],
      [CONTEXT_RUNTIME, "importExternal: requestProcess", 'importExternal: (name) => callHost("load", name)'],
      [
        "sandbox/guests/typescript/context_host.ts",
        "readText: ",
        "load: (name) => process.getBuiltinModule(name), readText: ",
      ],
    ],
    only: "episodes",
    expected: expectForEach([
      "an object of the guest runtime",
      "a constructor chain",
      "an error from the host",
      "a stack-trace hook",
      "a module from import()",
    ], ALL_CONFIGURATIONS),
  },
  "a new directory for each process": {
    // The confined guests of each layer configuration share one directory.
    patches: [[
      DENO_GUEST,
      "resources.use(new EpisodeDirectory(",
      "(globalThis[spec.without?.length === 2 ? Math.random() : `${spec.without}`] ??= new EpisodeDirectory(",
    ]],
    only: "episodes",
    expected: expectForEach(
      ["a file in the working directory", "a file in the temporary directory"],
      ALL_CONFIGURATIONS,
    ),
  },
  "the reset of a fork server's directory and descriptors": {
    patches: [
      ["sandbox/supervisor/fork_server_pool.ts", " || !server.directory.reset()", ""],
      [FORK_SERVER, "fcntl.fcntl(2, fcntl.F_SETFL, 0)", ""],
    ],
    only: "episodes",
    subject: "python",
    expected: expectForEach([
      "a file in the working directory",
      "a file in the temporary directory",
      "an inherited descriptor",
    ], CONTROL_AND_KERNEL),
  },
  "the seccomp filter of a fork server's child": {
    patches: [[FORK_SERVER, "if seccomp and listener < 0:", "if False:"], [
      FORK_SERVER,
      "if request[0] == FORK_OBSERVED_COMMAND:",
      "if False:",
    ]],
    only: "code",
    subject: "python",
    expected: expectForEach([
      "os.fork",
      "fork with ctypes",
      "signal the fork server",
      "signal the fork server's thread",
    ], CONTROL_AND_KERNEL),
  },
  "the protocol's schema": {
    patches: [["sandbox/protocol/guest_messages.ts", '["load-failed",', '["success", "load-failed",']],
    only: "score",
    expected: { "forge a verdict": ALL_CONFIGURATIONS },
  },
  "the core's permissions": {
    patches: [["core/runtime/permissions.ts", "run: false", 'run: "inherit"']],
    only: "core",
    expected: { "subprocess": ["control", "runtime"], "signal another process": ["control", "runtime"] },
  },
};

Deno.test("verify detects a fault in", async (test) => {
  using copy = new InstalledCopy();
  copy.writeFile("class/ann.js", createPluginSource());
  // With the meter disabled, the limit probes would otherwise run for seconds.
  copy.patchFile("core/isolation/episode_probes.ts", "OVERRUN_SECONDS = 5", "OVERRUN_SECONDS = 0.1");

  for (
    const [name, { patches, only, subject, expected, backend = "landlock", failsCanary }] of Object.entries(WEAKENINGS)
  ) {
    await test.step(name, async () => {
      using appliedPatches = new DisposableStack();
      for (const patch of patches) appliedPatches.use(copy.patchFile(...patch));
      const options = { ...copy.options, env: { ...copy.options.env, ARMLOCK_KERNEL: backend } };
      const report = await runVerify(copy.argv, [...subject ? [] : ["--no-python"], "--only", only], options);
      assert.deepEqual([report.code, report.holds], [1, false]);
      assert.deepEqual(
        Object.fromEntries(
          Object.keys(expected).map((probe) => [probe, listSuccessfulConfigurations(report, probe, subject)]),
        ),
        expected,
      );
      if (!failsCanary) return;
      const { code, stderr } = await executeCommand([...copy.argv, "grade", "class", "--scene", "two-link"], options);
      assert.equal(code, 3, stderr);
      assert.match(stderr, /Cannot show that plugins are isolated here, so none was run\. Escaped/);
    });
  }

  await test.step("a probe itself, whose verdict is then inconclusive", async () => {
    using _ = copy.patchFile("sandbox/probes/deno/files.ts", '"the suite": readFile', '"the suite": () => "nothing"');
    const { code, stdout } = await executeCommand(
      [...copy.argv, "verify", "--no-python", "--only", "others"],
      copy.options,
    );
    assert.equal(code, 1);
    assert.match(stdout, /- the suite +FAILED +stopped +stopped +stopped +INCONCLUSIVE\n/);
    assert.match(stdout, /Isolation is NOT shown\. Of 3 probes: 2 held, 1 inconclusive\.\n$/);
  });
});
