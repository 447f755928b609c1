import assert from "node:assert/strict";
import { ARMLOCK, ROOT, TestDirectory } from "../support/armlock.ts";

/** A copy of Armlock, Deno and the npm packages that every user can read, and whose source a test may patch. */
export class InstalledCopy extends TestDirectory {
  readonly argv = [this.resolvePath("deno"), ...ARMLOCK.slice(1).map((argument) => argument.replace(ROOT, this.path))];
  readonly options = { cwd: this.path, env: { DENO_DIR: this.resolvePath("cache"), HOME: this.path, TMPDIR: "/tmp" } };

  constructor() {
    super();
    const script =
      `cp -r main.ts deno.json deno.lock package.json core sandbox scenes plugins templates "$1"; mkdir -m 777 "$1/cache"
      link_or_copy() { cp -al "$1" "$2" 2>/dev/null || cp -aT "$1" "$2"; }
      link_or_copy "$2" "$1/deno"; link_or_copy "$3" "$1/cache/npm"; chmod 755 "$1"`;
    const packageCache = new URL(import.meta.resolve("mujoco-js")).pathname.replace(/(\/npm)\/.*?$/, "$1");
    const args = ["-ec", script, "sh", this.path, Deno.execPath(), decodeURIComponent(packageCache)];
    assert.ok(new Deno.Command("/bin/sh", { args, cwd: ROOT, stderr: "inherit" }).outputSync().success);
  }

  /** Replaces `from` by `to` in `file`, until the result is disposed of. */
  patchFile(file: string, from: string, to: string): Disposable {
    const text = this.readFile(file);
    assert.ok(text.includes(from), `${file} does not contain: ${from}`);
    this.writeFile(file, text.replace(from, () => to));
    return { [Symbol.dispose]: () => this.writeFile(file, text) };
  }
}
