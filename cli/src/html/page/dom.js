// Makes and finds elements. Text only ever becomes text nodes, so nothing from a run is read as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element ${id}`);
  return found;
}

/** @type {(id: string) => HTMLInputElement} */
export const controlById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(id: string, ...children: (Node | string)[]) => void} */
export const fill = (id, ...children) => byId(id).replaceChildren(...children);

/**
 * @param {string} colour
 * @param {string} name
 */
export function keyed(colour, name) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = colour;
  return element("span", {}, swatch, name);
}

/**
 * @param {(string | false | null)[] | null} lines The first is the heading. Without any, the tooltip goes.
 * @param {{clientX: number, clientY: number}} pointer
 */
export function showTooltip(lines, { clientX, clientY }) {
  const GAP = 14;
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.flatMap((line) => (line ? [element("div", {}, line)] : [])));
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) => `${at + GAP + size < room ? at + GAP : Math.max(0, at - GAP - size)}px`;
  tooltip.style.left = beside(clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = beside(clientY, tooltip.offsetHeight, document.documentElement.clientHeight);
}
