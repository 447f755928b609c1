// Installs Armlock by each method, then runs it as an unprivileged user with empty caches and a read-only installation.
import assert from "node:assert/strict";
import manifest from "../../package.json" with { type: "json" };
import { ROOT, TestDirectory } from "../support/armlock.ts";
import { BASELINE_COMPILERS, OPTIMIZING_COMPILERS } from "../support/v8_flags.ts";

const UNPRIVILEGED_USER = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : {};

async function runShell(script: string, options: Deno.CommandOptions) {
  const { code, stdout, stderr } = await new Deno.Command("/bin/sh", { args: ["-ec", script], ...options }).output();
  const text = new TextDecoder().decode(stdout);
  assert.equal(code, 0, `${script}\n${text}${new TextDecoder().decode(stderr)}`);
  return text;
}

Deno.test("every installation method gives a command that works in any directory", async (test) => {
  using directory = new TestDirectory();
  const installScripts = {
    tarball: 'npm install --global --prefix tarball "./$(npm pack --silent "$ROOT")"',
    git: 'npm install --global --prefix git "git+file://$ROOT"',
    deno:
      'git clone --quiet "$ROOT" clone && cd clone && DENO_INSTALL_ROOT="$PWD/../deno" ../runtime/deno task install',
  };
  // The Deno binary is copied because its directory may be accessible only to root.
  await runShell('mkdir runtime home && cp "$DENO" runtime/deno && chmod 755 . && chmod 777 home', {
    cwd: directory.path,
    env: { DENO: Deno.execPath() },
  });
  for (const [name, installScript] of Object.entries(installScripts)) {
    await test.step(name, async () => {
      await runShell(installScript, { cwd: directory.path, env: { ROOT } });
      const PATH = [
        directory.resolvePath(name, "bin"),
        ...name === "deno" ? [directory.resolvePath("runtime")] : [],
        "/usr/bin",
        "/bin",
      ].join(":");
      const HOME = directory.resolvePath("home");
      // One method suffices to run the commands as a user does, with V8's defaults.
      const compilers = name === "tarball" ? OPTIMIZING_COMPILERS : BASELINE_COMPILERS;
      const env = { ...compilers, PATH, HOME, DENO_DIR: `${HOME}/.cache/deno`, ARMLOCK_CWD: "" };
      const output = await runShell(
        `mkdir ${name} && cd ${name}
        armlock --version
        armlock new mine
        armlock run mine --scene two-link --scenario nominal --out first
        armlock run ik --scene so101-reach --min-success 1 --out second
        armlock verify --only read,core,tools
        armlock report first second --out report.html`,
        { cwd: HOME, env, ...UNPRIVILEGED_USER },
      );
      assert.ok(output.startsWith(`${manifest.version}\n`), output);
      assert.match(output, /mine +nominal +success/);
      assert.match(directory.readFile("home", name, "report.html"), /^<!doctype html>/i);
    });
  }
});
