import { definitions, h, onKeys } from "#page/dom.js";
import { switchTheme } from "#page/palette.js";

/** @type {[keys: string, action: string][]} */
const KEYS = [
  ["Tab", "Go to the next table, chart or button"],
  ["/", "Search the commands"],
  ["← → ↑ ↓", "Choose a row, frame, label or slice"],
  ["n p", "Go to the next or previous spike among the frames"],
  ["Enter", "Zoom to what is chosen"],
  ["w s", "Zoom in and out; so do + and −, a drag, and Ctrl with the wheel"],
  ["a d", "Pan; so does Shift with a drag or the wheel"],
  ["0", "Show all"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
];

/**
 * The bar at the top, with a link to each section.
 * @param {string} program
 * @param {HTMLElement[]} sections
 */
export function topBar(program, sections) {
  const keys = KEYS.map(([names, action]) => {
    const caps = names.split(" ").map((name) => h("kbd", {}, name));
    return /** @type {[string, Node]} */ ([action, h("span", {}, ...caps)]);
  });
  const help = h(
    "dialog",
    { class: "card", "aria-label": "Keys", click: () => help.close() },
    h("div", { class: "head" }, h("h2", {}, "Keys"), h("button", {}, "Close")),
    definitions(keys, "keys"),
  );
  onKeys(document.body, { "?": () => help.showModal(), t: switchTheme });
  return h(
    "header",
    {},
    h("strong", { class: "brand" }, h("i"), "gputime"),
    h("code", { class: "program", title: program }, program),
    h("nav", {}, ...sections.map((part) => h("a", { href: `#${part.id}` }, part.ariaLabel))),
    h("button", { click: () => help.showModal() }, "Keys"),
    h("button", { class: "theme", "aria-label": "Light or dark", click: switchTheme }, h("i")),
    help,
  );
}
