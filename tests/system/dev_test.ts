import assert from "node:assert/strict";
import { get } from "node:http";
import { createPluginSource, createSuite, PD, TestDirectory } from "../support/armlock.ts";
import { getPixelCounts, getTexts, launchBrowser, waitForRender } from "../support/browser.ts";
import { startDevServer } from "../support/dev_server.ts";
import { createAgentFiles, getServerFlags, respondWithToolCall, startMockServer } from "../support/model_server.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

/** Unlike `fetch`, this can set the Host header. */
function requestStatus(url: string, headers: Record<string, string> = {}) {
  return new Promise((resolve, reject) =>
    get(url, { headers, agent: false }, (response) => resolve(response.resume().statusCode)).on("error", reject)
  );
}

/** Saves as many editors do. The command never sees a half-written file, so each call is exactly one try. */
function replaceFile(directory: TestDirectory, name: string, content: unknown) {
  directory.writeFile("saved.tmp", content);
  Deno.renameSync(directory.resolvePath("saved.tmp"), directory.resolvePath(name));
}

async function openLivePage(browser: Awaited<ReturnType<typeof launchBrowser>>, url: URL) {
  const page = await browser.newPage({ viewport: { width: 1000, height: 700 } });
  const errors: string[] = [];
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error.stack)));
  page.on("dialog", (dialog) => errors.push(dialog.message()));
  await page.goto(url.href);
  const waitForStatus = (text: RegExp) => page.locator(".live-summary").filter({ hasText: text }).waitFor();
  return { page, errors, waitForStatus };
}

Deno.test("dev shows each save of a two-link controller", async (t) => {
  using directory = new TestDirectory({
    "arm/controller.ts": createPluginSource(),
    "suite.json": createSuite({}, {}, {}),
  });
  await using browser = await launchBrowser();
  await using server = await startDevServer(directory, "arm", "--suite=suite.json", "--scenario=s2", "--scenario=s3");
  const { page, errors, waitForStatus } = await openLivePage(browser, server.url);

  await t.step("a request needs the token, and the server's own Host and Origin", async () => {
    const { href, origin, port, hostname, search } = server.url;
    assert.equal(hostname, "127.0.0.1");
    for (const path of ["/", "/state"]) {
      const url = origin + path + search;
      assert.equal(await requestStatus(url, { origin }), 200);
      assert.equal(await requestStatus(origin + path), 403);
      assert.equal(await requestStatus(`${url}0`), 403);
      assert.equal(await requestStatus(url, { host: `other.invalid:${port}` }), 403);
      assert.equal(await requestStatus(url, { origin: "http://other.invalid" }), 403);
    }
    assert.equal(await requestStatus(href, { host: `localhost:${port}` }), 200);
    assert.equal(await requestStatus(`${origin}/suite.json${search}`), 404);
  });

  await t.step("a save appears beside the previous try, at the same time and in the same scenario", async () => {
    await waitForStatus(/try 1.*2 of 2 succeeded/);
    await page.getByRole("combobox", { name: "Scenario", exact: true }).selectOption({ index: 1 });
    await waitForRender(page);
    await page.getByRole("slider", { name: "Time" }).fill("40");
    const time = await getTexts(page, ".current-time");
    replaceFile(directory, "arm/controller.ts", createPluginSource({ each: "if (time > 0.5) return [8, 8];" }));
    await waitForStatus(/try 2.*0 of 2 succeeded.*against 2 in try 1/);
    assert.match((await getTexts(page, ".timeline-bar")).join("\n"), /^A ✕ speed-limit.*\nB ✓ success/);
    assert.deepEqual(await getTexts(page, ".current-time"), time);
    assert.equal(await page.getByRole("combobox", { name: "Scenario", exact: true }).inputValue(), "1");
  });

  await t.step("the camera is kept", async () => {
    // The floor is fitted to both tries, so the images are comparable only once both have the same motion.
    const saveSameActions = async (tryNumber: number) => {
      replaceFile(directory, "arm/notes.txt", `This changes the plugin's hash for try ${tryNumber}.`);
      await waitForStatus(new RegExp(`try ${tryNumber}.*0 of 2 succeeded`));
      return await getPixelCounts(page);
    };
    const defaultCounts = await saveSameActions(3);
    assert.ok(defaultCounts.green > 200, "the arm's shapes are drawn at the goal after an update");
    await page.locator(".replay").press("a");
    const rotatedCounts = await getPixelCounts(page);
    assert.notDeepEqual(rotatedCounts, defaultCounts);
    assert.deepEqual(await saveSameActions(4), rotatedCounts);
  });

  await t.step("an error has its file and line, stays text, and leaves the last result in place", async () => {
    replaceFile(directory, "arm/controller.ts", createPluginSource({ start: `throw new Error("${MARKUP}");` }));
    await waitForStatus(/try 5.*2 crashed.*still shows try 4/);
    assert.deepEqual(await getTexts(page, ".live-error .message"), [`crashed: Error: ${MARKUP} (at controller.ts:4)`]);
    assert.match((await getTexts(page, ".error-line"))[0], /^controller\.ts:4 ?throw new Error\("<img/);
    assert.equal(await page.locator("img").count(), 0);
    assert.match(server.getOutput(), /^Try 5: .*\n {2}crashed: .*controller\.ts:4/m);
  });

  await t.step("an invalid suite is an error in the page, and a corrected one is run", async () => {
    replaceFile(directory, "arm/controller.ts", createPluginSource());
    await waitForStatus(/try 6.*2 of 2 succeeded/);
    replaceFile(directory, "suite.json", createSuite({}, { delai: 1 }, {}));
    await waitForStatus(/try 7.*could not run/);
    assert.match((await getTexts(page, ".live-error .message"))[0], /suite\.json:\d+: .*delai/);
    replaceFile(directory, "suite.json", createSuite({}, { timeLimit: 0.8 }, {}));
    await waitForStatus(/1 of 2 succeeded \(1 timeout\)\./);
    assert.equal(await page.locator(".live-error").count(), 0);
  });

  await t.step("an agent's episode is shown while it waits for its model, and a save cancels it", async () => {
    const createAgent = (body: string) =>
      createAgentFiles(
        "agent",
        `let step = 0;
      return ({ position, velocity }) => { ${body}; return ${PD}; };`,
      );
    using agentDirectory = new TestDirectory({
      "suite.json": createSuite({}),
      ...createAgent("if (step++ % 20 === 0) llm.begin(conversation)"),
    });
    const push = respondWithToolCall("push", { torque: 1 });
    const secondReply = Promise.withResolvers<void>();
    await using modelServer = startMockServer(push, () => secondReply.promise.then(push), push);
    await using agentServer = await startDevServer(
      agentDirectory,
      "agent",
      "--suite=suite.json",
      ...getServerFlags(modelServer),
    );
    await page.goto(agentServer.url.href);
    await page.locator(".timeline-bar").filter({ hasText: "running at 0.100 s" }).waitFor();
    assert.match(await page.locator(".inspectors").innerText(), /push/);
    replaceFile(agentDirectory, "agent/controller.js", createAgent("")["agent/controller.js"]);
    // The watcher reports the save after a short delay, and this reply must come later.
    await getPixelCounts(page);
    secondReply.resolve();
    await waitForStatus(/try 2.*1 of 1 succeeded\./);
    assert.match(agentServer.getOutput(), /Try 1: cancelled by a later save/);
    assert.deepEqual(errors, []);
    await page.close();
  });
});
