// The bar at the top: the links to the sections, and the buttons that move through time.

import { goToSection, shownSections } from "./address.js";
import { byId, element, fill, setEnabled } from "./dom.js";
import { period } from "./words.js";

/**
 * @param {import("./axis.js").Axis} time
 * @param {import("./axis.js").Axis} ranks Those of the map.
 */
export function showNavigation(time, ranks) {
  fill("links", ...shownSections().map(linkTo));
  byId("earlier").onclick = () => time.pan(-0.5);
  byId("later").onclick = () => time.pan(0.5);
  byId("zoom-in").onclick = () => time.zoom(0.5);
  byId("zoom-out").onclick = () => time.zoom(2);
  byId("whole-run").onclick = () => [time, ranks].forEach((axis) => axis.reset());
  const refresh = () => {
    fill("time-shown", period(time));
    fill("time-printed", time.isWhole ? "" : `The charts over time show only ${period(time)}.`);
    for (const id of ["earlier", "later", "zoom-out"]) setEnabled(id, !time.isWhole);
    setEnabled("whole-run", !time.isWhole || !ranks.isWhole);
  };
  for (const axis of [time, ranks]) axis.listeners.push(refresh);
  refresh();
  keepClearOf(byId("bar"));
}

/** @param {HTMLElement} section */
function linkTo(section) {
  section.tabIndex = -1;
  const link = element("a", { href: `#${section.id}` }, section.dataset.link ?? section.id);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // Following the link would drop the rest of the view from the address.
    event.preventDefault();
    goToSection(section.id);
  };
  return link;
}

/**
 * The bar covers the top of the window, so nothing that is scrolled to or gets the focus may end up there.
 * @param {HTMLElement} bar
 */
function keepClearOf(bar) {
  const MARGIN = 8;
  const measure = () => (document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight + MARGIN}px`);
  new ResizeObserver(measure).observe(bar);
  measure();
  // A browser does not scroll to what is partly in view.
  addEventListener("keyup", ({ key, target }) => {
    if (key !== "Tab" || !(target instanceof Element) || !target.closest("main")) return;
    const covered = bar.offsetHeight + MARGIN - target.getBoundingClientRect().top;
    if (covered > 0) scrollBy(0, -covered);
  });
}
