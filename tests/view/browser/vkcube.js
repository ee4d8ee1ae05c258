import assert from "node:assert/strict";
import { given, press, report, text, withPage } from "./open.js";

await withPage(async (page) => {
  const summary = given.summary.replace(/\s+/g, " ");
  const entries = await page.locator(".entries dd").allTextContents();
  assert.ok(entries.length >= 5);
  for (const entry of entries) assert.ok(summary.includes(entry.replace(/\s/g, " ")), entry);
  assert.match(await page.title(), /vkcube --c 60/);
  assert.match(await text(page, ".tiles"), /Commands 6\d /);

  await page.locator(".lines .line", { hasText: "in pass" }).click();
  const panel = await text(page, "#commands .panel");
  assert.ok(panel.includes(report.rows.find((row) => row.kind === "draw").name));
  assert.match(panel, /input_primitives 12 /);
  assert.match(panel, /Bindings 60 commands .* 1,216 .* 256×256/);
  assert.match(await text(page, "#labels"), /This trace has none/);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await press(page, "t");
  assert.equal(await background(), light);

  await press(page, "?");
  assert.ok(await page.getByRole("dialog").isVisible());
  await press(page, "Escape");
  assert.ok(await page.getByRole("dialog").isHidden());

  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
