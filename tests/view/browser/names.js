import assert from "node:assert/strict";
import { given, names, onTrack, text, withPage } from "./open.js";

await withPage(async (page) => {
  assert.deepEqual(await names(page), given.names);
  assert.deepEqual((await page.locator(".flame span").allTextContents()).slice(2), [
    given.label,
    ...given.names,
  ]);
  for (const [index, name] of given.names.entries()) {
    await page.locator(".lines .line").nth(index).click();
    assert.equal(await text(page, ".whole-name"), name);
    const point = await onTrack(page, "Commands", (index + 0.4) / given.names.length);
    await page.mouse.click(...point);
    assert.equal(await text(page, "#timeline .caption strong"), name);
    assert.ok((await text(page, "#timeline .caption")).includes(given.label));
  }
  await page.mouse.move(...(await onTrack(page, "Commands", 0.05)));
  assert.equal(await text(page, ".tooltip strong"), given.names[0]);

  assert.equal(await page.locator("img, main script").count(), 0);
  const everything = await page.evaluate(() => document.title + document.body.textContent);
  assert.doesNotMatch(everything.replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
  // The page's policy would stop markup even if its own code had a fault.
  const outcome = await page.evaluate(() => {
    const { content } = document.querySelector("meta[http-equiv]");
    return content.split("; ").filter((rule) => /^(default-src|require)/.test(rule));
  });
  assert.deepEqual(outcome, ["default-src 'none'", "require-trusted-types-for 'script'"]);
});
