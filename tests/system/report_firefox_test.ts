// Playwright sends Debian's Firefox a WebDriver BiDi command that it does not have, so this test uses Puppeteer.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { countPixels, findExecutable } from "../support/browser.ts";
import { writeReport } from "../support/report_page.ts";
import { waitUntil } from "../support/wait_until.ts";

Deno.test("each section of a report works in Firefox", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    "denied.js": createPluginSource({ start: 'try { Deno.env.get("ANSWER"); } catch {}' }),
    "downloads/.keep": "",
  });
  const sweeps = ["--sweep", "scenario.scale.mass=1,2", "--sweep", "pd:kp=0,8"];
  const { out } = await directory.runPlugins("pd", "denied.js", "--suite", "suite.json", ...sweeps);
  const path = await writeReport(directory, out);
  await using browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findExecutable("firefox-esr"),
    timeout: 120_000,
    defaultViewport: { width: 700, height: 600 },
    // Without a display, Firefox has WebGL only through Mesa's software renderer.
    env: { ...Deno.env.toObject(), EGL_PLATFORM: "surfaceless", MOZ_WEBGL_FORCE_EGL: "1" },
    extraPrefsFirefox: {
      "webgl.force-enabled": true,
      "browser.download.folderList": 2,
      "browser.download.dir": directory.resolvePath("downloads"),
    },
  });
  const [page] = await browser.pages();
  page.setDefaultTimeout(120_000);
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  const getTexts = (selector: string) =>
    page.$$eval(selector, (elements) => elements.map(({ textContent }) => textContent));
  const waitForRender = () => page.waitForSelector('.replay[aria-busy="false"]');
  const saveFile = async (selector: string, pattern: RegExp) => {
    await page.$eval(selector, (button) => button.click());
    const findFile = () =>
      [...Deno.readDirSync(directory.resolvePath("downloads"))].find(({ name }) => pattern.test(name))?.name;
    const readFile = () => Deno.readFileSync(directory.resolvePath(`downloads/${findFile()}`));
    await waitUntil(() => findFile() !== undefined && readFile().length > 0);
    return new TextDecoder("latin1").decode(readFile());
  };
  await page.goto(pathToFileURL(path).href);
  await waitForRender();

  assert.deepEqual(await getTexts("h2"), ["Sweep", "Overview", "Replay", "Comparison", "Episodes", "Access", "Record"]);
  await page.waitForSelector(".sweep-chart svg");
  assert.equal((await getTexts(".sweep-chart title")).length, 2 * (4 + 2) + 2);
  assert.equal((await getTexts(".scores tbody tr")).length, 6);
  assert.match((await getTexts("#access summary"))[0], /^denied\.js .*: denied access$/);
  assert.match((await getTexts("#record"))[0], /scene SHA-256/);

  await page.click(".differences .link");
  await waitForRender();
  assert.equal((await getTexts(".plot canvas")).length, 8);
  await page.focus('[aria-label="Controller A"]');
  for (const key of ["Home", "ArrowRight", "ArrowRight"] as const) await page.keyboard.press(key);
  assert.deepEqual(await getTexts(".current-time"), ["0.010 s"]);
  assert.equal(await page.$eval('[aria-label="Controller A"]', (select) => select.selectedIndex), 0);
  const viewportImage = await (await page.$(".viewport canvas"))!.screenshot();
  assert.ok((await countPixels(page, viewportImage)).green > 500, "the goal is rendered");

  await page.type('[aria-label="Search"]', "denied");
  assert.equal((await getTexts("#episodes tbody tr")).length, 4);
  assert.match(await saveFile('[aria-label="Save the heat map as SVG"]', /heat-map\.svg$/), /^<svg /);
  assert.match(await saveFile('[aria-label="Save all plots as PNG"]', /plots\.png$/), /^.PNG/);
  await page.select('[aria-label="Controller B"]', "0");
  await page.select('[aria-label="Controller A"]', "2");
  await page.select('[aria-label="Speed"]', "5");
  await waitForRender();
  assert.match(await saveFile(".video", /\.(mp4|webm)$/), /ftyp|webm/);
  assert.deepEqual(errors, []);
});
