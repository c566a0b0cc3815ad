// Lays the page out for paper before the browser prints it, because no script runs once it does.

/** @type {(() => void)[]} */
const paperListeners = [];

export const isOnPaper = () => document.documentElement.classList.contains("paper");

/** @param {() => void} layOut Called before printing and after. It must do all its work at once. */
export function withPaper(layOut) {
  paperListeners.push(layOut);
}

export function followPrinting() {
  let scrolled = 0;
  /** @param {boolean} isPrinting */
  const switchTo = (isPrinting) => {
    if (isPrinting === isOnPaper()) return;
    if (isPrinting) scrolled = scrollY;
    document.documentElement.classList.toggle("paper", isPrinting);
    for (const details of document.querySelectorAll("details")) details.open = isPrinting;
    paperListeners.forEach((layOut) => layOut());
    if (!isPrinting) scrollTo(0, scrolled);
  };
  addEventListener("beforeprint", () => switchTo(true));
  addEventListener("afterprint", () => switchTo(false));
}
