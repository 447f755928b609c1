import { launchBrowser } from "../support/browser.ts";
import { createPluginSource, type TestDirectory } from "../support/armlock.ts";
import { startDevServer } from "../support/dev_server.ts";
import { measureCommands, printRatio, type Workload } from "./measure.ts";

/**
 * Times a save of a two-link controller until the page of `dev` shows its result, against a cold `run` of the same
 * scenarios. `createRunWorkload` takes the arguments of that command. The first save is not timed.
 */
export async function measureDevLoop(
  directory: TestDirectory,
  createRunWorkload: (args: string[]) => Workload,
  roundCount = 9,
) {
  const args = [directory.resolvePath("dev/controller.ts"), "--scene", "two-link"];
  const savePlugin = (tryNumber: number) =>
    directory.writeFile("dev/controller.ts", createPluginSource({ top: `// This is try ${tryNumber}.` }));
  savePlugin(1);
  await using browser = await launchBrowser();
  await using server = await startDevServer(directory, ...args);
  await using page = await browser.newPage();
  await page.goto(server.url.href);
  // The page updates its status after the replay and the plots. A locator would poll too slowly to time that.
  const waitForPage = (tryNumber: number) =>
    page.evaluate(async (suffix) => {
      const deadline = performance.now() + 120_000;
      while (!document.querySelector(".live-summary.finished b")?.textContent.endsWith(suffix)) {
        if (performance.now() > deadline) throw new Error(`The page did not show try${suffix} within 120 s`);
        await new Promise(requestAnimationFrame);
      }
    }, ` ${tryNumber}`);
  await waitForPage(1);

  const samples: Record<string, number>[] = [];
  for (let tryNumber = 2; samples.length <= roundCount; tryNumber++) {
    const startTime = performance.now();
    const getSeconds = () => (performance.now() - startTime) / 1000;
    savePlugin(tryNumber);
    const [serverSeconds, pageSeconds] = await Promise.all([
      server.waitForState((state) => state.tryNumber === tryNumber && !state.isRunning).then(getSeconds),
      waitForPage(tryNumber).then(getSeconds),
    ]);
    const { seconds } = await measureCommands(await createRunWorkload(["run", ...args])());
    samples.push({ "save to result": serverSeconds, "save to updated page": pageSeconds, "cold run": seconds });
  }
  const [, pageMedian, runMedian] = Object.keys(samples[0]).map((name) => {
    const median = samples.slice(1).map((sample) => sample[name]).sort((a, b) => a - b)[roundCount >> 1];
    console.log(`  ${name.padEnd(36)}${median.toFixed(2).padStart(7)} s`);
    return median;
  });
  printRatio("time of save to updated page / cold run", pageMedian / runMedian);
}
