// Frames 2 to 9 each run `a` and then `b`. Frame 6 runs `a` three times more, and sleeps.

import assert from "node:assert/strict";
import { colouredPixels, nanoseconds, near, onTrack, press, text, withPage } from "./open.js";

await withPage(async (page) => {
  assert.match(await text(page, ".entries"), /Window frames 2 to 9 /);
  await page.locator("#frames .chips").getByText("#6").click();
  assert.match(await text(page, "#frames .panel"), /^Frame 6 took .* a dispatch 4 1 /);
  await page.locator(".lines .line").first().click();
  assert.match(await text(page, "#commands .panel"), /grid \d+.* block 4 .* API cuda/);

  const span = async () => nanoseconds(await text(page, "#timeline output"));
  const caption = () => text(page, "#timeline .caption");
  const whole = await span();
  assert.ok(whole > 60e6);
  await page.mouse.move(...(await onTrack(page, "Commands", 0.25)));
  await page.mouse.down();
  await page.mouse.move(...(await onTrack(page, "Commands", 0.5)));
  await page.mouse.up();
  near(await span(), whole / 4, 0.02);
  await press(page, "w");
  near(await span(), whole / 8, 0.02);
  await page.locator("#timeline").getByLabel("Zoom out").click();
  near(await span(), whole / 4, 0.02);
  await page.mouse.move(...(await onTrack(page, "Commands", 0.5)));
  const before = await text(page, "#timeline output");
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await page.locator("#timeline output", { hasNotText: before }).waitFor();
  assert.ok((await span()) < whole / 5);

  await page.locator("#timeline canvas").focus();
  await press(page, "0");
  assert.equal(await span(), whole);
  const slices = new Set();
  for (let step = 0; step < 20; step++) {
    await press(page, "ArrowRight");
    slices.add(await caption());
  }
  // A launch that a busy machine held up has no time.
  assert.ok(slices.size > 10 && slices.size <= 19, `${[...slices]}`);
  for (const slice of slices) assert.match(slice, /^[ab] .*, in frame [2-9] /);

  await press(page, "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft");
  const chosen = await caption();
  await press(page, "Enter", "Escape");
  assert.equal(await caption(), "");
  near(await span(), 5 * nanoseconds(chosen), 0.02);
  assert.ok((await colouredPixels(page, "#timeline canvas")) > 1000);
  await page.mouse.click(...(await onTrack(page, "Commands", 0.5)));
  assert.equal(await caption(), chosen);
});
