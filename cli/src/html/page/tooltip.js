// The one tooltip, which the pointer and the keys share.

import { byId, element } from "./dom.js";

/** @typedef {(string | false | null)[]} Lines The first is the heading. */

let isOfKeys = false;

/**
 * @param {Lines | null} lines Without any, the tooltip goes.
 * @param {{clientX: number, clientY: number}} place
 * @param {boolean} byKeys Whether the keys asked for it. A screen reader then says it.
 */
export function showTooltip(lines, { clientX, clientY }, byKeys = false) {
  const GAP = 14;
  if (!lines) return hideTooltip();
  isOfKeys = byKeys;
  const [tooltip, texts] = [byId("tooltip"), lines.flatMap((line) => (line ? [line] : []))];
  tooltip.hidden = false;
  tooltip.replaceChildren(...texts.map((text) => element("div", {}, text)));
  /** @type {(at: number, size: number, room: number) => number} */
  const beside = (at, size, room) => (at + GAP + size < room ? at + GAP : Math.max(0, at - GAP - size));
  tooltip.style.left = `${scrollX + beside(clientX, tooltip.offsetWidth, document.documentElement.clientWidth)}px`;
  tooltip.style.top = `${scrollY + beside(clientY, tooltip.offsetHeight, document.documentElement.clientHeight)}px`;
  if (byKeys) byId("spoken").textContent = texts.join(". ");
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** A resting pointer leaves a chart too, when the keys scroll the page under it. */
export function hidePointerTooltip() {
  if (!isOfKeys) hideTooltip();
}

/**
 * Shows a tooltip under an element while it has the focus.
 * @param {HTMLElement} target
 * @param {() => Lines | null} lines
 */
export function tellOnFocus(target, lines) {
  // The browser scrolls to the element after it has given it the focus.
  target.onfocus = () =>
    requestAnimationFrame(() => {
      const { left, bottom } = target.getBoundingClientRect();
      if (document.activeElement === target) showTooltip(lines(), { clientX: left, clientY: bottom - 10 }, true);
    });
  target.onblur = hideTooltip;
}

export function closeTooltipOnEscape() {
  addEventListener("keydown", ({ key }) => key === "Escape" && hideTooltip());
}
