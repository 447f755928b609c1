import assert from "node:assert/strict";
import { TestDirectory } from "../support/armlock.ts";
import { getTexts, launchBrowser, openPage } from "../support/browser.ts";
import { createSceneFile, createSliderModel } from "../support/simulate.ts";

Deno.test("a report of two runs shows their metrics, and names the winner on the objective", async () => {
  using directory = new TestDirectory({
    "model.xml": createSliderModel(),
    "scene.json": createSceneFile({
      task: { kind: "track", tolerance: 0.5, dwell: 0.1 },
      ranges: { goal: { path: [{ time: 0.8, joints: [{ min: 0.1, max: 0.3 }] }] } },
    }),
  });
  const options = ["--scene", "scene.json", "--episodes", "6", "--param"];
  const runs = [
    await directory.runPlugins("pd", ...options, "kp=8"),
    await directory.runPlugins("pd", ...options, "kp=40"),
  ];
  const { code, stderr } = await directory.runCommand("report", ...runs.map(({ out }) => out), "--out", "page.html");
  assert.equal(code, 0, stderr);
  await using browser = await launchBrowser();
  await openPage(browser, directory.resolvePath("page.html"), async (page) => {
    const rows = await getTexts(page, ".metrics tbody tr");
    runs.forEach(({ record }, i) => {
      const { mean, low, high } = record.summary[0].metrics.rmsError;
      const [meanText, lowText, highText] = [mean, low, high].map((value) => Number(value.toPrecision(4)));
      assert.ok(rows[i].includes(`${meanText} m ${lowText} to ${highText} 6 of 6`), rows[i]);
    });
    assert.equal((await getTexts(page, ".test-result"))[0], "pd (kp=40) wins on rmsError");
  });
});
