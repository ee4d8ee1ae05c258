/** @import { FrameSeries, Links, Row, Summary, Texts, Timeline } from "#page/types.d.ts" */
/** @import { Pen } from "#page/surface.js" */
import { clamp, firstAtLeast } from "#page/data.js";
import { fill, h, link, onKeys, section } from "#page/dom.js";
import { duration, instant, number, ticks } from "#page/format.js";
import { colour } from "#page/palette.js";
import { Surface } from "#page/surface.js";
import { AXIS_HEIGHT, layOut } from "#page/timeline-layout.js";
import { timelineNotes } from "#page/timeline-notes.js";
import { tooltip } from "#page/tooltip.js";
import { TrackPainter } from "#page/track-painter.js";
import { LANE_HEIGHT, Track } from "#page/track.js";
import { Viewport } from "#page/viewport.js";

const LEAST_SPAN_NS = 500;
const MOST_HEIGHT = 560;
/** A slice can be picked from this many pixels away. */
const REACH = 3;

/** @typedef {{ track: Track, slice: number }} Pick */

/** The timed work of each queue, against time. */
export class TimelineSection {
  #tracks;
  #layout;
  #names;
  #texts;
  #links;
  /** @type {Pick | undefined} */
  #chosen;
  #surface = new Surface("Timeline. Arrows choose a slice, w and s zoom, a and d pan.", (pen) =>
    this.#paint(pen),
  );
  #view = new Viewport(this.#surface, LEAST_SPAN_NS, (event) => this.#choose(this.#pick(event)));
  #scroller = h("div", { class: "tracks", scroll: () => this.#surface.update() });
  #caption = h("p", { class: "caption", "aria-live": "polite" });

  /**
   * @param {{ summary: Summary, rows: Row[], frames: FrameSeries[], timeline: Timeline, texts: Texts }} data
   * @param {Links} links
   */
  constructor({ summary, rows, frames, timeline, texts }, links) {
    this.#texts = texts;
    this.#links = links;
    this.#names = {
      row: (/** @type {number} */ name) => (name in rows ? name : null),
      text: (/** @type {number} */ name) =>
        rows[name]?.short ?? rows[name]?.name ?? texts[name - summary.rowCount] ?? "(thinned)",
    };
    this.#tracks = timeline.tracks.map((data) => new Track(data));
    this.#layout = layOut(this.#tracks, frames, summary.processes);
    const [view, { canvas }, shown] = [this.#view, this.#surface, h("output")];
    canvas.style.height = `${Math.min(this.#layout.height, MOST_HEIGHT)}px`;
    this.#scroller.style.maxHeight = `${MOST_HEIGHT}px`;
    fill(this.#scroller, this.#layout.titles, view.plot);
    this.element = section(
      "timeline",
      "Timeline",
      [
        h("small", {}, "Drag to zoom, or hold Ctrl and scroll. Click a slice."),
        shown,
        view.buttons,
      ],
      this.#scroller,
      h("div", { class: "under-tracks" }, view.scrubber),
      this.#caption,
    );
    view.listeners.push(() => (shown.textContent = `${duration(view.span)} in view`));
    const spans = timeline.tracks.flatMap(({ span }) => span);
    view.reset([Math.min(...spans), Math.max(...spans)]);
    this.element.append(timelineNotes(timeline, view));
    tooltip(canvas, (event) => {
      const pick = this.#pick(event);
      return pick && this.#describe(pick);
    });
    onKeys(canvas, {
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ArrowUp: () => this.#changeTrack(-1),
      ArrowDown: () => this.#changeTrack(1),
      Enter: () => this.#zoomToChosen(),
      Escape: () => this.#choose(undefined),
    });
  }

  /** @type {Links["showTime"]} */
  show = (process, from, to) => {
    this.#view.show(from, to);
    this.#scroller.scrollTop = (this.#layout.processTops.get(process) ?? 0) - AXIS_HEIGHT;
    this.element.scrollIntoView();
    this.#surface.canvas.focus({ preventScroll: true });
  };

  /** @param {PointerEvent} event */
  #pick({ offsetX, offsetY }) {
    const y = offsetY + this.#scroller.scrollTop;
    const track = this.#tracks.find(({ top, height }) => top <= y && y < top + height);
    if (!track || offsetY < AXIS_HEIGHT) return;
    const [lane, { valueAt }] = [Math.floor((y - track.top) / LANE_HEIGHT), this.#view];
    const within = (/** @type {number} */ reach) =>
      track.longestIn(lane, valueAt(offsetX - reach), valueAt(offsetX + reach));
    const slice = within(0.5) ?? within(REACH);
    return slice === undefined ? undefined : { track, slice };
  }

  /** @type {(pick: Pick) => [string, ...string[]]} */
  #describe = ({ track, slice }) => {
    const { name, ns, start, frame, label, oneIn } = track.data.slices;
    const inFrame = this.#layout.frames.length ? `, in frame ${number(frame[slice])}` : "";
    return [
      this.#names.text(name[slice]),
      `${duration(ns[slice])} at ${instant(start[slice], 1000)}${inFrame}`,
      label[slice] in this.#texts ? `under ${this.#texts[label[slice]]}` : "",
      oneIn[slice] ? `a random sample, which stands for about ${number(oneIn[slice])}` : "",
    ];
  };

  /** @param {Pick | undefined} pick */
  #choose(pick) {
    this.#chosen = pick;
    this.#surface.update();
    this.#view.anchor = NaN;
    if (!pick) return fill(this.#caption);
    const [{ track, slice }, [title, ...lines]] = [pick, this.#describe(pick)];
    const { start, ns, name } = track.data.slices;
    const [row, scroller] = [this.#names.row(name[slice]), this.#scroller];
    fill(
      this.#caption,
      h("strong", {}, title),
      h("span", { class: "muted" }, lines.filter(Boolean).join("; ")),
      link("Zoom to it", () => this.#zoomToChosen()),
      row !== null && link("Show its row", () => this.#links.showRow(row)),
    );
    this.#view.anchor = start[slice] + ns[slice] / 2;
    this.#view.reveal(start[slice], start[slice] + ns[slice]);
    const least = track.top + track.height - scroller.clientHeight;
    scroller.scrollTop = clamp(scroller.scrollTop, least, track.top - AXIS_HEIGHT);
  }

  /** @type {(track: Track | undefined, time: number) => void} */
  #chooseNear = (track, time) => {
    if (!track) return;
    const { start } = track.data.slices;
    this.#choose({ track, slice: Math.min(firstAtLeast(start, time), start.length - 1) });
  };

  /** @param {1 | -1} by */
  #step(by) {
    if (!this.#chosen) return this.#changeTrack(by);
    const { track, slice } = this.#chosen;
    if (slice + by in track.data.slices.start) this.#choose({ track, slice: slice + by });
  }

  /** @param {1 | -1} by */
  #changeTrack(by) {
    const tracks = this.#tracks.filter(({ data }) => data.slices.start.length);
    const top = this.#scroller.scrollTop + AXIS_HEIGHT;
    if (!this.#chosen) {
      const firstInView = tracks.find((track) => track.top >= top);
      return this.#chooseNear(firstInView, this.#view.from);
    }
    const { track, slice } = this.#chosen;
    this.#chooseNear(tracks[tracks.indexOf(track) + by], track.data.slices.start[slice]);
  }

  #zoomToChosen() {
    if (!this.#chosen) return;
    const { track, slice } = this.#chosen;
    const [start, ns] = [track.data.slices.start[slice], track.data.slices.ns[slice]];
    this.#view.show(start - 2 * ns, start + 3 * ns);
  }

  /** @param {Pen} pen */
  #paint(pen) {
    const [{ width, height }, view, { scrollTop }] = [this.#surface, this.#view, this.#scroller];
    const decimals = Math.log10(view.to / view.span);
    const marks = ticks(view.from, view.to, width / (90 + 8 * decimals));
    pen.fillStyle = colour("--line");
    for (const time of marks.values) pen.fillRect(Math.round(view.x(time)), 0, 1, height);

    const painter = new TrackPainter(pen, view, width, this.#names);
    /** @type {(top: number, tall: number) => boolean} */
    const isInView = (top, tall) => top + tall > scrollTop && top < scrollTop + height;
    for (const { series, top } of this.#layout.frames) {
      if (isInView(top, LANE_HEIGHT)) painter.frames(series, top - scrollTop);
    }
    for (const track of this.#tracks) {
      if (isInView(track.top, track.height)) painter.track(track, track.top - scrollTop);
    }
    if (this.#chosen) {
      const { track, slice } = this.#chosen;
      const { start, ns } = track.data.slices;
      const [x, wide] = painter.place(start[slice], start[slice] + ns[slice]);
      const lane = track.lanes.findIndex(
        ({ slices }) => slices[firstAtLeast(slices, slice)] === slice,
      );
      pen.strokeStyle = colour("--text");
      pen.lineWidth = 2;
      const y = track.top + lane * LANE_HEIGHT - scrollTop;
      pen.strokeRect(x - 1, y + 1, wide + 1, LANE_HEIGHT - 2);
    }

    pen.clearRect(0, 0, width, AXIS_HEIGHT);
    for (const time of marks.values) {
      const [x, text] = [Math.round(view.x(time)), instant(time, marks.step, view.to)];
      pen.fillStyle = colour("--faint");
      pen.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
      pen.fillStyle = colour("--muted");
      if (x + 5 + pen.measureText(text).width < width) pen.fillText(text, x + 5, AXIS_HEIGHT / 2);
    }
  }
}
