import { h } from "#page/dom.js";
import { themeListeners } from "#page/palette.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** A canvas that is sharp at any size and density, and is painted at most once a frame. */
export class Surface {
  width = 0;
  height = 0;
  #isDue = false;
  #paint;

  /**
   * @param {string} description For those who cannot see it.
   * @param {(pen: Pen) => void} paint
   */
  constructor(description, paint) {
    this.canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": description });
    this.#paint = paint;
    new ResizeObserver(() => this.#repaint()).observe(this.canvas);
    themeListeners.push(() => this.update());
  }

  update() {
    if (!this.#isDue) requestAnimationFrame(() => this.#repaint());
    this.#isDue = true;
  }

  #repaint() {
    const { canvas } = this;
    this.#isDue = false;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    const pen = /** @type {Pen} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    this.#paint(pen);
  }
}

/**
 * A fill that repeats a small square.
 * @param {Pen} pen
 * @param {number} side
 * @param {(tile: Pen) => void} paint
 */
export function pattern(pen, side, paint) {
  const scale = Math.ceil(devicePixelRatio);
  const canvas = h("canvas", { width: side * scale, height: side * scale });
  const tile = /** @type {Pen} */ (canvas.getContext("2d"));
  tile.scale(scale, scale);
  paint(tile);
  const repeated = /** @type {CanvasPattern} */ (pen.createPattern(canvas, "repeat"));
  repeated.setTransform(new DOMMatrix().scale(1 / scale));
  return repeated;
}

/**
 * Writes as much of a text as fits.
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function fitText(pen, text, x, y, room) {
  const { width } = pen.measureText(text);
  const length = Math.floor((text.length * (room - 12)) / width);
  if (width <= room) pen.fillText(text, x, y);
  else if (length >= 2) pen.fillText(`${text.slice(0, length)}…`, x, y, room);
}
