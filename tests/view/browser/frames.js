// Frame 10 of the program's 30 compiles pipelines, and frame 20 has a heavy pass.

import assert from "node:assert/strict";
import { colouredPixels, nanoseconds, near, press, report, text, withPage } from "./open.js";

await withPage(async (page) => {
  const panel = () => text(page, "#frames .panel");
  const canvas = page.locator("#frames canvas");
  const { width } = await canvas.boundingBox();
  const click = (frame) => canvas.click({ position: { x: ((frame - 0.5) / 29) * width, y: 100 } });
  assert.ok((await colouredPixels(page, "#frames canvas")) > 1000);
  assert.equal(await page.locator(".estimated").count(), 0);

  const [slowest] = report.slow_frames;
  assert.match(await panel(), new RegExp(`^Frame ${slowest.frame} took`));
  near(nanoseconds(await panel()), slowest.frame_ns);

  await click(10);
  assert.match(await panel(), /^Frame 10 took .* Compile on thread .* compile on thread \S+ host/);
  await click(20);
  assert.match(await panel(), /^Frame 20 took .* heavy draw 1 0 /);
  const spike = report.slow_frames.find(({ causes }) => causes[0]?.name === "heavy pass");
  await click(spike.frame);
  assert.match(await panel(), /Pass "heavy pass" took .* heavy pass pass( in frame 20)? 1 0 /);

  await press(page, "Home", "ArrowRight", "ArrowRight");
  assert.match(await panel(), /^Frame 3 took/);
  const visited = [];
  for (let step = 0; step < 27; step++) {
    await press(page, "n");
    visited.push(Number((await panel()).split(" ")[1]));
  }
  assert.ok(visited.includes(10) && visited.includes(spike.frame) && new Set(visited).size < 16);

  await click(20);
  await page.locator("#frames").getByRole("button", { name: "heavy", exact: true }).click();
  assert.equal(await text(page, ".whole-name"), "heavy");
  const whole = nanoseconds(await text(page, "#timeline output"));
  await click(10);
  await page.getByText("Show in timeline").click();
  assert.ok(nanoseconds(await text(page, "#timeline output")) < whole);
  await press(page, "ArrowRight");
  assert.match(await text(page, "#timeline .caption"), /^submission .* in frame (\d|10) /);
});
