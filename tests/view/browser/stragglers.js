import assert from "node:assert/strict";
import { given, text, withPage } from "./open.js";

await withPage(async (page) => {
  const headings = await page.locator(".entries dt").allTextContents();
  assert.equal(headings.filter((heading) => heading === "Straggler").length, given.lines.length);
  const entries = await text(page, ".entries");
  for (const line of given.lines) assert.ok(entries.includes(line.replace(/\s+/g, " ")), line);
});
