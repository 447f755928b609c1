// Writes a report, and decodes the data that it embeds without a browser.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { inflateSync } from "node:zlib";
import { decodeChunk } from "../../core/viewer/chunk.ts";
import type { Attempt, EpisodeDetail, RunGroup } from "../../core/viewer/report_data.ts";
import type { TestDirectory } from "./armlock.ts";

export async function writeReport(directory: TestDirectory, ...args: string[]) {
  const { code, stderr } = await directory.runCommand("report", ...args, "--out", "page.html");
  assert.equal(code, 0, stderr);
  return directory.resolvePath("page.html");
}

export function readPage(path: string) {
  const html = Deno.readTextFileSync(path);
  const chunks = [...html.matchAll(/<script type="application\/octet-stream">([^<]*)</g)].map(([, base64]) => base64);
  const readChunk = <Value>(index: number) => decodeChunk<Value>(inflateSync(Buffer.from(chunks.at(index)!, "base64")));
  const groups = readChunk<RunGroup[]>(-1).value;
  const attempts = groups.flatMap(({ controllers }) => controllers.flatMap(({ attempts }) => attempts))
    .filter((attempt) => attempt !== null);
  return { html, groups, attempts, readEpisode: ({ chunkIndex }: Attempt) => readChunk<EpisodeDetail>(chunkIndex!) };
}
