import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { InputError } from "../../base/errors.ts";
import { tryStat } from "../../base/file_system.ts";
import { VERSION } from "../../base/installation.ts";
import type { ViewerBundle } from "../bundle.ts";
import { encodeChunk } from "../chunk.ts";
import type { RunGroup } from "../report_data.ts";

/** Every report starts with this text, which identifies the files that may be overwritten. */
const FILE_SIGNATURE =
  `<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="Armlock`;

export interface OutputFile {
  /** The path as written on the command line. */
  name: string;
  path: string;
  /** The file is written here and then renamed to `path`, so that the replacement is atomic. */
  temporaryPath: string;
}

/** Returns the HTML element that embeds a chunk. It is base64, so no text from a run is ever parsed as HTML. */
export function createChunkElement(value: unknown, arrays?: Float32Array[]): string {
  const base64 = deflateSync(encodeChunk(value, arrays)).toString("base64");
  return `<script type="application/octet-stream">${base64}</script>\n`;
}

export type ChunkSink = Pick<PageWriter, "addChunk">;

/** Discards every chunk, for a caller that displays no mesh. */
export const NO_CHUNKS: ChunkSink = { addChunk: () => 0 };

/** Collects chunks, and writes them with the viewer's script and style sheet as one HTML file. */
export class PageWriter {
  readonly #chunkElements: string[] = [];

  /** @throws InputError if `output` exists and is not a report. */
  constructor(readonly output: OutputFile, readonly bundle: ViewerBundle) {
    if (!canOverwrite(output.path)) {
      throw new InputError(`${output.name} exists and is not a report, so it is not overwritten: choose another --out`);
    }
  }

  /** Returns a writer for another file, which starts with this one's chunks. */
  clone(output: OutputFile): PageWriter {
    const page = new PageWriter(output, this.bundle);
    for (const chunkElement of this.#chunkElements) page.addChunk(chunkElement);
    return page;
  }

  /** Adds an element from `createChunkElement`, and returns its chunk index. */
  addChunk(chunkElement: string): number {
    return this.#chunkElements.push(chunkElement) - 1;
  }

  /** Returns the size in bytes that the file would have with `groups` and the chunks added so far. */
  measureSize(groups: RunGroup[]): number {
    return this.#encodePage(groups).length;
  }

  /** Returns the file's size in bytes. */
  writeFile(groups: RunGroup[]): number {
    const { name, path, temporaryPath } = this.output;
    const bytes = this.#encodePage(groups);
    try {
      Deno.writeFileSync(temporaryPath, bytes, { createNew: true });
      Deno.renameSync(temporaryPath, path);
    } catch (error) {
      if (tryStat(temporaryPath)) Deno.removeSync(temporaryPath);
      const cause = (error as Error).message.replace(/ \(os error.*/, "");
      throw new InputError(`Cannot write ${name}: ${cause}. Choose another --out`);
    }
    return bytes.length;
  }

  /** `groups` becomes the last chunk, which the viewer reads first. */
  #encodePage(groups: RunGroup[]): Uint8Array {
    const { script, style } = this.bundle;
    const policy = `default-src 'none'; script-src ${formatCspHash(script)}; style-src ${formatCspHash(style)}; ` +
      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";
    return new TextEncoder().encode(`${FILE_SIGNATURE} ${VERSION}">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Armlock report</title>
<style>${style}</style>
<body><p class="noscript-message">This Armlock report needs JavaScript. Save it and open it in a browser.</p>
${this.#chunkElements.join("")}${createChunkElement(groups)}<script>${script}</script>
</html>
`);
  }
}

function formatCspHash(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** Returns true if `path` does not exist, is an empty file, or is a report, which can be regenerated from its runs. */
function canOverwrite(path: string): boolean {
  const fileInfo = tryStat(path);
  if (!fileInfo?.isFile) return !fileInfo;
  using file = Deno.openSync(path);
  const prefix = new Uint8Array(FILE_SIGNATURE.length);
  return file.readSync(prefix) === null || new TextDecoder().decode(prefix) === FILE_SIGNATURE;
}
