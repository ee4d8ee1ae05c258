/** @import { Histogram, Row, RowDetail } from "#page/types.d.ts" */
import { clamp } from "#page/data.js";
import { definitions, h, table } from "#page/dom.js";
import { ABSENT, counted, duration, number, sentence } from "#page/format.js";
import { rowColour, swatch } from "#page/palette.js";
import { tooltip } from "#page/tooltip.js";

/**
 * @param {Row} row
 * @param {number} index
 * @param {RowDetail | undefined} detail
 */
export function rowDetail(row, index, detail) {
  /** @type {[string, string][]} */
  const facts = [
    ["total", row.total ?? ABSENT],
    ["95% interval", row.interval ?? ABSENT],
    ["count", number(row.count)],
    ["timed", number(row.timed)],
    ["median", row.median ?? ABSENT],
    ["p99", duration(row.p99Ns)],
    ...(detail?.facts ?? []),
  ];
  const bindings = (detail?.bindings ?? []).flatMap((set) => [
    h("small", {}, set.caption),
    set.lines.length > 0 && table(set.titles, set.isText, set.lines),
  ]);
  return [
    h("h3", { class: "whole-name" }, swatch(row.timed ? index : null), h("span", {}, row.name)),
    detail?.histogram && histogram(detail.histogram, row, index),
    !detail &&
      h("p", { class: "warn" }, "Thinned: only larger rows have their details in this page."),
    definitions(facts, "facts"),
    detail?.counters && h("h4", {}, "Counters, per execution"),
    detail?.limit && h("p", { class: "limit" }, sentence(detail.limit)),
    detail?.counters && definitions(detail.counters, "pairs"),
    bindings.length > 0 && h("h4", {}, "Bindings"),
    ...bindings,
    ...(detail?.notes ?? []).map((note) => h("small", {}, note)),
  ];
}

/** @type {(histogram: Histogram, row: Row, index: number) => HTMLElement} */
function histogram({ range: [least, most], bins }, row, index) {
  const nsAt = (/** @type {number} */ part) => least * (most / least) ** part;
  const [tallest, isSample] = [Math.max(...bins), row.timed < row.count];
  const bars = bins.map((weight, at) => {
    const look = isSample ? "fill estimated" : "fill";
    const style = `height: max(2px, ${(100 * weight) / tallest}%)`;
    const bar = h("div", {}, weight > 0 && h("i", { class: look, style }));
    const [from, to] = [at, at + 1].map((edge) => duration(nsAt(edge / bins.length)));
    tooltip(bar, () => [`${from} to ${to}`, `${(weight / 10).toFixed(1)}% of the executions`]);
    return bar;
  });
  /** @type {(name: string, ns: number | null) => HTMLElement} */
  const marker = (name, ns) => {
    const part = clamp(Math.log((ns ?? 0) / least) / Math.log(most / least), 0, 1);
    const look = name === "median" ? part > 0.15 : part > 0.92;
    return h(
      "b",
      { class: look ? "before" : "", style: `left: ${100 * part}%` },
      h("span", {}, name),
    );
  };
  const source = isSample
    ? `From ${counted(row.timed, "sample")}, weighted`
    : `All ${counted(row.count, "execution")}`;
  return h(
    "figure",
    { class: "histogram", style: `--fill: var(${rowColour(index)})` },
    h(
      "div",
      { class: "bins", role: "img", "aria-label": "Histogram of durations" },
      ...bars,
      marker("median", row.medianNs),
      (row.p99Ns ?? 0) > (row.medianNs ?? 0) * (most / least) ** 0.15 && marker("p99", row.p99Ns),
    ),
    h(
      "div",
      { class: "scale" },
      ...[0, 0.5, 1].map((part) => h("small", {}, duration(nsAt(part)))),
    ),
    h("figcaption", {}, h("small", {}, `${source}; logarithmic scale`)),
  );
}
