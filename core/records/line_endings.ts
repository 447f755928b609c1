// Git and Windows convert the line endings of text files. That changes their hashes, but no result.
import { Buffer } from "node:buffer";
import type { SceneSource } from "../env/read_scene.ts";

export const LINE_ENDINGS = ["\n", "\r\n"];

/** As in Git, a file that contains a zero byte is treated as binary, and is returned unchanged. */
export function convertLineEndings(bytes: Uint8Array, lineEnding: string): Uint8Array {
  if (bytes.includes(0)) return bytes;
  return new Uint8Array(Buffer.from(Buffer.from(bytes).toString("latin1").replace(/\r?\n/g, lineEnding), "latin1"));
}

export function convertSceneLineEndings(source: SceneSource, lineEnding: string): SceneSource {
  const files = Object.entries(source.model.files).map((
    [path, bytes],
  ) => [path, convertLineEndings(bytes, lineEnding)]);
  const model = { ...source.model, files: Object.fromEntries(files) };
  return { ...source, model, taskCode: source.taskCode?.replace(/\r?\n/g, lineEnding) };
}
