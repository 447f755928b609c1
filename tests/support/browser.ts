// Opens a report from disk in the Chromium that is on PATH, with the network disabled.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, type Page } from "playwright-core";

const OFFLINE_FLAGS = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
];
/** Without a GPU, compositing and 2D drawing cost less on the CPU than on an emulated GPU. WebGL still works. */
const SOFTWARE_FLAGS = ["--disable-gpu-compositing", "--disable-accelerated-2d-canvas"];

export function findExecutable(name: string) {
  const path = Deno.env.get("PATH")!.split(delimiter).map((directory) => join(directory, name)).find(existsSync);
  assert.ok(path, `These tests need ${name} on PATH`);
  return path;
}

/** Declare it with `await using`. */
export function launchBrowser(...flags: string[]) {
  const executablePath = findExecutable("chromium");
  return chromium.launch({ executablePath, args: [...OFFLINE_FLAGS, ...SOFTWARE_FLAGS, "--disable-sync", ...flags] });
}

/** Fails when the page logs an error, opens a dialog or requests any other URL. */
export async function openPage(
  browser: Awaited<ReturnType<typeof launchBrowser>>,
  path: string,
  runTest: (page: Page) => Promise<void>,
  viewport = { width: 1200, height: 800 },
) {
  const url = pathToFileURL(path).href;
  const errors: string[] = [];
  await using page = await browser.newPage({ viewport, offline: true });
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error.stack)));
  page.on("dialog", (dialog) => errors.push(dialog.message()));
  page.on(
    "request",
    (request) =>
      [url, "blob:", "about:"].some((prefix) => request.url().startsWith(prefix)) || errors.push(request.url()),
  );
  await page.goto(url);
  await waitForRender(page);
  await runTest(page);
  assert.deepEqual(errors, []);
}

export async function waitForRender(page: Page) {
  await page.locator('.replay[aria-busy="false"]').waitFor();
}

/** Selects the option at `index` in the replay's drop-down list with this `label`. */
export async function selectOption(page: Page, label: string, index: number) {
  await page.getByRole("combobox", { name: label, exact: true }).selectOption({ index });
  await waitForRender(page);
}

/** Returns the text of each element that matches `selector`, with its whitespace collapsed. */
export async function getTexts(page: Page, selector: string) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** Counts a viewport's pixels of each hue. `checksum` changes with the image. */
export async function getPixelCounts(page: Page, side = 0) {
  return countPixels(page, await page.locator(".viewport canvas").nth(side).screenshot());
}

/** Decodes a PNG image in `page`, and counts its pixels of each hue. */
export async function countPixels(page: Pick<Page, "evaluate">, pngBytes: Uint8Array) {
  const png = Buffer.from(pngBytes).toString("base64");
  return await page.evaluate(async (png) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (c) => c.charCodeAt(0))]));
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d")!;
    context.drawImage(image, 0, 0);
    // The border and the labels are cropped.
    const { data } = context.getImageData(4, 32, image.width - 8, image.height - 68);
    const counts = { red: 0, yellow: 0, green: 0, blue: 0, checksum: 0 };
    for (let i = 0; i < data.length; i += 4) {
      const [r, g, b] = data.subarray(i, i + 3);
      if (r > g + 80 && Math.abs(g - b) < 25) counts.red++;
      if (r > b + 80 && g > b + 70) counts.yellow++;
      if (g > r + 25 && g > b + 5) counts.green++;
      if (b > r + 90 && b > g + 30) counts.blue++;
      counts.checksum += (i % 997) * r;
    }
    return counts;
  }, png);
}

/** Clicks the button with this accessible name, and returns the file that the page saves. */
export async function saveFile(page: Page, buttonName: string) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: buttonName, exact: true }).click(),
  ]);
  return { name: download.suggestedFilename(), bytes: Deno.readFileSync(await download.path()) };
}

/** Returns the text of each visible element that matches `selector` and is cut off, by its own box or by the screen. */
export function findClippedTexts(page: Page, selector: string) {
  return page.locator(selector).evaluateAll((elements) =>
    elements.filter((element) =>
      element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1 ||
      element.getBoundingClientRect().right > innerWidth
    ).map(({ textContent }) => textContent)
  );
}
