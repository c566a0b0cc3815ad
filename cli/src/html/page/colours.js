// The style sheet's colours for use on a canvas, and the switch between light and dark.

import { element, keyed } from "./dom.js";
import { isOnPaper, withPaper } from "./paper.js";
import { percent } from "./words.js";

/** @typedef {number[]} Rgb */

/**
 * The parts of a rank's time, in the order of the data. Writing on a light one is black in both themes.
 * @type {{name: string, colour: string, isIo?: boolean, isLight?: boolean}[]}
 */
export const PARTS = [
  { name: "Computation", colour: "computation" },
  { name: "Point-to-point", colour: "point-to-point", isLight: true },
  { name: "Collectives", colour: "collective" },
  { name: "One-sided", colour: "one-sided" },
  { name: "Other MPI", colour: "other-mpi" },
  { name: "MPI-IO", colour: "mpi-io", isIo: true, isLight: true },
  { name: "POSIX I/O", colour: "io", isIo: true },
];

/** @type {Record<string, string>} */
const TRAIT_COLOURS = {
  ComputesMore: "more",
  ComputesLess: "less",
  MoreIo: "io",
  OtherWaits: "other-waits",
  MoreTraffic: "more-traffic",
  LessTraffic: "less-traffic",
};
/** @type {(trait: string | null) => number} */
export const traitOrder = (trait) => Object.keys(TRAIT_COLOURS).indexOf(trait ?? "");
const STRENGTHS = [0.34, 0.64, 1];

/** @type {(() => void)[]} */
const themeListeners = [];

/** @type {(name: string) => string} */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @type {(name: string) => Rgb} */
export const rgb = (name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));

/** @type {(from: Rgb, to: Rgb, share: number) => Rgb} */
export const blend = (from, to, share) => from.map((channel, at) => Math.round(channel + (to[at] - channel) * share));

/** @type {(channels: Rgb) => string} */
export const css = (channels) => `rgb(${channels.join(" ")})`;

/** @param {import("./data.js").Contrast} contrast */
export function contrastRgb({ name, trait, strength }) {
  if (!trait) return rgb(name === "Typical" ? "typical" : "no-record");
  return blend(rgb("typical"), rgb(TRAIT_COLOURS[trait]), STRENGTHS[strength]);
}

/** @param {import("./data.js").Contrast} contrast */
export function contrastKey(contrast) {
  return keyed(css(contrastRgb(contrast)), contrast.name);
}

/** @param {(part: number) => boolean} isUsed */
export function partKeys(isUsed) {
  return PARTS.filter((_, part) => isUsed(part)).map((part) => keyed(`var(--${part.colour})`, part.name));
}

/** @param {ArrayLike<number>} shares By part. */
export function shareLines(shares) {
  return PARTS.flatMap(({ name }, part) => (shares[part] > 0 ? [`${name} ${percent(shares[part])}`] : []));
}

/**
 * A bar that is cut into the parts of time.
 * @param {number[]} shares
 */
export function splitBar(shares) {
  const pieces = PARTS.map(({ colour }, part) => {
    const piece = element("span");
    Object.assign(piece.style, { width: `${shares[part] * 100}%`, background: `var(--${colour})` });
    return piece;
  });
  const text = shareLines(shares).join(", ");
  return element("span", { className: "split", title: text, role: "img", ariaLabel: text }, ...pieces);
}

/**
 * Paints now, and again whenever the colours change.
 * @param {() => void} paint
 */
export function withTheme(paint) {
  themeListeners.push(paint);
  paint();
}

/**
 * The page follows the system until the button is pressed. Paper is always light.
 * @param {HTMLElement} button
 */
export function followTheme(button) {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @type {boolean | null} */
  let chosen = null;
  const refresh = () => {
    dataset.theme = (chosen ?? system.matches) && !isOnPaper() ? "dark" : "light";
    themeListeners.forEach((paint) => paint());
  };
  refresh();
  withPaper(refresh);
  system.onchange = refresh;
  button.onclick = () => {
    chosen = dataset.theme !== "dark";
    refresh();
  };
}
