/** @import { Surface } from "#page/surface.js" */
import { clamp } from "#page/data.js";
import { h, onKeys } from "#page/dom.js";

const ZOOM_STEP = 2;
/** A press that moves less than this many pixels is a click. */
const CLICK_SLACK = 4;

/** The part of a long axis that a chart shows, with the ways to zoom and pan it. */
export class Viewport {
  from = 0;
  to = 1;
  /** The whole axis. */
  limits = [0, 1];
  /** @type {(() => void)[]} */
  listeners = [];
  #surface;
  #leastSpan;
  #thumb = h("div", { class: "thumb" });
  #band = h("div", { class: "band", hidden: "" });

  /**
   * @param {Surface} surface
   * @param {number} leastSpan
   * @param {(event: PointerEvent) => void} onClick
   */
  constructor(surface, leastSpan, onClick) {
    this.#surface = surface;
    this.#leastSpan = leastSpan;
    /** The canvas, under the band that a drag draws. */
    this.plot = h("div", { class: "plot" }, surface.canvas, this.#band);
    /** Shows where the view lies in the whole, and moves it. */
    this.scrubber = h("div", { class: "scrubber" }, this.#thumb);
    /** @type {(text: string, title: string, click: () => void) => HTMLElement} */
    const button = (text, title, click) => h("button", { title, "aria-label": title, click }, text);
    this.buttons = h(
      "div",
      { class: "group" },
      button("−", "Zoom out", () => this.zoom(ZOOM_STEP)),
      button("+", "Zoom in", () => this.zoom(1 / ZOOM_STEP)),
      button("All", "Show all", () => this.reset()),
    );
    this.#followKeysAndWheel();
    this.#followDrags(onClick);
  }

  get span() {
    return this.to - this.from;
  }

  /** @param {number} value */
  x = (value) => ((value - this.from) / this.span) * this.#surface.width;

  /** @param {number} x */
  valueAt = (x) => this.from + (x / this.#surface.width) * this.span;

  /** @param {number} value */
  partOfAll = (value) => (value - this.limits[0]) / (this.limits[1] - this.limits[0]);

  reset(limits = this.limits) {
    this.limits = [limits[0], Math.max(limits[1], limits[0] + this.#leastSpan)];
    this.show(this.limits[0], this.limits[1]);
  }

  /** @type {(from: number, to: number) => void} */
  show = (from, to) => {
    const [first, last] = this.limits;
    const span = clamp(to - from, this.#leastSpan, last - first);
    this.from = clamp((from + to - span) / 2, first, last - span);
    this.to = this.from + span;
    this.#thumb.style.setProperty("--from", String(this.partOfAll(this.from)));
    this.#thumb.style.setProperty("--to", String(this.partOfAll(this.to)));
    this.scrubber.classList.toggle("whole", span >= last - first);
    this.#surface.update();
    for (const listener of this.listeners) listener();
  };

  /** @param {number} by */
  pan(by) {
    this.show(this.from + by, this.to + by);
  }

  /** @type {(from: number, to: number) => void} */
  reveal = (from, to) => {
    if (to < this.from || from > this.to) this.pan((from + to - this.from - this.to) / 2);
  };

  /** What zooming keeps in place, while it is in view. */
  anchor = NaN;

  /** @param {number} factor */
  zoom(factor, about = this.anchor) {
    const at = about >= this.from && about <= this.to ? about : (this.from + this.to) / 2;
    const kept = Math.max(factor, this.#leastSpan / this.span);
    this.show(at - (at - this.from) * kept, at + (this.to - at) * kept);
  }

  #followKeysAndWheel() {
    const { canvas } = this.#surface;
    const [zoomIn, zoomOut] = [() => this.zoom(1 / ZOOM_STEP), () => this.zoom(ZOOM_STEP)];
    onKeys(canvas, {
      "+": zoomIn,
      "=": zoomIn,
      w: zoomIn,
      "-": zoomOut,
      s: zoomOut,
      a: () => this.pan(-this.span / 5),
      d: () => this.pan(this.span / 5),
      0: () => this.reset(),
    });
    canvas.addEventListener("wheel", (event) => {
      const { deltaX, deltaY } = event;
      if (event.ctrlKey || event.metaKey) {
        this.zoom(Math.exp(clamp(deltaY, -50, 50) / 100), this.valueAt(event.offsetX));
      } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
        this.pan(this.valueAt(deltaX || deltaY) - this.from);
      } else return;
      event.preventDefault();
    });
  }

  /** @param {(event: PointerEvent) => void} onClick */
  #followDrags(onClick) {
    const [{ canvas }, band] = [this.#surface, this.#band];
    let [pressed, held] = [0, 0];
    canvas.addEventListener("pointerdown", (event) => {
      [pressed, held] = [event.offsetX, this.valueAt(event.offsetX)];
    });
    onDrag(canvas, ({ offsetX, shiftKey }) => {
      const x = clamp(offsetX, 0, this.#surface.width);
      band.hidden = shiftKey || Math.abs(x - pressed) < CLICK_SLACK;
      band.style.cssText = `left: ${Math.min(x, pressed)}px; width: ${Math.abs(x - pressed)}px`;
      if (shiftKey) this.pan(held - this.valueAt(x));
    });
    canvas.addEventListener("pointercancel", () => (band.hidden = true));
    canvas.addEventListener("pointerup", (event) => {
      const released = this.valueAt(clamp(event.offsetX, 0, this.#surface.width));
      if (!band.hidden) this.show(Math.min(held, released), Math.max(held, released));
      else if (event.button === 0 && !event.shiftKey) onClick(event);
      band.hidden = true;
    });
    onDrag(this.scrubber, ({ clientX }) => {
      const [{ left, width }, [first, last]] = [this.scrubber.getBoundingClientRect(), this.limits];
      this.pan(first + ((clientX - left) / width) * (last - first) - (this.from + this.to) / 2);
    });
  }
}

/** @type {(element: HTMLElement, move: (event: PointerEvent) => void) => void} */
function onDrag(element, move) {
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    move(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) move(event);
  });
}
