import { createElement } from "../ui/dom.ts";

/** The browser reads an object URL after the click returns, so the URL stays valid for this long [ms]. */
const URL_LIFETIME = 60_000;
const MAX_STEM_LENGTH = 120;

/** Saves `blob` in a file whose name joins `nameParts`, with only letters, digits and simple punctuation. */
export function downloadFile(blob: Blob, nameParts: string[], extension: string): void {
  const stem = nameParts.join("-").replace(/[^\p{L}\p{N}_=.]+/gu, "-").replace(/^[-.]+|-$/g, "");
  const url = URL.createObjectURL(blob);
  createElement("a", { href: url, download: `${stem.slice(0, MAX_STEM_LENGTH)}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME);
}
