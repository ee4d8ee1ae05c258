import assert from "node:assert/strict";
import { given, nanoseconds, near, press, report, text, withPage } from "./open.js";

await withPage(async (page) => {
  const box = (name) => page.locator(`#stacks .flame [aria-label^="${name}:"]`);
  const width = async (name) => (await box(name).boundingBox()).width;
  const heavy = `heavy (${given.heavy.line.split("/").at(-1)})`;
  const part = given.heavy.total_ns / report.rows[0].total_ns;
  near((await width(heavy)) / (await width("all")), part, 0.02);

  await box(heavy).click();
  near(nanoseconds(await text(page, "#stacks .caption")), given.heavy.total_ns);
  await press(page, "ArrowDown", "Enter");
  await page.locator("#stacks").getByText("Show its row").click();
  assert.equal(await text(page, ".whole-name"), "linked");
});
