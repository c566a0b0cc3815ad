// Keeps the view in the address, as in `#timeline&time=2..3&ranks=0-3`, and each step in the browser's history.
// Anyone can write an address, so whoever applies a value checks it first.

/** Browsers allow only so many changes of the history a second, and a drag would make more. */
const SETTLING_MS = 200;

/** @type {Map<string, (value: string) => void>} */
const appliers = new Map();
let place = placeInAddress();
let isApplying = false;
/** Whether the next change is a step for Back, or goes on with the last one as typing and dragging do. */
let startsStep = true;
/** @type {number | undefined} */
let pendingWrite;
/** @type {Element | null} The section of the control that was used last. */
let sectionInUse = null;

function placeInAddress() {
  const [section, ...rest] = location.hash.slice(1).split("&");
  const hasSection = !section.includes("=");
  const values = new Map(new URLSearchParams((hasSection ? rest : [section, ...rest]).join("&")));
  return { section: hasSection ? section : "", values };
}

/** @param {"pushState" | "replaceState"} how */
function writeAddress(how) {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  const values = String(new URLSearchParams([...place.values])).replaceAll("%2C", ",");
  const address = new URL(location.href);
  address.hash = [place.section, values].filter(Boolean).join("&");
  try {
    // A new step may be about to scroll, so its position is noted once it has settled.
    history[how](how === "replaceState" ? { scrollY } : null, "", address);
  } catch {
    // A viewer that shows the page in a sandbox forbids this. The page works without it.
  }
}

function writeSoon() {
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => writeAddress("replaceState"), SETTLING_MS);
}

function noteChange() {
  // One press may change several values.
  if (startsStep) queueMicrotask(() => (writeAddress("pushState"), writeSoon()));
  else writeSoon();
  startsStep = false;
}

/** @param {() => void} change */
function withoutNoting(change) {
  const before = isApplying;
  isApplying = true;
  change();
  isApplying = before;
}

/**
 * Ties a part of the view to a key of the address. The empty value stands for how the page opens.
 * @param {string} key
 * @param {(value: string) => void} apply Called now, and whenever Back or Forward changes the value.
 * @returns {(value: string) => void} What to call when the user has changed it.
 */
export function remembered(key, apply) {
  appliers.set(key, apply);
  withoutNoting(() => apply(place.values.get(key) ?? ""));
  return (value) => {
    if (isApplying || value === (place.values.get(key) ?? "")) return;
    if (value) place.values.set(key, value);
    else place.values.delete(key);
    place.section = sectionInUse?.id ?? place.section;
    noteChange();
  };
}

export const shownSections = () => [...document.querySelectorAll("section")].filter((section) => !section.hidden);

const currentSection = () => shownSections().find(({ id }) => id === place.section);

/**
 * Scrolls to a section once the charts have their new heights, and moves the focus there.
 * @param {string} id
 */
export function goToSection(id) {
  noteChange();
  place.section = id;
  const section = currentSection();
  requestAnimationFrame(() => {
    // An earlier scroll may have been reported in between.
    place.section = id;
    section?.scrollIntoView();
    section?.focus({ preventScroll: true });
  });
}

function scrollToPlace() {
  const [section, scrolled] = [currentSection(), history.state?.scrollY];
  requestAnimationFrame(() => {
    place.section = section?.id ?? "";
    if (Number.isFinite(scrolled)) scrollTo(0, scrolled);
    else if (section) section.scrollIntoView();
    else scrollTo(0, 0);
  });
}

/** The section in the address stays while much of it is in view. */
function followScrolling() {
  /** @type {(section: Element | undefined) => boolean} */
  const isInView = (section) => {
    const { top = 0, bottom = 0, height = 1 } = section?.getBoundingClientRect() ?? {};
    return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height * 0.9, innerHeight / 3);
  };
  if (!isInView(currentSection())) place.section = (scrollY > 0 && shownSections().find(isInView)?.id) || "";
  writeSoon();
}

function applyAddress() {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  const before = place.values;
  place = placeInAddress();
  startsStep = true;
  for (const [key, apply] of appliers) {
    if (before.get(key) !== place.values.get(key)) withoutNoting(() => apply(place.values.get(key) ?? ""));
  }
  scrollToPlace();
}

/** Call this once every part of the view is there. */
export function followAddress() {
  let lastInput = "";
  /** @param {Event} event */
  const noteInput = (event) => {
    const { type, target } = event;
    const isTyping = type === "keydown" && target instanceof HTMLInputElement;
    const goesOn =
      isTyping || (event instanceof KeyboardEvent && event.repeat) || (type === "wheel" && lastInput === type);
    lastInput = type;
    sectionInUse = target instanceof Element ? target.closest("section") : null;
    if (goesOn) return;
    // The step that ends here must be written before the next one changes the view.
    if (pendingWrite !== undefined) writeAddress("replaceState");
    startsStep = true;
  };
  for (const type of ["pointerdown", "click", "keydown", "wheel", "change"]) {
    addEventListener(type, noteInput, { capture: true, passive: true });
  }
  addEventListener("scroll", followScrolling);
  addEventListener("popstate", applyAddress);
  history.scrollRestoration = "manual";
  scrollToPlace();
}
