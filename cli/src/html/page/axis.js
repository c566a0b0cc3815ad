// The part of a range of times or ranks that is in view. Charts that share an axis zoom together.

import { remembered } from "./address.js";
import { clamp } from "./data.js";
import { moment } from "./words.js";

export class Axis {
  /**
   * @param {"time" | "rank"} kind Rank `r` covers the values from `r` to `r + 1`.
   * @param {number} limit
   * @param {string} key Under which the address holds the part in view, as in `2..3.5`.
   */
  constructor(kind, limit, key) {
    this.kind = kind;
    this.finest = kind === "rank" ? 1 : Math.max(2e-7, limit * 1e-12);
    this.limit = Math.max(limit, this.finest);
    this.start = 0;
    this.end = this.limit;
    /** @type {(() => void)[]} */
    this.listeners = [];
    const note = remembered(key, (text) => {
      const ends = text.split("..").map(parseFloat);
      if (ends.length === 2 && ends.every(Number.isFinite) && ends[0] < ends[1]) this.show(ends[0], ends[1]);
      else this.reset();
    });
    this.listeners.push(() => {
      // Enough for a hundredth of a pixel.
      const decimals = clamp(Math.ceil(5 - Math.log10(this.length)), 0, 15);
      note(this.isWhole ? "" : [this.start, this.end].map((end) => Number(end.toFixed(decimals))).join(".."));
    });
  }

  get length() {
    return this.end - this.start;
  }

  get isWhole() {
    return this.length >= this.limit * (1 - 1e-12);
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  show(start, end) {
    const length = clamp(end - start, this.finest, this.limit);
    this.start = clamp(start, 0, this.limit - length);
    this.end = this.start + length;
    this.listeners.forEach((listener) => listener());
  }

  /**
   * @param {number} factor Below 1 to zoom in.
   * @param {number} fixed The value that stays in place.
   */
  zoom(factor, fixed = this.start + this.length / 2) {
    const scale = Math.max(factor, this.finest / this.length);
    this.show(fixed - (fixed - this.start) * scale, fixed + (this.end - fixed) * scale);
  }

  /** @param {number} share Of what is in view. */
  pan(share) {
    this.show(this.start + share * this.length, this.end + share * this.length);
  }

  /**
   * Pans to a value that is out of view.
   * @param {number} value
   */
  reveal(value) {
    if (value < this.start || value > this.end) this.show(value - this.length / 2, value + this.length / 2);
  }

  reset() {
    this.show(0, this.limit);
  }

  /**
   * @param {number} most
   * @returns {{at: number, text: string}[]}
   */
  ticks(most) {
    if (this.kind === "time") {
      const step = roundStep(this.length / most);
      return multiples(step, this.start, this.end).map((at) => ({ at, text: moment(at, step) }));
    }
    const step = Math.max(1, roundStep(this.length / most));
    return multiples(step, this.start - 0.5, this.end - 0.5).map((rank) => ({ at: rank + 0.5, text: String(rank) }));
  }
}

/**
 * The next number that is 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @type {(step: number, low: number, high: number) => number[]} */
export const multiples = (step, low, high) => {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step + 0);
};
