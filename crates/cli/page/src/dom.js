/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */

/**
 * Makes an element. Strings become text nodes, so nothing from a trace is ever parsed as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    // The page's policy forbids the attribute, and allows the property.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * A part of the page, which the bar at the top lists.
 * @param {string} id
 * @param {string} title
 * @param {Child[]} tools They go beside the title.
 * @param {...Child} body
 */
export function section(id, title, tools, ...body) {
  const head = h("div", { class: "head" }, h("h2", {}, title), ...tools);
  return h("section", { id, class: "card", "aria-label": title }, head, ...body);
}

/**
 * A name that loses its middle where it lacks room, as kernels' names tend to differ at their ends.
 * @param {string} name
 * @param {string} whole For the tooltip.
 */
export function elided(name, whole) {
  const letters = [...name];
  const at = name.includes("<") ? letters.indexOf("<") : Math.max(letters.length - 10, 0);
  const parts = [letters.slice(0, at), letters.slice(at)].map((part) => part.join(""));
  return h(
    "span",
    { class: "elided", title: whole },
    ...parts.map((part) => part && h("b", {}, part)),
  );
}

/** @type {(text: string, click: () => void) => HTMLElement} */
export const link = (text, click) => h("button", { class: "link", click }, text);

/** @type {(pairs: [string, Child][], look: string) => HTMLElement} */
export const definitions = (pairs, look) =>
  h(
    "dl",
    { class: look },
    ...pairs.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );

/**
 * @param {string[]} titles
 * @param {boolean[]} isText For each column. The others are figures.
 * @param {Child[][]} lines
 */
export function table(titles, isText, lines) {
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const line = (tag, cells) =>
    h("tr", {}, ...cells.map((cell, at) => h(tag, isText[at] ? {} : { class: "figure" }, cell)));
  const body = h("tbody", {}, ...lines.map((cells) => line("td", cells)));
  return h("div", { class: "sideways" }, h("table", {}, h("thead", {}, line("th", titles)), body));
}

/**
 * Runs the action that is listed under a pressed key, unless the browser's shortcuts need the key.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    if (event.target !== element && event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    actions[event.key]();
  });
}
