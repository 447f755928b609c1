import { join } from "node:path";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { LiveError } from "../../viewer/live/live_state.ts";

const MAX_ERRORS = 5;
/** The number of lines on each side of the error's own. */
const CONTEXT_LINE_COUNT = 2;
const MAX_LINE_LENGTH = 200;

/** Returns the distinct reasons for which episodes ended, other than those of the task and of giving up. */
export function listErrors(plugin: Plugin, receipts: Receipt[]): LiveError[] {
  const failures = receipts.filter(({ outcome }) => !isOutcomeInCategory("task", outcome) && outcome !== "gave-up");
  return [...Map.groupBy(failures, ({ outcome, reason }) => `${outcome}: ${reason}`)].slice(0, MAX_ERRORS)
    .map(([message, group]) => ({
      message,
      scenarios: group.map(({ scenario }) => scenario),
      excerpt: readExcerpt(plugin, message),
    }));
}

/** `message` is untrusted, so only a file in the plugin's inventory is read. */
function readExcerpt({ code, inventory }: Plugin, message: string): LiveError["excerpt"] {
  const [, file, line] = [...message.matchAll(/\(at ([^:]+):(\d+)/g)].at(-1) ?? [];
  if (!code || !inventory?.files.some(({ path }) => path === file)) return;
  const errorLine = Number(line);
  const firstLine = Math.max(1, errorLine - CONTEXT_LINE_COUNT);
  const texts = Deno.readTextFileSync(join(code.directory, file)).trimEnd().split(/\r?\n/)
    .slice(firstLine - 1, errorLine + CONTEXT_LINE_COUNT);
  const lines = texts.map((text, index) => ({
    number: firstLine + index,
    text: text.slice(0, MAX_LINE_LENGTH),
    isErrorLine: firstLine + index === errorLine,
  }));
  return lines.length > 0 ? { file, lines } : undefined;
}
