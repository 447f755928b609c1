// Describes the files of a plugin's copy for the access record.
import { sha256 } from "../base/hash.ts";
import type { Inventory } from "../schema/access_record.ts";
import type { FileMap } from "./snapshot.ts";

export type FileInventory = Pick<Inventory, "files" | "packages" | "instructions">;

/** The files from which coding agents read instructions. */
const INSTRUCTION_FILE =
  /(^|\/)((AGENTS?|CLAUDE|GEMINI|QWEN|SKILL)(\.\w+)?\.md|copilot-instructions\.md|\.(cursor|windsurf|cline)rules|Modelfile|\.cursor\/rules\/.+)$/i;
const PACKAGE_MANIFEST = /^node_modules\/((?:@[^/]+\/)?[^/]+)\/package\.json$/;
/** The bound on the text of all of a plugin's instruction files together. */
const MAX_INSTRUCTION_BYTES = 64 << 10;

export function listFileInventory(files: FileMap): FileInventory {
  const inventory: FileInventory = { files: [], packages: {}, instructions: [] };
  const decoder = new TextDecoder();
  let remainingBytes = MAX_INSTRUCTION_BYTES;
  // The plugin's own instruction files take precedence over those of its packages.
  const getSortKey = (path: string): string => `${+path.startsWith("node_modules/")}${path}`;
  for (const [path, bytes] of [...files].sort(([a], [b]) => getSortKey(a) < getSortKey(b) ? -1 : 1)) {
    inventory.files.push({ path, sha256: sha256(bytes) });
    if (INSTRUCTION_FILE.test(path)) {
      const kept = bytes.subarray(0, remainingBytes);
      remainingBytes -= kept.length;
      inventory.instructions.push({ source: path, text: decoder.decode(kept), truncated: kept.length < bytes.length });
    }
    const packageName = PACKAGE_MANIFEST.exec(path)?.[1];
    // The text is searched, because parsing an untrusted file could exhaust the core's memory.
    const version = packageName && /"version": ?"([\w.+-]{1,64})"/.exec(decoder.decode(bytes))?.[1];
    if (version) inventory.packages[packageName] = version;
  }
  return inventory;
}
