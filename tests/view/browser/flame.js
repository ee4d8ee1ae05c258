import assert from "node:assert/strict";
import { given, nanoseconds, near, press, report, text, withPage } from "./open.js";

await withPage(async (page) => {
  const box = (name) => page.locator(`#labels .flame [aria-label^="${name}:"]`);
  const width = async (name) => (await box(name).boundingBox()).width;
  const caption = () => text(page, "#labels .caption");
  const post = given.labels.rows.filter((row) => row.label?.startsWith("post"));
  const postNs = post.reduce((sum, row) => sum + (row.elapsed_ns ?? 0), 0);
  near((await width("post")) / (await width("all")), postNs / report.busy_ns, 0.02);

  await box("post").click();
  assert.equal(await width("post"), await width("all"));
  assert.equal(await box("scene").count(), 0);
  near(nanoseconds(await caption()), postNs, 0.02);
  await press(page, "Escape", "ArrowDown", "ArrowRight", "ArrowLeft", "ArrowUp");
  assert.match(await caption(), /^all .*, 100.0% of all$/);
  await box("scene").click();
  await press(page, "ArrowDown", "ArrowDown", "Enter");
  const [, pass] = (await caption()).match(/^(\w+ pass) /);
  assert.equal(await width(pass), await width("all"));
  await page.locator("#labels").getByText("Show its row").click();
  assert.equal(await text(page, ".whole-name"), pass);
});
