import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { ROOT, TestDirectory } from "./support/armlock.ts";

Deno.test("every command's help has an example", async () => {
  using directory = new TestDirectory();
  const names = [...(await directory.runCommand("--help")).stdout.matchAll(/^ {2}(\w+) \[options\]/gm)].map((
    [, name],
  ) => name);
  assert.deepEqual(names.toSorted(), globSync("*/cli.ts", { cwd: `${ROOT}/core/commands` }).map(dirname).sort());
  for (const name of names) {
    const { default: defineCommand } = await import(`../core/commands/${name}/cli.ts`);
    let help = "";
    const command = new Command(name).configureOutput({ writeOut: (text) => help += text });
    defineCommand(command);
    command.outputHelp();
    assert.match(help, new RegExp(`\nExamples?:\n +armlock ${name}\\b`));
  }
});

Deno.test("every link in the docs points to a file and a heading that exist", () => {
  const listAnchors = (file: string) =>
    [...Deno.readTextFileSync(file).matchAll(/^#+ (.*)/gm)]
      .map(([, heading]) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
  const links = ["README.md", ...globSync("docs/*.md", { cwd: ROOT })].flatMap((page) =>
    [...Deno.readTextFileSync(join(ROOT, page)).matchAll(/\]\((?!https:)([^)#\s]*)(?:#([^)]*))?\)/g)]
      .map(([, path, anchor]) => ({ page, anchor, target: path ? join(ROOT, dirname(page), path) : join(ROOT, page) }))
  );
  assert.ok(links.length > 50);
  const brokenLinks = links.filter(({ target, anchor }) =>
    !existsSync(target) || anchor && !listAnchors(target).includes(anchor)
  );
  assert.deepEqual(brokenLinks, []);
});
