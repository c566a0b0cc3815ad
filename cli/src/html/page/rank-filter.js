// The timeline's box for a list of ranks, which says what is wrong with one that it cannot use.

import { remembered } from "./address.js";
import { byId, controlById, fill, setEnabled } from "./dom.js";

/**
 * The first and last rank of each range of a list such as `0-3, 8`. `null` if it is no such list.
 * @param {string} text
 */
export function parseRanks(text) {
  const words = text.replace(/\s*[-–]\s*/g, "-").split(/[\s,;]+/);
  const ranges = words.filter(Boolean).map((word) => word.match(/^(\d+)(?:-(\d+))?$/));
  if (!ranges.every((range) => range !== null)) return null;
  return ranges.map(([, one, other = one]) => ({ first: Math.min(+one, +other), last: Math.max(+one, +other) }));
}

/** @type {(ranges: {first: number, last: number}[], rank: number) => boolean} */
export const holdsRank = (ranges, rank) => ranges.some(({ first, last }) => first <= rank && rank <= last);

export class RankFilter {
  /** @type {{first: number, last: number}[]} Empty for all ranks. */
  #ranges = [];
  #input = controlById("timeline-ranks");

  /**
   * @param {number} ranks How many the run has.
   * @param {() => void} onChange
   */
  constructor(ranks, onChange) {
    this.ranks = ranks;
    this.onChange = onChange;
    this.note = remembered("ranks", (text) => this.#apply(text));
    this.#input.oninput = () => this.set(this.#input.value);
    byId("all-ranks").onclick = () => this.set("");
  }

  /** @param {number} rank */
  wants(rank) {
    return this.#ranges.length === 0 || holdsRank(this.#ranges, rank);
  }

  /** For paper, where the box is not shown. */
  get words() {
    return this.#ranges.length > 0 && `Only ranks ${this.#input.value.trim()} are shown.`;
  }

  /**
   * @param {string} text
   * @param {string} reason Why these ranks were chosen for the user.
   */
  set(text, reason = "") {
    this.#apply(text, reason);
    this.note(text);
  }

  /** @type {(text: string, reason?: string) => void} */
  #apply(text, reason = "") {
    if (this.#input.value !== text) this.#input.value = text;
    const ranges = parseRanks(text);
    const beyond = ranges?.find(({ first }) => first >= this.ranks);
    const fault = !ranges
      ? `“${text}” is not a list of ranks such as 0-3,8, so all ranks are shown.`
      : beyond && `There is no rank ${beyond.first}: this run has ranks 0 to ${this.ranks - 1}.`;
    this.#input.setAttribute("aria-invalid", String(Boolean(fault)));
    setEnabled("all-ranks", text !== "");
    byId("timeline-ranks-note").classList.toggle("fault", Boolean(fault));
    fill("timeline-ranks-note", fault || reason);
    this.#ranges = ranges ?? [];
    this.onChange();
  }
}
