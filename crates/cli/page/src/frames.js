/** @import { FrameDetail, FrameSeries, Links, Row, Summary } from "#page/types.d.ts" */
/** @import { Pen } from "#page/surface.js" */
import { clamp, firstAtLeast } from "#page/data.js";
import { fill, h, onKeys, section } from "#page/dom.js";
import { duration, instant, number, ticks } from "#page/format.js";
import { frameDetail, isSpike } from "#page/frame-detail.js";
import { colour } from "#page/palette.js";
import { Surface } from "#page/surface.js";
import { tooltip } from "#page/tooltip.js";
import { Viewport } from "#page/viewport.js";

const [TOP, AXIS] = [22, 22];
/** A click takes the tallest bar within this many pixels, where bars are narrower. */
const REACH = 6;
const SLOWEST_LISTED = 5;
/** Taller spikes are cut off, or they would flatten the other frames. */
const MOST_TIMES_USUAL = 8;

/** Each frame's time as a bar, above what was different in the chosen one. */
export class FramesSection {
  #all;
  #details;
  #rows;
  #links;
  #shown = 0;
  #chosen = 0;
  #surface = new Surface("Frame times. Arrows choose a frame, n and p a spike.", (pen) =>
    this.#paint(pen),
  );
  #view = new Viewport(this.#surface, 8, ({ offsetX }) => this.#choose(this.#pointAt(offsetX)));
  #scale = h("div", { class: "levels" });
  #tally = h("small");
  #slowest = h("div", { class: "chips" });
  #panel = h("aside", { class: "panel", "aria-live": "polite" });

  /**
   * @param {{ summary: Summary, rows: Row[], frames: FrameSeries[] }} data
   * @param {FrameDetail[][]} details For each of the series.
   * @param {Links} links
   */
  constructor({ summary, rows, frames: all }, details, links) {
    this.#all = all;
    this.#details = details;
    this.#rows = rows;
    this.#links = links;
    const options = all.map(({ process }) => h("option", {}, summary.processes[process]));
    const change = () => this.#showSeries(picker.selectedIndex);
    const picker = h("select", { "aria-label": "Process", change }, ...options);
    const chart = h(
      "div",
      {},
      h("div", { class: "chart" }, this.#scale, this.#view.plot, h("i"), this.#view.scrubber),
      this.#slowest,
    );
    this.element = section(
      "frames",
      "Frames",
      [this.#tally, all.length > 1 && picker, this.#view.buttons],
      h("div", { class: "split even" }, chart, this.#panel),
    );
    const { canvas } = this.#surface;
    onKeys(canvas, {
      ArrowLeft: () => this.#choose(this.#chosen - 1),
      ArrowRight: () => this.#choose(this.#chosen + 1),
      Home: () => this.#choose(0),
      End: () => this.#choose(Infinity),
      p: () => this.#chooseSpike(-1),
      n: () => this.#chooseSpike(1),
      Enter: () => this.#zoomToChosen(),
    });
    tooltip(canvas, ({ offsetX }) => {
      const [{ frame, ns }, point] = [this.#series.points, this.#pointAt(offsetX)];
      return [`Frame ${number(frame[point])}`, duration(ns[point])];
    });
    this.#showSeries(0);
  }

  get #series() {
    return this.#all[this.#shown];
  }

  /** @param {number} index */
  #showSeries(index) {
    this.#shown = index;
    const { points, framesPerPoint } = this.#series;
    fill(
      this.#tally,
      "Click a bar to see what was different; drag to zoom. ",
      framesPerPoint > 1 &&
        h(
          "span",
          { class: "warn" },
          `Thinned: each bar is the slowest of ${number(framesPerPoint)} frames, over their mean.`,
        ),
    );
    const slowest = points.ns.map((_, at) => at).sort((a, b) => points.ns[b] - points.ns[a]);
    const chips = slowest.slice(0, SLOWEST_LISTED).map((point) => {
      const time = h("span", { class: "muted" }, duration(points.ns[point]));
      return h(
        "button",
        { click: () => this.#choose(point) },
        `#${number(points.frame[point])}`,
        time,
      );
    });
    fill(this.#slowest, h("small", {}, "Slowest"), ...chips);
    this.#view.reset([this.#extent(0)[0], this.#extent(points.ns.length - 1)[1]]);
    this.#choose(slowest[0]);
  }

  /**
   * The frames that a point stands for.
   * @param {number} point
   */
  #extent(point) {
    const { points, framesPerPoint } = this.#series;
    const first = points.frame[point] - (points.frame[point] % framesPerPoint);
    return [first, first + framesPerPoint];
  }

  /** @param {number} x */
  #firstPointFrom(x) {
    const [{ points, framesPerPoint }, frame] = [this.#series, this.#view.valueAt(x)];
    const point = firstAtLeast(points.frame, frame - (frame % framesPerPoint));
    return Math.min(point, points.frame.length - 1);
  }

  /** @param {number} x */
  #pointAt(x) {
    const { points, framesPerPoint } = this.#series;
    const reach = this.#view.x(this.#view.from + framesPerPoint) < REACH ? REACH : 0;
    let tallest = this.#firstPointFrom(x - reach);
    for (let point = tallest, last = this.#firstPointFrom(x + reach); point <= last; point++) {
      if (points.ns[point] > points.ns[tallest]) tallest = point;
    }
    return tallest;
  }

  /** @param {number} point */
  #choose(point) {
    const series = this.#series;
    this.#chosen = clamp(point, 0, series.points.ns.length - 1);
    const frame = series.points.frame[this.#chosen];
    const detail = this.#details[this.#shown]?.find((detail) => detail.frame === frame);
    fill(this.#panel, ...frameDetail(series, this.#chosen, detail, this.#rows, this.#links));
    this.#view.anchor = frame + 0.5;
    this.#view.reveal(frame + 0.5, frame + 0.5);
    this.#surface.update();
  }

  /** @param {1 | -1} direction */
  #chooseSpike(direction) {
    const { points, usualNs } = this.#series;
    for (let point = this.#chosen + direction; point in points.ns; point += direction) {
      if (isSpike(points.ns[point], usualNs)) return this.#choose(point);
    }
  }

  #zoomToChosen() {
    const [from, to] = this.#extent(this.#chosen);
    this.#view.show(from - 20 * (to - from), to + 20 * (to - from));
  }

  /** The bars in view. Points that fall on one pixel share a bar. */
  #bars() {
    const { points } = this.#series;
    /** @type {{ x: number, width: number, ns: number, sum: number, points: number }[]} */
    const bars = [];
    const [first, last] = [0, this.#surface.width].map((x) => this.#firstPointFrom(x));
    for (let point = first; point <= last; point++) {
      const [from, to] = this.#extent(point);
      const [x, end] = [Math.floor(this.#view.x(from)), Math.floor(this.#view.x(to))];
      let bar = bars[bars.length - 1];
      if (bar?.x !== x) bars.push((bar = { x, width: 1, ns: 0, sum: 0, points: 0 }));
      bar.width = Math.max(end - x - Number(this.#view.x(to) - this.#view.x(from) >= 4), 1);
      bar.ns = Math.max(bar.ns, points.ns[point]);
      bar.sum += (points.ns[point] * points.meanPercent[point]) / 100;
      bar.points++;
    }
    return bars;
  }

  /** @param {Pen} pen */
  #paint(pen) {
    const [{ width, height }, { usualNs, points }, view] = [
      this.#surface,
      this.#series,
      this.#view,
    ];
    const [bars, floor] = [this.#bars(), height - AXIS];
    const heights = bars.map((bar) => bar.ns).sort((a, b) => a - b);
    const mostNs = MOST_TIMES_USUAL * Math.max(usualNs, heights[heights.length >> 1]);
    const topNs = Math.max(Math.min(heights[heights.length - 1], mostNs), 1.25 * usualNs, 1);
    const y = (/** @type {number} */ ns) => floor - Math.min(ns / topNs, 1) * (floor - TOP);

    const levels = ticks(0, topNs, 5);
    pen.fillStyle = colour("--line");
    for (const ns of levels.values) pen.fillRect(0, Math.round(y(ns)), width, 1);
    const level = (/** @type {number} */ ns) =>
      h("small", { style: `top: ${y(ns)}px` }, ns ? instant(ns, levels.step, topNs) : "0");
    fill(this.#scale, ...levels.values.map(level));

    for (const { x, width, ns, sum, points } of bars) {
      const [spike, meanNs] = [isSpike(ns, usualNs), sum / points];
      pen.fillStyle = colour(spike ? "--bad" : "--series-0");
      pen.globalAlpha = spike ? 0.9 : 0.5;
      pen.fillRect(x, y(ns), width, floor - y(ns));
      pen.globalAlpha = 1;
      if (!isSpike(meanNs, usualNs)) pen.fillStyle = colour("--series-0");
      pen.fillRect(x, y(meanNs), width, floor - y(meanNs));
      // A gap marks a bar that is cut off.
      if (ns > topNs) pen.clearRect(x, TOP + 8, width, 3);
    }

    pen.fillStyle = colour("--muted");
    pen.textAlign = "center";
    for (const frame of ticks(view.from, view.to - 1, width / 90).values) {
      const text = number(frame);
      const half = pen.measureText(text).width / 2;
      pen.fillText(text, clamp(view.x(frame + 0.5), half, width - half), floor + 13);
    }

    const [from, to] = this.#extent(this.#chosen).map(view.x);
    const [x, top] = [(from + to) / 2, y(points.ns[this.#chosen]) - 3];
    pen.fillStyle = colour("--text");
    pen.fill(new Path2D(`M${x} ${top}l-5 -8h10z`));
    pen.textAlign = x > width - 70 ? "right" : "left";
    const text = duration(points.ns[this.#chosen]);
    if (x >= 0 && x <= width) pen.fillText(text, x + (x > width - 70 ? -9 : 9), top - 5);
  }
}
