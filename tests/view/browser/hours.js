// Of 250,000 frames, 61,001 and 187,502 are slow.

import assert from "node:assert/strict";
import { press, text, withPage } from "./open.js";

await withPage(async (page) => {
  const panel = () => text(page, "#frames .panel");
  assert.match(await text(page, "#frames"), /Thinned: each bar is the slowest of 4 frames/);
  assert.match(await panel(), /^Frame 61,001 took 900 ms/);

  const canvas = page.locator("#frames canvas");
  const { width } = await canvas.boundingBox();
  await canvas.click({ position: { x: 0.75 * width + 3, y: 100 } });
  assert.match(await panel(), /^Frame 187,502 took 80.0 ms 2.4× the usual .* own CPU work/);
  await press(page, "Enter", "ArrowRight");
  assert.match(await panel(), /^Frame 187,50[4-7] took 33.\d ms .* Thinned: /);
  await press(page, "p", "p");
  assert.match(await panel(), /^Frame 61,001 /);
});
