import assert from "node:assert/strict";
import { createColumnReader } from "../../core/base/npy.ts";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { getPixelCounts, getTexts, launchBrowser, openPage, selectOption, waitForRender } from "../support/browser.ts";
import {
  createChatResponse,
  createReachSuite,
  getServerFlags,
  LEFT_GOAL,
  respondWithToolCall,
  startMockServer,
} from "../support/model_server.ts";
import { writeReport } from "../support/report_page.ts";

const MARKUP = `</script><img src=x onerror=alert(1)><!--`;
const ACCESS_TARGET = "</script><img src><!--";
const MARKUP_FILE_NAME = "<img src=x onerror=alert(2)>.js";

Deno.test("a report of two-link runs, in a browser", async (test) => {
  const obstacles = [{ center: [1.55, 0.55, 0], radius: 0.1 }];
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}, {}, {}, {}, { name: MARKUP }, { goal: { joints: [0.8, 0] }, obstacles }),
    [MARKUP_FILE_NAME]: createPluginSource({
      start: `console.log(${JSON.stringify(MARKUP)}); try { Deno.env.get(${JSON.stringify(ACCESS_TARGET)}); } catch {}`,
      each: `episode.record("t", time);`,
    }),
    "overspeed.js": createPluginSource({ each: "return [1e30, 0];" }),
    "broken.js": `throw new Error(${JSON.stringify(MARKUP)});`,
  });
  const run = await directory.runPlugins("pd", "overspeed.js", MARKUP_FILE_NAME, "broken.js", "--suite", "suite.json");
  const sampledRun = await directory.runPlugins("pd", "--scene", "two-link", "--episodes", "40");
  const getReceipt = (plugin: string, scenario: string) =>
    run.receipts.find((receipt) => receipt.plugin === plugin && receipt.scenario === scenario)!;
  await using browser = await launchBrowser();

  await openPage(browser, await writeReport(directory, run.out, sampledRun.out), async (page) => {
    const getCurrentTime = async () => (await getTexts(page, ".current-time"))[0];

    await test.step("the overview has rates, intervals, stages, confinement and hashes", async () => {
      const scores = await getTexts(page, ".scores tbody tr");
      assert.match(scores[0], /^pd 85% 6\/7 48.7 to 97.4% 85% 6\/7 48.7 to 97.4% \d.\d\d s 6 success 1 collision$/);
      assert.match(scores[1], /^overspeed.js 0% 0\/7 0.0 to 35.4% 0% 0\/7 0.0 to 35.4% – /);
      assert.equal(scores[3], "broken.js 0% 0/7 0.0 to 35.4% – – 7 load-failed");
      const stages = await getTexts(page, ".stages tbody tr");
      assert.deepEqual([stages[0], stages[3]], ["pd 0 0 0 1 6", "broken.js 0 7 0 0 0"]);
      const [recordText] = await getTexts(page, "#record");
      const { plugins, scene, scenarios, confinement } = run.record;
      for (const expected of [plugins[0].sha256, scene.sha256, scenarios.sha256, confinement.layers.join(", ")]) {
        assert.ok(recordText.includes(expected), expected);
      }
    });

    await test.step("the Access section starts with the plugin that was denied, and shows its target as text", async () => {
      assert.equal((await getTexts(page, "#access summary"))[0], `${MARKUP_FILE_NAME}: denied access`);
      assert.deepEqual(await getTexts(page, "#access td code"), [ACCESS_TARGET]);
    });

    await test.step("an early failure is shown as a failure, on the same timeline as a success", async () => {
      await selectOption(page, "Scenario", 1);
      const [successTime, failureTime] = ["pd", "overspeed.js"].map((name) =>
        getReceipt(name, "s2").simTime.toFixed(3)
      );
      assert.deepEqual(await getTexts(page, ".timeline-bar"), [
        `A ✓ success in ${successTime} s`,
        `B ✕ speed-limit at ${failureTime} s`,
      ]);
      assert.equal(await getCurrentTime(), `${successTime} s`);
      assert.deepEqual(await getTexts(page, ".test-result"), [
        "pd succeeds more often",
        "No winner: there is no scenario that both solved",
      ]);
      assert.match((await getTexts(page, ".replay > .caption"))[0], /This is a recording/);
    });

    await test.step("seeking updates the arm, the plots' cursors and the step table, which matches the trace", async () => {
      const finalPixels = await getPixelCounts(page);
      await page.getByRole("slider").fill("100");
      const trace = run.trace(getReceipt("pd", "s2"));
      const row = ["observed.position", "observed.velocity", "requested", "applied", "position", "velocity"]
        .map((name) => createColumnReader(trace, name)(99)[0].toFixed(3));
      assert.equal((await getTexts(page, ".step h4"))[0], `Step 100 of ${getReceipt("pd", "s2").steps} 0.500 s`);
      assert.equal((await getTexts(page, ".step tbody tr"))[0], `shoulder ${row.join(" ")}`);
      assert.deepEqual(await getTexts(page, ".clipped"), ["1.0e+30"]);
      assert.notEqual((await getPixelCounts(page)).checksum, finalPixels.checksum);
      const plot = page.locator(".u-over").first();
      const [area, cursor] = [(await plot.boundingBox())!, (await page.locator(".time-cursor").first().boundingBox())!];
      assert.ok(Math.abs(cursor.x - area.x - area.width * 0.5 / getReceipt("pd", "s2").simTime) < 1.5);
      await plot.click({ position: { x: area.width / 2, y: 20 } });
      assert.ok(Math.abs(parseFloat(await getCurrentTime()) - getReceipt("pd", "s2").simTime / 2) < 0.03);
    });

    await test.step("the keyboard steps, plays and orbits, and the mouse orbits", async () => {
      await page.locator(".viewports").focus();
      for (const key of ["Home", "Shift+ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"]) {
        await page.keyboard.press(key);
      }
      assert.equal(await getCurrentTime(), "0.105 s");
      const initialPixels = await getPixelCounts(page);
      await page.keyboard.press("a");
      assert.notEqual((await getPixelCounts(page)).checksum, initialPixels.checksum);
      await page.keyboard.press("r");
      assert.deepEqual(await getPixelCounts(page), initialPixels);
      await page.locator(".viewport").first().dragTo(page.locator(".viewport").first(), {
        targetPosition: { x: 90, y: 90 },
      });
      assert.notEqual((await getPixelCounts(page)).checksum, initialPixels.checksum);
      await page.keyboard.press("r");
      await page.keyboard.press("Space");
      await page.locator(".viewport.terminated").nth(1).waitFor();
      await page.getByRole("button", { name: "Play", exact: true }).waitFor();
      assert.equal(await getCurrentTime(), `${getReceipt("pd", "s2").simTime.toFixed(3)} s`);
    });

    await test.step("a cell opens its episode, and a collision is red only in its own frame", async () => {
      await page.locator(".outcome-matrix tbody tr").first().getByRole("button").last().click();
      await waitForRender(page);
      await selectOption(page, "Controller B", 0);
      assert.deepEqual(await getTexts(page, ".termination-reason"), [
        `✕ collision at ${getReceipt("pd", "s7").simTime.toFixed(3)} s "fore" touched obstacle 1`,
      ]);
      assert.deepEqual(getReceipt("pd", "s7").details, { body: "fore", obstacle: 0 });
      const { red, green, blue } = await getPixelCounts(page);
      assert.ok(red > 500 && green > 500 && blue > 20, "the collision, the goal and the path are rendered");
      await page.getByRole("button", { name: "Step back" }).click();
      assert.equal((await getPixelCounts(page)).red, 0);
    });

    await test.step("names, logs and reasons stay text", async () => {
      await selectOption(page, "Scenario", 5);
      await selectOption(page, "Controller A", 2);
      await selectOption(page, "Controller B", 4);
      assert.deepEqual(await getTexts(page, ".log"), [MARKUP]);
      assert.deepEqual(await getTexts(page, ".viewport .title"), [`A ${MARKUP_FILE_NAME}`, "B broken.js"]);
      assert.ok((await getTexts(page, ".termination-reason"))[1].includes(MARKUP));
      assert.equal((await getTexts(page, "figcaption")).at(-1), "t");
      assert.equal(await page.locator("img").count(), 0);
    });

    await test.step("equal controllers have no winner, and a reload keeps the selection", async () => {
      await selectOption(page, "Controller B", 1);
      await page.reload();
      await waitForRender(page);
      assert.deepEqual(await getTexts(page, ".viewport .title"), [`A ${MARKUP_FILE_NAME}`, "B pd"]);
      assert.deepEqual(
        await getTexts(page, ".test-result"),
        Array(2).fill("No winner: the difference is not significant"),
      );
    });

    await test.step("other conditions have a separate tab, where a click on the canvas opens an episode", async () => {
      await page.getByRole("button", { name: /differs in scenarios/ }).click();
      await waitForRender(page);
      assert.equal(await page.locator("#comparison").count(), 0);
      await page.locator(".outcome-grid canvas[width]").click({ position: { x: 45, y: 5 } });
      await waitForRender(page);
      assert.match((await getTexts(page, '[aria-label="Scenario"] :checked'))[0], /^drawn-3\b/);
      // In the last frame, the arm hides most of the goal.
      await page.keyboard.press("Home");
      const { green } = await getPixelCounts(page);
      assert.ok(green > 500, `the goal has ${green} pixels in the second tab`);
      await page.getByRole("searchbox").fill("drawn-40");
      assert.equal(await page.locator("#episodes tbody tr").count(), 1);
    });
  });

  await test.step("with --size 0 or no WebGL, the page says so and keeps its receipts", async () => {
    await using browserWithoutWebGl = await launchBrowser("--disable-3d-apis");
    await openPage(browserWithoutWebGl, await writeReport(directory, run.out, "--size", "0"), async (page) => {
      assert.match((await getTexts(page, "#overview"))[0], /the motion of 0 of 28 episodes/);
      assert.match((await getTexts(page, ".message"))[0], /does not embed.* report run-0 --plugin pd --scenario s1$/);
      assert.match((await getTexts(page, ".termination-reason"))[0], /success/);
    });
    await openPage(browserWithoutWebGl, await writeReport(directory, run.out), async (page) => {
      assert.match((await getTexts(page, ".message"))[0], /no WebGL/);
      assert.equal(await page.locator(".plot canvas").count(), 8);
    });
  });
});

