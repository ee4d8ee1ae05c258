/** @import { Flame, FrameSeries, Links, Row, Summary } from "#page/types.d.ts" */
import { topBar } from "#page/bar.js";
import { accumulate, load, objects } from "#page/data.js";
import { h, section } from "#page/dom.js";
import { FlameSection } from "#page/flame.js";
import { FramesSection } from "#page/frames.js";
import { RowsSection } from "#page/rows.js";
import { summarySection } from "#page/summary.js";
import { TimelineSection } from "#page/timeline.js";

/** @type {(id: string, title: string, why: string) => HTMLElement} */
const absent = (id, title, why) => section(id, title, [h("small", {}, why)]);

async function build() {
  /** @type {[Summary, Row[], FrameSeries[], Flame[]]} */
  const [summary, rows, frames, flames] = await Promise.all([
    load("summary"),
    load("rows").then((columns) => objects(columns)),
    load("frames"),
    load("flames"),
  ]);
  const blocks = ["row-details", "frame-details", "timeline", "texts"];
  const [rowDetails, frameDetails, timeline, texts] = await Promise.all(blocks.map(load));
  for (const { points } of frames) [points.frame, points.start].forEach(accumulate);

  /** @type {Links} */
  const links = {
    showRow: (row) => table.show(row),
    showTime: (...span) => tracks?.show(...span),
  };
  const table = new RowsSection(summary, rows, rowDetails);
  const tracks = timeline.tracks.length
    ? new TimelineSection({ summary, rows, frames, timeline, texts }, links)
    : undefined;
  const sections = [
    summarySection(summary, rows, links),
    table.element,
    ...(frames.length
      ? [new FramesSection({ summary, rows, frames }, frameDetails, links).element]
      : []),
    ...flames.map((flame) => new FlameSection(flame, links).element),
    tracks?.element ?? absent("timeline", "Timeline", "Nothing was timed."),
    ...(summary.unlabelled ? [absent("labels", "Labels", summary.unlabelled)] : []),
  ];
  document.title = `${summary.program} – gputime`;
  return [topBar(summary.program, sections), h("main", {}, ...sections)];
}

const status = /** @type {HTMLElement} */ (document.getElementById("status"));
build().then(
  (parts) => status.replaceWith(...parts),
  (error) => {
    status.textContent = `This page is damaged; make it again with gputime view. (${error})`;
  },
);
