// Of 200 runs of `often`, 10 were timed. `once` ran once, and was timed.

import assert from "node:assert/strict";
import { onTrack, text, withPage } from "./open.js";

await withPage(async (page) => {
  const striped = (part) => page.locator(`${part} .estimated`).count();
  assert.deepEqual(await Promise.all([".stack", "#row-0", "#row-1"].map(striped)), [1, 1, 0]);
  assert.equal(await page.locator("#row-0 .whisker").count(), 1);
  const boxes = await page.locator(".flame .estimated span").allTextContents();
  assert.deepEqual(boxes, ["all", "step", "often"]);

  assert.match(await text(page, ".histogram"), /From 10 samples, weighted/);
  assert.ok((await striped(".histogram")) > 0);
  await page.locator("#row-1").click();
  assert.match(await text(page, ".histogram"), /All 1 execution;/);
  assert.equal(await striped(".histogram"), 0);

  assert.match(await text(page, "#timeline"), /Commands 5% timed .* a gap is not idle time/);
  await page.mouse.click(...(await onTrack(page, "Commands", 5.01 / 10.9)));
  assert.match(await text(page, "#timeline .caption"), /^often .* stands for about 20 /);
  await page.mouse.click(...(await onTrack(page, "Commands", 0.95)));
  assert.match(
    await text(page, "#timeline .caption"),
    /^once 900 µs at 10.000 ms; under step Zoom/,
  );
});
