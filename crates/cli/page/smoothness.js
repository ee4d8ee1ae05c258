// Measures the work that a page does to load, and for each step of zooming and panning.
// Usage: node smoothness.js CHROMIUM PAGE.html...

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** Right in, along, and out again. */
const KEYS = [..."w".repeat(16), ..."d".repeat(8), ..."s".repeat(16)];
const ROUTES = [
  ["#timeline canvas", KEYS],
  ["#frames canvas", KEYS],
  ["#commands .grid", Array(40).fill("PageDown")],
];

const [executablePath, ...paths] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
for (const path of paths) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const session = await page.context().newCDPSession(page);
  // CPU time of the page's thread, which other programs on the machine do not inflate.
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const workMs = async () => {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  await page.goto(pathToFileURL(path).href);
  await page.locator("main").waitFor();
  console.log(`${path}: loads in ${(await workMs()).toFixed(0)} ms`);
  for (const [selector, keys] of ROUTES) {
    await page.locator(selector).focus();
    const steps = [];
    let before = await workMs();
    for (const key of keys) {
      await page.keyboard.press(key);
      const after = await workMs();
      steps.push(after - before);
      before = after;
    }
    steps.sort((a, b) => a - b);
    const [median, most] = [steps[steps.length >> 1], steps.at(-1)].map((ms) => ms.toFixed(1));
    console.log(`  ${selector}: ${median} ms a step, at most ${most}`);
  }
  await page.close();
}
await browser.close();
