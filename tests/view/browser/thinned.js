// Each of 64 ranks runs a kernel every 100 µs for 240 ms. One of rank 0's, at 230 ms, is longer.

import assert from "node:assert/strict";
import { colouredPixels, commas, given, names, onTrack, press, text, withPage } from "./open.js";

await withPage(async (page) => {
  assert.ok((await names(page)).length < 50);
  await page.getByRole("grid").focus();
  await press(page, "End");
  assert.equal((await names(page)).at(-1), await text(page, ".whole-name"));
  assert.equal(await page.locator(".lines .line").last().getAttribute("aria-rowindex"), "641");

  const headings = await page.locator(".track-titles h3").allTextContents();
  assert.deepEqual(
    headings.map((heading) => heading.split(",")[0]),
    Array.from({ length: 64 }, (_, rank) => `rank ${rank}`),
  );
  const notes = () => text(page, "#timeline .notes");
  assert.match(await notes(), new RegExp(`^Thinned to [\\d,]+ of ${commas(given.slices)} slices`));
  assert.match(await notes(), /--from 0.0 --to 0.3$/);
  assert.ok((await colouredPixels(page, "#timeline canvas")) > 10_000);

  const caption = () => text(page, "#timeline .caption");
  await page.mouse.click(...(await onTrack(page, "Commands", 230.05 / 239.92)));
  assert.match(await caption(), /^kernel 0 of rank 0 99.0 µs at 230.000 ms/);

  await press(page, "Escape");
  await page.getByText("next stretch").click();
  await page.locator("#timeline canvas").focus();
  const starts = [];
  for (let step = 0; step < 5; step++) {
    await press(page, "ArrowRight");
    starts.push(Math.round(10 * (await caption()).match(/at ([\d.]+) ms/)[1]));
  }
  assert.deepEqual(
    starts.map((start) => start - starts[0]),
    [0, 1, 2, 3, 4],
  );
  await press(page, ...Array(63).fill("ArrowDown"));
  assert.match(await caption(), / of rank 63 /);
  assert.ok(await page.locator(".tracks").evaluate((tracks) => tracks.scrollTop > 1000));
});
