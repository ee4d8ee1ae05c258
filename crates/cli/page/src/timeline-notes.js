/** @import { Timeline } from "#page/types.d.ts" */
/** @import { Viewport } from "#page/viewport.js" */
import { clamp } from "#page/data.js";
import { h, link } from "#page/dom.js";
import { counted, number } from "#page/format.js";

/** `--from` and `--to` choose whole steps of this length. */
const WINDOW_STEP_NS = 1e8;

/**
 * Says what the timeline does not show: work that was not timed, and slices that were left out.
 * @param {Timeline} timeline
 * @param {Viewport} view
 */
export function timelineNotes(timeline, view) {
  const { tracks, tracksLeftOut } = timeline;
  return h(
    "div",
    { class: "notes" },
    tracks.some(({ timed, count }) => timed < count) &&
      h(
        "p",
        {},
        h("i", { class: "swatch wide dotted" }),
        "Sampled: work ran here that was counted and not timed, so a gap is not idle time. ",
        h("i", { class: "swatch wide estimated" }),
        "Striped slices were drawn at random. ",
        h("code", {}, "record --mode command"),
        " times everything.",
      ),
    thinning(timeline, view),
    tracksLeftOut > 0 &&
      h(
        "p",
        { class: "warn" },
        `Thinned: the ${counted(tracksLeftOut, "track")} with the least work are left out.`,
      ),
  );
}

/** @type {(timeline: Timeline, view: Viewport) => HTMLElement | undefined} */
function thinning({ tracks }, view) {
  const spans = tracks.findLast(({ thinned }) => thinned)?.thinned?.whole;
  if (!spans) return;
  const whole = spans.map((span) =>
    span.map((time) => clamp(time, view.limits[0], view.limits[1])),
  );
  const part = (/** @type {number} */ time) => `${100 * view.partOfAll(time)}%`;
  for (const [from, to] of whole) {
    const style = `left: ${part(from)}; width: calc(${part(to)} - ${part(from)})`;
    view.scrubber.prepend(h("i", { style }));
  }
  const command = h("code");
  const update = () => {
    const steps = [Math.floor(view.from / WINDOW_STEP_NS), Math.ceil(view.to / WINDOW_STEP_NS)];
    const [from, to] = steps.map((step) => ((step * WINDOW_STEP_NS) / 1e9).toFixed(1));
    command.textContent = `gputime view --from ${from} --to ${to}`;
  };
  view.listeners.push(update);
  update();
  const showNext = () => {
    const [from, to] = whole.find(([from]) => from > view.from + 1) ?? whole[0];
    view.show(from, to);
  };
  const kept = tracks.reduce((sum, { slices }) => sum + slices.start.length, 0);
  const timed = tracks.reduce((sum, { timed }) => sum + timed, 0);
  return h(
    "p",
    {},
    h("span", { class: "warn" }, `Thinned to ${number(kept)} of ${number(timed)} slices: `),
    "the longest, and all those in the stretches marked on the bar, such as the slowest frames (",
    link("next stretch", showNext),
    "). Elsewhere, pale grey bars show the average load. For more of this view, run ",
    command,
  );
}
