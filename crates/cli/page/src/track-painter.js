/** @import { FrameSeries, Load } from "#page/types.d.ts" */
/** @import { Pen } from "#page/surface.js" */
/** @import { Lane, Track } from "#page/track.js" */
/** @import { Viewport } from "#page/viewport.js" */
import { clamp, firstAtLeast } from "#page/data.js";
import { number } from "#page/format.js";
import { isSpike } from "#page/frame-detail.js";
import { colour, rowColour } from "#page/palette.js";
import { fitText, pattern } from "#page/surface.js";
import { LANE_HEIGHT } from "#page/track.js";

const [MARGIN, BOX_HEIGHT] = [2, LANE_HEIGHT - 4];
/** Narrower slices, in pixels, are summed into a bar for each pixel, as tall as they fill it. */
const LEAST_BOX = 3;
const LEAST_TITLED_BOX = 30;

/** @typedef {{ text(name: number): string, row(name: number): number | null }} Names */

/** Paints tracks for one frame of the screen. */
export class TrackPainter {
  #pen;
  #view;
  #names;
  #width;
  #stripes;
  #dots;
  /** For each pixel: the part that is filled, and the name that fills the most, with its part. */
  #filled;
  #mainName;
  #mainPart;

  /**
   * @param {Pen} pen
   * @param {Viewport} view
   * @param {number} width
   * @param {Names} names
   */
  constructor(pen, view, width, names) {
    this.#pen = pen;
    this.#view = view;
    this.#width = width;
    this.#names = names;
    this.#filled = new Float32Array(width);
    this.#mainPart = new Float32Array(width);
    this.#mainName = new Int32Array(width);
    this.#stripes = pattern(pen, 6, (tile) => {
      tile.strokeStyle = "rgb(255 255 255 / 0.4)";
      tile.lineWidth = 1.6;
      tile.stroke(new Path2D("M-1 1l2-2M0 6l6-6M5 7l2-2"));
    });
    this.#dots = pattern(pen, 4, (tile) => {
      tile.fillStyle = colour("--faint");
      tile.fillRect(1, 1, 1, 1);
    });
  }

  /** @type {(from: number, to: number) => [x: number, width: number]} */
  place = (from, to) => {
    const x = clamp(this.#view.x(from), -2, this.#width + 2);
    return [x, clamp(this.#view.x(to), -2, this.#width + 2) - x];
  };

  /** @type {(track: Track, top: number) => void} */
  track = (track, top) => {
    const [pen, { thinned, span }] = [this.#pen, track.data];
    if (track.isSampled) {
      const [x, width] = this.place(...span);
      pen.fillStyle = this.#dots;
      pen.fillRect(x, top + MARGIN, width, track.height - 2 * MARGIN);
    }
    // From far enough away, the load has all that the slices would show.
    const isFar = thinned !== null && thinned.load.stepNs < (3 * this.#view.span) / this.#width;
    if (thinned) {
      this.#addLoad(track, thinned.load, isFar);
      pen.globalAlpha = isFar ? 1 : 0.4;
      this.#paintFilled(track, top + MARGIN);
      pen.globalAlpha = 1;
    }
    track.lanes.forEach((lane, index) => {
      const y = top + index * LANE_HEIGHT + MARGIN;
      this.#lane(track, lane, y, !isFar);
    });
  };

  /** @type {(series: FrameSeries, top: number) => void} */
  frames = ({ points: { frame, start, ns }, usualNs }, top) => {
    const [pen, view] = [this.#pen, this.#view];
    const first = Math.max(firstAtLeast(start, view.from) - 1, 0);
    let painted = -Infinity;
    for (let point = first; start[point] <= view.to; point++) {
      const [x, width] = this.place(start[point], start[point] + ns[point]);
      const spike = isSpike(ns[point], usualNs);
      if (x + width < painted + (spike ? 0.25 : 1)) continue;
      painted = x + width;
      pen.fillStyle = colour(spike ? "--bad" : "--faint");
      pen.globalAlpha = width < 3 && spike ? 0.6 : 0.3;
      pen.fillRect(x, top + MARGIN, width < 3 ? Math.max(width, 1) : width - 1, BOX_HEIGHT);
      pen.globalAlpha = 1;
      pen.fillStyle = colour("--text");
      const text = width > 90 ? `Frame ${number(frame[point])}` : number(frame[point]);
      if (width > 10 + 7 * text.length) pen.fillText(text, x + 6, top + LANE_HEIGHT / 2);
    }
  };

  /** @type {(x: number, part: number, name: number) => void} */
  #fill = (x, part, name) => {
    this.#filled[x] += part;
    if (part > this.#mainPart[x]) [this.#mainPart[x], this.#mainName[x]] = [part, name];
  };

  /** @type {(left: number, width: number, name: number) => void} */
  #spread = (left, width, name) => {
    for (let x = Math.floor(left); x <= left + width; x++) {
      this.#fill(x, Math.max(Math.min(x + 1, left + width) - Math.max(x, left), 1e-6), name);
    }
  };

  /** @type {(track: Track, load: Load, isFar: boolean) => void} */
  #addLoad = (track, { start, stepNs, percent, name }, isFar) => {
    const stepAt = (/** @type {number} */ x) => (this.#view.valueAt(x) - start) / stepNs;
    for (let x = 0; x < this.#width; x++) {
      if (!isFar && track.isWholeAt(this.#view.valueAt(x))) continue;
      const [from, to] = [stepAt(x), stepAt(x + 1)];
      for (let step = Math.max(Math.floor(from), 0); step < Math.min(to, percent.length); step++) {
        const part = (Math.min(to, step + 1) - Math.max(from, step)) / (to - from);
        this.#fill(x, (part * percent[step]) / 100, isFar ? name[step] : -1);
      }
    }
  };

  /** @type {(track: Track, lane: Lane, y: number, sumsNarrow: boolean) => void} */
  #lane = (track, { slices, reach }, y, sumsNarrow) => {
    const [pen, { from, to, span }] = [this.#pen, this.#view];
    const [{ start, ns, name, oneIn }, scale] = [track.data.slices, this.#width / span];
    const wide = [];
    for (let at = firstAtLeast(reach, from); at < slices.length; at++) {
      const slice = slices[at];
      if (start[slice] > to) break;
      const width = ns[slice] * scale;
      if (width >= LEAST_BOX) wide.push(slice);
      else if (sumsNarrow) this.#spread((start[slice] - from) * scale, width, name[slice]);
    }
    // First, or a sliver would take a whole pixel from the box beside it.
    this.#paintFilled(track, y);
    for (const slice of wide) {
      const [x, whole] = this.place(start[slice], start[slice] + ns[slice]);
      const width = whole > 8 ? whole - 1 : whole;
      pen.fillStyle = colour(rowColour(this.#names.row(name[slice])));
      pen.fillRect(x, y, width, BOX_HEIGHT);
      if (oneIn[slice] > 0) {
        pen.fillStyle = this.#stripes;
        pen.fillRect(x, y, width, BOX_HEIGHT);
      }
      if (width > LEAST_TITLED_BOX) {
        pen.fillStyle = colour("--on-series");
        fitText(pen, this.#names.text(name[slice]), x + 6, y + BOX_HEIGHT / 2, width - 10);
      }
    }
  };

  /** @type {(track: Track, y: number) => void} */
  #paintFilled = (track, y) => {
    // How much of a pixel samples fill says nothing of how busy the queue was.
    const isSparse = track.data.timed < 0.9 * track.data.count;
    const heightOf = (/** @type {number} */ x) =>
      isSparse ? BOX_HEIGHT : Math.round(clamp(this.#filled[x] * BOX_HEIGHT, 6, BOX_HEIGHT));
    for (let x = 0, end = 1; x < this.#width; x = end++) {
      if (!this.#filled[x]) continue;
      const [name, height] = [this.#mainName[x], heightOf(x)];
      while (this.#filled[end] && this.#mainName[end] === name && heightOf(end) === height) end++;
      this.#pen.fillStyle = colour(rowColour(this.#names.row(name)));
      this.#pen.fillRect(x, y + BOX_HEIGHT - height, end - x, height);
    }
    this.#filled.fill(0);
    this.#mainPart.fill(0);
  };
}
