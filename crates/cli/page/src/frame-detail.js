/** @import { Difference, FrameDetail, FrameSeries, Links, Row } from "#page/types.d.ts" */
import { h, link, table } from "#page/dom.js";
import { duration, number, sentence } from "#page/format.js";

/** As in the summary's list of slow frames. */
const SLOW_FACTOR = 1.5;

/** @type {(ns: number, usualNs: number) => boolean} */
export const isSpike = (ns, usualNs) => ns > SLOW_FACTOR * usualNs;

/**
 * @param {FrameSeries} series
 * @param {number} point
 * @param {FrameDetail | undefined} detail
 * @param {Row[]} rows
 * @param {Links} links
 */
export function frameDetail({ points, usualNs, process }, point, detail, rows, links) {
  const [frame, start, ns] = [points.frame[point], points.start[point], points.ns[point]];
  const ratio = ns / Math.max(usualNs, 1);
  const margin = Math.max(ns / 10, usualNs);
  const showTime = () => links.showTime(process, start - margin, start + ns + margin);
  const head = h(
    "div",
    { class: "head" },
    h("h3", {}, `Frame ${number(frame)} took ${duration(ns)}`),
    h(
      "span",
      { class: isSpike(ns, usualNs) ? "badge bad" : "badge muted" },
      `${ratio < 100 ? ratio.toFixed(1) : number(ratio)}× the usual ${duration(usualNs)}`,
    ),
    link("Show in timeline", showTime),
  );
  if (!detail) {
    const how = h("code", {}, `gputime view --frames ${Math.max(frame - 50, 0)}..${frame + 50}`);
    const text = "Thinned: only slower frames have their details in this page. For this one, run ";
    return [head, h("p", { class: "warn" }, text, how)];
  }
  const lines = detail.differences.map((difference) => line(difference, frame, rows, links));
  return [
    head,
    detail.cause && h("p", { class: "cause" }, sentence(detail.cause)),
    lines.length
      ? table(["What was different", "Count", "Usually", "Time", "Usually"], [true], lines)
      : h("p", { class: "muted" }, "Its counts, timed work and driver calls were as usual."),
    !detail.allTimed &&
      h(
        "small",
        {},
        "Counts are exact, but not all of this frame's work was timed. ",
        "A time with ~ takes the untimed commands at their usual time.",
      ),
  ];
}

/** @type {(difference: Difference, chosenFrame: number, rows: Row[], links: Links) => (Node | string)[]} */
function line(difference, chosenFrame, rows, links) {
  const { row, text, frame, count, usualCount, isEstimate, ns, usualNs } = difference;
  const listed = rows[row ?? -1];
  const [kind, name] = text ?? [listed?.kind ?? "", listed?.short ?? listed?.name ?? "(thinned)"];
  const what = h(
    "div",
    { class: "what", title: name },
    row === null ? h("span", {}, name) : link(name, () => links.showRow(row)),
    h("small", {}, frame === chosenFrame ? kind : `${kind} in frame ${number(frame)}`),
  );
  /** @type {(text: string, differs: boolean) => Node} */
  const figure = (text, differs) => h(differs ? "strong" : "span", {}, text);
  const usual = (/** @type {string} */ text) => h("span", { class: "muted" }, text);
  return [
    what,
    figure(number(count), count !== usualCount),
    usual(number(usualCount)),
    figure((ns !== null && isEstimate ? "~" : "") + duration(ns), ns !== usualNs),
    usual(duration(usualCount || usualNs ? usualNs : null)),
  ];
}