Deno.test("a class sorts by its weighted scores, on a phone", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({ weight: 3 }, {}),
    "class/ann.js": createPluginSource({ start: "if (goal.joints[0] < 0.15) episode.giveUp('no');" }),
    "class/bo.js": createPluginSource({ start: "if (goal.joints[0] > 0.15) episode.giveUp('no');" }),
    "class/cy.js": "export default (",
  });
  assert.equal((await directory.runCommand("grade", "class", "--suite", "suite.json", "--out", "graded")).code, 0);
  await using browser = await launchBrowser();
  await openPage(browser, await writeReport(directory, "graded"), async (page) => {
    const sortByScore = async () => {
      await page.getByRole("button", { name: /^Score/ }).click();
      return await getTexts(page, ".scores td:nth-child(2)");
    };
    assert.deepEqual(await sortByScore(), ["0.000", "0.250", "0.750"]);
    assert.deepEqual(await sortByScore(), ["0.750", "0.250", "0.000"]);
    assert.match((await getTexts(page, ".notice"))[0], /not for students/);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  }, { width: 390, height: 800 });
});

Deno.test("the SO-101, its cube, a model's meshes and a language model's transcript are shown", async () => {
  using directory = new TestDirectory({
    "suite.json": createReachSuite("left"),
    "mesh/scene.json": {
      mjcf: "arm.xml",
      task: { kind: "reach-joints", tolerance: 0.03, dwell: 0.1 },
      timeLimit: 0.2,
      scenarios: [{ name: "turn", goal: { joints: [1] } }],
    },
    "mesh/arm.xml": `<mujoco><asset><mesh file="wedge.obj"/></asset><worldbody><body><joint name="j"/>
      <geom type="mesh" mesh="wedge" rgba="0.9 0.1 0.1 1"/></body></worldbody><actuator><motor joint="j"/></actuator></mujoco>`,
    "mesh/wedge.obj": "v 0 0 0\nv 1 0 0\nv 0 .3 0\nv 0 0 .3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
  });
  await using server = startMockServer(
    () => createChatResponse({ content: MARKUP }),
    respondWithToolCall("read_file", { path: MARKUP }),
    respondWithToolCall("move_to", LEFT_GOAL),
    respondWithToolCall("done"),
  );
  const runs = [
    await directory.runPlugins("llm", "--suite", "suite.json", "--retries", "2", ...getServerFlags(server)),
    await directory.runPlugins("pick-place", "--scene", "so101-cube-to-tray"),
    await directory.runPlugins("pd", "--scene", "mesh"),
  ];
  await using browser = await launchBrowser();
  await openPage(browser, await writeReport(directory, ...runs.map(({ out }) => out)), async (page) => {
    const openGroup = async (groupIndex: number) => {
      await page.locator(".group-tabs button").nth(groupIndex).click();
      await waitForRender(page);
      return await getPixelCounts(page);
    };
    assert.ok((await getTexts(page, ".transcript .reply"))[0].endsWith(MARKUP));
    assert.match((await getTexts(page, ".transcript .rejected"))[0], /Rejected: There is no tool "read_file".*<img/);
    assert.match((await getTexts(page, ".transcript .admitted"))[0], /move_to/);
    assert.match((await getTexts(page, "table")).join("\n"), /Input tokens.*Output tokens.*Latency.*llm/is);
    const reachPixels = await getPixelCounts(page);
    assert.ok(reachPixels.yellow > 3000 && reachPixels.red === 0);
    assert.ok((await openGroup(1)).red > 20, "the cube is rendered");
    assert.ok((await openGroup(2)).red > 3000, "the mesh is rendered");
  });
});

