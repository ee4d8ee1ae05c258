import assert from "node:assert/strict";
import { cells, commas, names, nanoseconds, near, press, report, text, withPage } from "./open.js";

await withPage(async (page) => {
  const { rows } = report;
  assert.ok(rows.length > 10);
  const all = await cells(page);
  assert.equal(all.length, rows.length);
  all.forEach(([name, share, total, interval, count, timed, median], index) => {
    const row = rows[index];
    assert.deepEqual(
      [name, count, timed],
      [row.name + row.kind, commas(row.count), commas(row.timed)],
    );
    if (!row.timed || !row.total_ns) return;
    assert.ok(Math.abs(parseFloat(share) - 100 * row.share) < 0.06, share);
    near(nanoseconds(total), row.total_ns);
    near(nanoseconds(median), row.median_ns);
    if (row.total_ns_low < row.total_ns_high) assert.match(interval, /%$|^to /);
  });

  const title = (name) => page.getByRole("button", { name: new RegExp(`${name}$`) });
  const counts = async () => (await cells(page)).map((line) => Number(line[4].replace(",", "")));
  const ascending = rows.map((row) => row.count).sort((a, b) => a - b);
  await title("Count").click();
  assert.deepEqual(await counts(), ascending.toReversed());
  await press(page, "Enter");
  assert.deepEqual(await counts(), ascending);
  await title("Name").click();
  const sorted = rows.map((row) => row.name.toLowerCase()).sort();
  const shown = async () => (await names(page)).map((name) => name.toLowerCase());
  assert.deepEqual(await shown(), sorted);

  const chosen = async () => (await text(page, ".whole-name")).toLowerCase();
  await page.getByRole("grid").focus();
  await press(page, "End");
  assert.equal(await chosen(), sorted.at(-1));
  await press(page, "Home", "ArrowDown");
  assert.equal(await chosen(), sorted[1]);

  await press(page, "/");
  await page.keyboard.type("SOFT dispatch");
  assert.deepEqual(await shown(), ["soft_max_f32"]);
  assert.match(await text(page, "#commands [role=status]"), /^1 of \d+ rows/);
  assert.equal(await chosen(), "soft_max_f32");
  const scale = (await page.locator(".histogram .scale small").allTextContents()).map(nanoseconds);
  const { median_ns, timed } = rows.find((row) => row.name === "soft_max_f32");
  assert.ok(scale[0] <= median_ns && median_ns <= scale[2], `${scale}`);
  const bars = await page.locator(".histogram .fill").count();
  assert.ok(bars >= 1 && bars <= 2 * timed);
  await page.keyboard.type("?");
  assert.equal(await text(page, ".lines"), "No row matches.");
});
