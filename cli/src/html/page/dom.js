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
 * A button that is `disabled` would lose the focus, so one that has nothing to do only says so.
 * @type {(id: string, isEnabled: boolean) => void}
 */
export const setEnabled = (id, isEnabled) => byId(id).setAttribute("aria-disabled", String(!isEnabled));
