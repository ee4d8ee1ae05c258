import { h } from "#page/dom.js";

const SERIES = 9;

/**
 * The theme's variable for a row's colour, which is the same in every part of the page.
 * @param {number | null} row
 */
export const rowColour = (row) => `--series-${row === null ? "rest" : row % SERIES}`;

/** @param {number | null} row */
export const swatch = (row) => h("i", { class: "swatch", style: `--fill: var(${rowColour(row)})` });

/** @type {Map<string, string>} */
const resolved = new Map();
/** @type {(() => void)[]} */
export const themeListeners = [];
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", themeChanged);

function themeChanged() {
  resolved.clear();
  for (const listener of themeListeners) listener();
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = isDark ? "light" : "dark";
  themeChanged();
}

/**
 * A variable's colour in the present theme. A canvas cannot read `light-dark()` itself.
 * @param {string} variable
 */
export function colour(variable) {
  let value = resolved.get(variable);
  if (!value) {
    const sample = document.body.appendChild(h("i", { style: `color: var(${variable})` }));
    value = getComputedStyle(sample).color;
    sample.remove();
    resolved.set(variable, value);
  }
  return value;
}
