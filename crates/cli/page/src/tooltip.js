/** @import { Child } from "#page/dom.js" */
import { clamp } from "#page/data.js";
import { fill, h } from "#page/dom.js";

const OFFSET = 14;
const tip = document.body.appendChild(h("div", { class: "tooltip", role: "tooltip", hidden: "" }));

function hide() {
  tip.hidden = true;
}
addEventListener("scroll", hide, true);
addEventListener("keydown", hide);

/**
 * @param {HTMLElement} element
 * @param {(event: PointerEvent) => [title: string, ...lines: Child[]] | undefined} describe
 */
export function tooltip(element, describe) {
  element.addEventListener("pointerleave", hide);
  element.addEventListener("pointerdown", hide);
  element.addEventListener("pointermove", (event) => {
    const content = event.buttons ? undefined : describe(event);
    tip.hidden = !content;
    if (!content) return;
    const [title, ...lines] = content;
    fill(tip, h("strong", {}, title), ...lines.map((line) => line && h("div", {}, line)));
    const { clientWidth, clientHeight } = document.documentElement;
    const left = clamp(event.clientX + OFFSET, 0, clientWidth - tip.offsetWidth - 4);
    const fits = event.clientY + OFFSET + tip.offsetHeight < clientHeight;
    const top = event.clientY + (fits ? OFFSET : -OFFSET - tip.offsetHeight);
    tip.style.translate = `${left}px ${top}px`;
  });
}
