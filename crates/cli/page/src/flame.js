/** @import { Flame, FlameNode, Links } from "#page/types.d.ts" */
import { objects } from "#page/data.js";
import { fill, h, link, onKeys, section } from "#page/dom.js";
import { counted, duration, number, percent } from "#page/format.js";
import { rowColour } from "#page/palette.js";
import { tooltip } from "#page/tooltip.js";

const LEVEL_HEIGHT = 26;
/** Boxes narrower than this part of the graph are shown as one, until zooming widens them. */
const LEAST_WIDTH = 0.002;

/** @typedef {FlameNode & { parent?: Branch, children: Branch[] }} Branch */

/** @param {FlameNode[]} nodes */
function grow(nodes) {
  /** @type {Branch[]} */
  const path = [];
  for (const node of nodes) {
    path[node.depth] = { ...node, parent: path[node.depth - 1], children: [] };
    path[node.depth - 1]?.children.push(path[node.depth]);
  }
  return path[0];
}

/** @type {(left: number, width: number, depth: number) => string} */
const place = (left, width, depth) =>
  `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * LEVEL_HEIGHT}px`;

/** A flame graph of any tree of times, with its root at the top. */
export class FlameSection {
  #root;
  #links;
  /** @type {Map<Branch, HTMLElement>} */
  #boxes = new Map();
  #focused;
  #graph = h("div", { class: "flame" });
  #caption = h("p", { class: "caption", "aria-live": "polite" });

  /**
   * @param {Flame} flame
   * @param {Links} links
   */
  constructor({ id, title, about, nodes, leftOut }, links) {
    this.#focused = this.#root = grow(objects(nodes));
    this.#links = links;
    const thinned = `Thinned: the smallest ${counted(leftOut, "part")} show only in their parents.`;
    const striped = nodes.estimated[0] ? " Striped boxes are estimates from a sample." : "";
    const reset = () => this.#zoom(this.#root);
    this.element = section(
      id,
      title,
      [
        h("small", {}, `${about} Click a box to zoom.${striped}`),
        h("button", { "aria-label": "Show all", click: reset }, "All"),
      ],
      this.#graph,
      this.#caption,
      leftOut > 0 && h("small", { class: "warn" }, thinned),
    );
    /** @type {(by: number) => () => void} */
    const sideways = (by) => () => {
      const level = [...this.#boxes.keys()].filter(({ depth }) => depth === this.#focused.depth);
      this.#focus(level[level.indexOf(this.#focused) + by]);
    };
    onKeys(this.#graph, {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: () => this.#focus(this.#focused.parent),
      ArrowDown: () => this.#focus(this.#focused.children.find((child) => this.#boxes.has(child))),
      Escape: reset,
      0: reset,
    });
    reset();
  }

  /** @param {Branch} branch */
  #figures({ ns, estimated }) {
    return `${estimated ? "about " : ""}${duration(ns)}, ${percent(ns / this.#root.ns)} of all`;
  }

  /** @param {Branch} top */
  #zoom(top) {
    const hadFocus = this.#graph.contains(document.activeElement);
    this.#boxes.clear();
    for (let above = top.parent; above; above = above.parent) {
      this.#addBox(above, 0, 1).classList.add("above");
    }
    let deepest = 0;
    /** @type {HTMLElement[]} */
    const crumbs = [];
    /** @type {(branch: Branch, left: number) => void} */
    const add = (branch, left) => {
      const { depth, children } = branch;
      this.#addBox(branch, left, branch.ns / top.ns);
      deepest = Math.max(deepest, depth + Math.sign(children.length));
      const wide = children.filter(({ ns }) => ns >= LEAST_WIDTH * top.ns);
      for (const child of wide) {
        add(child, left);
        left += child.ns / top.ns;
      }
      const narrow = children.slice(wide.length);
      if (!narrow.length) return;
      const width = narrow.reduce((sum, { ns }) => sum + ns, 0) / top.ns;
      const title = `${number(narrow.length)} smaller`;
      const look = { class: "crumbs", title, style: place(left, width, depth + 1) };
      crumbs.push(h("div", look, width > 0.04 && h("span", {}, title)));
    };
    add(top, 0);
    fill(this.#graph, ...this.#boxes.values(), ...crumbs);
    this.#graph.style.height = `${(deepest + 1) * LEVEL_HEIGHT}px`;
    this.#focus(top, hadFocus);
  }

  /** @type {(branch: Branch, left: number, width: number) => HTMLElement} */
  #addBox = (branch, left, width) => {
    const look = branch.row === null ? "fill parent" : "fill";
    const at = place(left, width, branch.depth);
    const box = h(
      "button",
      {
        class: branch.estimated ? `${look} estimated` : look,
        style: branch.row === null ? at : `${at}; --fill: var(${rowColour(branch.row)})`,
        tabindex: -1,
        "aria-label": `${branch.name}: ${this.#figures(branch)}`,
        click: () => this.#zoom(branch),
      },
      width > 0.02 && h("span", {}, branch.name),
      width > 0.12 && h("small", {}, percent(branch.ns / this.#root.ns)),
    );
    tooltip(box, () => [branch.name, this.#figures(branch)]);
    this.#boxes.set(branch, box);
    return box;
  };

  /** @param {Branch | undefined} branch */
  #focus(branch, takesKeys = true) {
    const box = branch && this.#boxes.get(branch);
    if (!branch || !box) return;
    this.#boxes.get(this.#focused)?.setAttribute("tabindex", "-1");
    this.#focused = branch;
    box.tabIndex = 0;
    if (takesKeys) box.focus();
    const { name, row } = branch;
    fill(
      this.#caption,
      h("strong", {}, name),
      h("span", { class: "muted" }, this.#figures(branch)),
      row !== null && link("Show its row", () => this.#links.showRow(row)),
    );
  }
}
