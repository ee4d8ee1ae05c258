/** @import { Links, Row, Summary } from "#page/types.d.ts" */
import { elided, h } from "#page/dom.js";
import { counted, percent, sentence } from "#page/format.js";
import { rowColour, swatch } from "#page/palette.js";

const ROWS_NAMED = 6;
/** Headings of lines that cast doubt on the figures. */
const WARNINGS = ["Lost", "Damaged", "Cut short", "In flight", "Untimed"];

/**
 * @param {Summary} summary
 * @param {Row[]} rows
 * @param {Links} links
 */
export function summarySection(summary, rows, links) {
  const tiles = summary.tiles.map(([title, value, note]) =>
    h("div", {}, h("span", {}, title), h("strong", {}, value), h("span", {}, note)),
  );
  const entries = summary.entries.flatMap(([heading, text]) => [
    heading && h("dt", WARNINGS.includes(heading) ? { class: "bad" } : {}, heading),
    h("dd", {}, text.replace(/(?<=\d) (?=[nµm]?s\b)/g, "\u00a0")),
  ]);
  return h(
    "section",
    { id: "summary", class: "card", "aria-label": "Summary" },
    h("h1", {}, sentence(summary.verdict ?? "where the GPU's time went")),
    h(
      "div",
      { class: "halves" },
      h("div", {}, h("div", { class: "tiles" }, ...tiles), shares(summary, rows, links)),
      h("dl", { class: "entries" }, ...entries),
    ),
  );
}

/** @type {(summary: Summary, rows: Row[], links: Links) => HTMLElement | undefined} */
function shares({ rowCount }, rows, links) {
  const top = rows
    .map((row, index) => ({ row, index, share: row.share ?? 0 }))
    .filter(({ share }) => share >= 0.005)
    .sort((a, b) => b.share - a.share)
    .slice(0, ROWS_NAMED);
  if (!top.length) return;
  const parts = top.map(({ row, index, share }) =>
    h("i", {
      class: row.timed < row.count ? "fill estimated" : "fill",
      style: `--fill: var(${rowColour(index)}); width: ${100 * share}%`,
      title: row.short ?? row.name,
      click: () => links.showRow(index),
    }),
  );
  const keys = top.map(({ row, index, share }) =>
    h(
      "button",
      { class: "plain", click: () => links.showRow(index) },
      swatch(index),
      elided(row.short ?? row.name, row.name),
      h("span", { class: "muted" }, percent(share)),
    ),
  );
  const among = rowCount > top.length && `the top ${top.length} of ${counted(rowCount, "row")}`;
  return h(
    "div",
    { class: "shares" },
    h("div", { class: "head" }, h("h3", {}, "Share of busy time"), h("small", {}, among)),
    h("div", { class: "stack" }, ...parts),
    h("div", { class: "key" }, ...keys),
  );
}
