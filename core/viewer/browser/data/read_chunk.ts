/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
import { type Chunk, decodeChunk } from "../../chunk.ts";

let chunkSources: Pick<Node, "textContent">[] = [
  ...document.querySelectorAll('script[type="application/octet-stream"]'),
];

/** Replaces the chunks that the page embeds. Each element is the base64 text of one compressed chunk. */
export function setChunks(base64Chunks: string[]): void {
  chunkSources = base64Chunks.map((textContent) => ({ textContent }));
}

/** Decompresses the embedded chunk with this index. The last chunk, at index -1, holds the run groups. */
export async function readChunk<Value>(index: number): Promise<Chunk<Value>> {
  const binaryString = atob(chunkSources.at(index)!.textContent!);
  const compressed = new Uint8Array(binaryString.length).map((_, i) => binaryString.charCodeAt(i));
  const stream = new Response(compressed).body!.pipeThrough(new DecompressionStream("deflate"));
  return decodeChunk(new Uint8Array(await new Response(stream).arrayBuffer()));
}
