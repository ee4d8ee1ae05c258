// Opens the page that the test made, offline. Any error, alert or request fails the test.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../../crates/cli/page/", import.meta.url));
const facts = JSON.parse(readFileSync(process.argv[2], "utf8"));

export const { report, given } = facts;

export async function withPage(use) {
  const browser = await require("playwright-core").chromium.launch({
    executablePath: facts.chromium,
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, offline: true });
    const [address, faults] = [pathToFileURL(facts.page).href, []];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url() !== address && faults.push(request.url()));
    await page.goto(address);
    await page.locator("main").waitFor();
    await use(page);
    await painted(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

export const painted = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** With one space for any white space. */
export const text = async (page, selector) =>
  (await page.locator(selector).innerText()).replace(/\s+/g, " ");

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** The cells of the rows in view. */
export const cells = (page) =>
  page
    .locator(".lines .line")
    .evaluateAll((lines) =>
      lines.map((line) => [...line.children].map((cell) => cell.textContent)),
    );

export const names = (page) => page.locator(".lines .elided").allTextContents();

export const commas = (count) => count.toLocaleString("en-US");

/** The first time in a text. */
export function nanoseconds(text) {
  const [, value, unit] = text.match(/([\d.]+) (ns|µs|ms|s)\b/);
  return value * 1000 ** ["ns", "µs", "ms", "s"].indexOf(unit);
}

export function near(found, wanted, part = 0.006) {
  assert.ok(Math.abs(found - wanted) <= part * wanted, `${found} is not near ${wanted}`);
}

/** A point `part` of the way along the timeline's first track of this title. */
export async function onTrack(page, title, part) {
  const canvas = page.locator("#timeline canvas");
  await canvas.scrollIntoViewIfNeeded();
  const { x, width } = await canvas.boundingBox();
  const { y } = await page.locator(".track-titles div", { hasText: title }).first().boundingBox();
  return [x + part * width, y + 14];
}

/** How many of a canvas's pixels have a hue, as slices and bars do. */
export async function colouredPixels(page, selector) {
  await painted(page);
  return page.locator(selector).evaluate((canvas) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      const channels = data.subarray(at, at + 3);
      count += data[at + 3] > 0 && Math.max(...channels) - Math.min(...channels) > 60;
    }
    return count;
  });
}