Deno.test("a report plots a floating base and its sensors, and keeps a robot that travels in view", async () => {
  using directory = new TestDirectory({
    "model.xml": `<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="drone" pos="0 0 0.2">
      <freejoint/><geom size="0.1" rgba="1 0.9 0 1"/><site name="centre"/></body></worldbody>
      <actuator><motor site="centre" gear="0 0 1 0 0 0"/></actuator>
      <sensor><gyro name="gyro" site="centre"/></sensor></mujoco>`,
    "scene.json": {
      mjcf: "model.xml",
      tool: { site: "centre" },
      observe: { sensors: ["gyro"] },
      task: { kind: "reach-point", tolerance: 0.05, dwell: 0.1 },
      timeLimit: 1,
      scenarios: [{ name: "a", base: { velocity: [20, 5, 0] }, goal: { point: [0, 9, 0] } }],
    },
    "coast.js": "export default () => () => [0];",
  });
  const { out } = await directory.runPlugins("coast.js", "--scene", "scene.json");
  await using browser = await launchBrowser();
  await openPage(browser, await writeReport(directory, out), async (page) => {
    const captions = await getTexts(page, "figcaption");
    for (const expected of ["base x position m", "base z angular velocity rad/s", "sensors.gyro 2"]) {
      assert.ok(captions.includes(expected), `${expected} is not in ${captions}`);
    }
    for (const key of ["Home", "End"]) {
      await page.locator(".viewports").press(key);
      const { yellow } = await getPixelCounts(page);
      assert.ok(yellow > 1000, `after ${key}, the robot covers ${yellow} pixels`);
    }
  });
});
