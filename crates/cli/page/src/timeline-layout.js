/** @import { FrameSeries } from "#page/types.d.ts" */
/** @import { Track } from "#page/track.js" */
import { h } from "#page/dom.js";
import { number, sentence } from "#page/format.js";
import { LANE_HEIGHT } from "#page/track.js";

export const AXIS_HEIGHT = 24;
const HEADING_HEIGHT = 30;

/**
 * Stacks the tracks under a heading for each queue, and makes the column of their titles.
 * @param {Track[]} tracks In the order of processes and queues. Each is given its `top`.
 * @param {FrameSeries[]} allFrames
 * @param {string[]} processes
 */
export function layOut(tracks, allFrames, processes) {
  const titles = h("div", { class: "track-titles", style: `padding-top: ${AXIS_HEIGHT}px` });
  /** @type {{ series: FrameSeries, top: number }[]} */
  const frames = [];
  /** @type {Map<number, number>} */
  const processTops = new Map();
  let height = AXIS_HEIGHT;
  /** @type {(title: HTMLElement, tall: number) => number} */
  const add = (title, tall) => {
    titles.appendChild(title).style.height = `${tall}px`;
    height += tall;
    return height - tall;
  };

  tracks.forEach((track, index) => {
    const [{ process, queue, level, count, timed }, before] = [track.data, tracks[index - 1]?.data];
    if (before?.process !== process) processTops.set(process, height);
    if (before?.process !== process || before.queueId !== track.data.queueId) {
      const text = processes.length > 1 ? `${processes[process]} · ${queue}` : queue;
      add(h("h3", {}, h("span", {}, text)), HEADING_HEIGHT);
    }
    const series = before?.process !== process && allFrames.find((it) => it.process === process);
    if (series) frames.push({ series, top: add(h("div", {}, "Frames"), LANE_HEIGHT) });
    const part = (100 * timed) / count;
    const badge = `${part < 1 ? part.toPrecision(1) : Math.floor(part)}% timed`;
    const title = h(
      "div",
      { title: `${number(timed)} of ${number(count)} ${level} were timed` },
      sentence(level),
      track.isSampled && h("span", { class: "badge warn" }, badge),
    );
    track.top = add(title, track.height);
  });
  return { titles, frames, processTops, height };
}
