/** @import { Row, RowDetail, Summary } from "#page/types.d.ts" */
/** @import { Child } from "#page/dom.js" */
import { clamp } from "#page/data.js";
import { elided, fill, h, onKeys, section } from "#page/dom.js";
import { ABSENT, counted, duration, number, percent } from "#page/format.js";
import { rowColour, swatch } from "#page/palette.js";
import { rowDetail } from "#page/row-detail.js";

const ROW_HEIGHT = 34;
/** Only the rows in view are elements. This many fill the tallest table. */
const ROWS_DRAWN = 18;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} look
 * @property {(row: Row, index: number) => number | string | null} key What sorts it.
 * @property {(row: Row, index: number, topShare: number) => Child[]} cell
 */

/** @type {(title: string, look: string, key: Column["key"], text: (row: Row) => string | null) => Column} */
const figure = (title, look, key, text) => ({
  title,
  look: `figure ${look}`,
  key,
  cell: (row) => [text(row) ?? ABSENT],
});

/** @type {Column} */
const NAME = {
  title: "Name",
  look: "name",
  key: (row) => (row.short ?? row.name).toLowerCase(),
  cell: (row, index) => [
    swatch(row.timed ? index : null),
    elided(row.short ?? row.name, row.name),
    h("small", {}, row.kind),
  ],
};

// The rows come in the order of their totals.
// prettier-ignore
const TOTAL = figure("Total", "", (_, index) => -index, (row) => row.total);

// prettier-ignore
const COLUMNS = [
  NAME,
  { title: "Share", look: "share", key: (/** @type {Row} */ row) => row.share, cell: shareBar },
  TOTAL,
  figure("95% interval", "interval", (row) => row.high - row.low, (row) => row.interval),
  figure("Count", "second", (row) => row.count, (row) => number(row.count)),
  figure("Timed", "third", (row) => row.timed, (row) => number(row.timed)),
  figure("Median", "second", (row) => row.medianNs, (row) => row.median),
  figure("p99", "third", (row) => row.p99Ns, (row) => duration(row.p99Ns)),
];

/** @type {Column["cell"]} */
function shareBar({ share, low, high, timed, count }, index, topShare) {
  if (share === null) return [h("span", {}, ABSENT)];
  const [from, at, to] = [low, 1, high].map((part) => 100 * Math.min((part * share) / topShare, 1));
  const bar = h("i", {
    class: timed < count ? "fill estimated" : "fill",
    style: `--fill: var(${rowColour(index)}); width: ${at}%`,
  });
  const whisker = h("i", { class: "whisker", style: `left: ${from}%; right: ${100 - to}%` });
  return [h("span", {}, percent(share)), h("div", {}, bar, to - from > 2 && whisker)];
}

/** The table of commands, beside the details of the chosen one. */
export class RowsSection {
  #rows;
  #details;
  #topShare;
  #sort = { column: TOTAL, ascending: false };
  /** Indices of all the rows in their order, and of those that match the search. */
  #sorted;
  #shown;
  #chosen = 0;
  #firstDrawn = 0;
  /** @type {string[] | undefined} */
  #searchable;
  #search = h("input", {
    type: "search",
    placeholder: "Search names and kinds",
    "aria-label": "Search the commands",
    input: () => this.#filter(),
  });
  #tally = h("small", { role: "status" });
  #titles = h("div", { class: "line titles", role: "row" });
  #lines = h("div", { class: "lines", role: "rowgroup" });
  #grid = h("div", { class: "grid", role: "grid", tabindex: 0, "aria-label": "Commands" });
  #panel = h("aside", { class: "panel", "aria-label": "The chosen row" });

  /**
   * @param {Summary} summary
   * @param {Row[]} rows
   * @param {RowDetail[]} details Of the first rows.
   */
  constructor(summary, rows, details) {
    this.#rows = rows;
    this.#details = details;
    this.#shown = this.#sorted = rows.map((_, index) => index);
    const reach = (/** @type {Row} */ row) => (row.share ?? 0) * Math.min(row.high, 1.5);
    this.#topShare = rows.reduce((most, row) => Math.max(most, reach(row)), Number.MIN_VALUE);
    fill(this.#titles, ...COLUMNS.map((column) => this.#title(column)));
    fill(this.#grid, this.#titles, this.#lines);
    this.#grid.addEventListener("scroll", () => {
      if (this.#firstInView() !== this.#firstDrawn) this.#draw();
    });
    const notes = h(
      "div",
      { class: "notes" },
      rows.some((row) => row.share !== null && row.timed < row.count) &&
        h(
          "p",
          {},
          h("i", { class: "swatch wide estimated" }),
          "Striped bars are estimates from a random sample; the whisker is the 95% interval.",
        ),
      ...summary.legends.map((legend) => h("p", {}, legend)),
      rows.length < summary.rowCount &&
        h(
          "p",
          { class: "warn" },
          `Thinned: these are the largest of ${counted(summary.rowCount, "row")}. `,
          "gputime report lists them all.",
        ),
    );
    this.element = section(
      "commands",
      "Commands",
      [this.#tally, this.#search],
      h("div", { class: "split" }, h("div", {}, this.#grid, notes), this.#panel),
    );
    this.#followKeys();
    this.#order();
    this.#choose(0);
  }

  /** @param {number} row */
  show(row) {
    this.#search.value = "";
    this.#filter();
    this.#choose(row);
    this.element.scrollIntoView();
    this.#grid.focus({ preventScroll: true });
  }

  #followKeys() {
    /** @type {(by: number) => () => void} */
    const move = (by) => () =>
      this.#choose(
        this.#shown[clamp(this.#shown.indexOf(this.#chosen) + by, 0, this.#shown.length - 1)],
      );
    const steps = { ArrowUp: move(-1), ArrowDown: move(1), PageUp: move(-10), PageDown: move(10) };
    onKeys(this.#grid, { ...steps, Home: move(-Infinity), End: move(Infinity) });
    onKeys(this.#search, { ...steps, Enter: () => this.#grid.focus() });
    onKeys(document.body, { "/": () => this.#search.focus() });
  }

  /** @param {Column} column */
  #title(column) {
    const click = () => {
      const isAgain = this.#sort.column === column;
      this.#sort = { column, ascending: isAgain ? !this.#sort.ascending : column === NAME };
      this.#order();
    };
    const button = h("button", { class: "plain", click }, column.title);
    return h("div", { class: column.look, role: "columnheader" }, button);
  }

  #order() {
    const { column, ascending } = this.#sort;
    const keys = this.#rows.map(column.key);
    this.#sorted.sort((first, second) => {
      const [a, b] = [keys[first], keys[second]];
      if (a === b) return first - second;
      // What was not measured goes last either way.
      if (a === null || b === null) return a === null ? 1 : -1;
      return a < b === ascending ? -1 : 1;
    });
    COLUMNS.forEach((other, at) => {
      const order = ascending ? "ascending" : "descending";
      this.#titles.children[at].ariaSort = other === column ? order : null;
    });
    this.#filter();
  }

  #filter() {
    const words = this.#search.value.toLowerCase().split(" ").filter(Boolean);
    /** @param {number} index */
    const matches = (index) => {
      this.#searchable ??= this.#rows.map((row) => `${row.name} ${row.kind}`.toLowerCase());
      const text = this.#searchable[index];
      return words.every((word) => text.includes(word));
    };
    this.#shown = words.length ? this.#sorted.filter(matches) : this.#sorted;
    const all = counted(this.#rows.length, "row");
    const share = this.#shown.reduce((sum, index) => sum + (this.#rows[index].share ?? 0), 0);
    this.#tally.textContent = words.length
      ? `${number(this.#shown.length)} of ${all}, with ${percent(share)} of the time`
      : all;
    this.#grid.ariaRowCount = String(this.#shown.length + 1);
    this.#lines.style.height = `${Math.max(this.#shown.length, 1) * ROW_HEIGHT}px`;
    if (!this.#shown.includes(this.#chosen)) this.#choose(this.#shown[0]);
    this.#grid.scrollTop = 0;
    this.#draw();
  }

  /** @param {number | undefined} index */
  #choose(index) {
    if (index === undefined || index >= this.#rows.length) return;
    this.#chosen = index;
    const [grid, top] = [this.#grid, this.#shown.indexOf(index) * ROW_HEIGHT];
    // The titles cover one row's height.
    grid.scrollTop = clamp(grid.scrollTop, top + 2 * ROW_HEIGHT - grid.clientHeight, top);
    grid.setAttribute("aria-activedescendant", `row-${index}`);
    this.#draw();
    fill(this.#panel, ...rowDetail(this.#rows[index], index, this.#details[index]));
  }

  /** With a little to spare. */
  #firstInView() {
    return Math.max(Math.floor(this.#grid.scrollTop / ROW_HEIGHT) - 2, 0);
  }

  #draw() {
    const first = (this.#firstDrawn = this.#firstInView());
    const lines = this.#shown.slice(first, first + ROWS_DRAWN).map((index, offset) => {
      const cells = COLUMNS.map(({ look, cell }) =>
        h(
          "div",
          { class: look, role: "gridcell" },
          ...cell(this.#rows[index], index, this.#topShare),
        ),
      );
      const attributes = {
        id: `row-${index}`,
        class: "line",
        role: "row",
        style: `top: ${(first + offset) * ROW_HEIGHT}px`,
        "aria-rowindex": first + offset + 2,
        "aria-selected": index === this.#chosen,
        click: () => this.#choose(index),
      };
      return h("div", attributes, ...cells);
    });
    fill(this.#lines, ...lines, !lines.length && h("p", { class: "empty" }, "No row matches."));
  }
}
