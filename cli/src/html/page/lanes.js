// The timeline's data: each thread's bins and events, and what they come to in each pixel of a row.

import { PARTS } from "./colours.js";
import { partitionPoint, spanAt } from "./data.js";

/**
 * A call with the computation before it, from `since` to `start`, or a region.
 * @typedef {{label: import("./data.js").Label, since: number, start: number, end: number, peer: number | null,
 *   bytesOut: number, bytesIn: number, repeat: number}} Item
 * @typedef {{start: number, end: number, items: Map<number, Item[]>}} Excerpt Every event, by lane.
 * @typedef {{number: number, rank: number, thread: number, bins: Int32Array, parts: number[][]}} Lane
 * @typedef {{start: number, end: number, width: number}} View A stretch of time, and its width in pixels.
 */

/** What a part that fills a bin is stored as. */
const FULL_BIN = 200;

export class Lanes {
  /** @param {import("./data.js").Data} data */
  constructor({ bins, excerpts }) {
    this.binSeconds = bins.binSeconds;
    /** @type {Lane[]} */
    this.all = bins.lanes.map(({ rank, thread, steps, parts }, number) => {
      let bin = 0;
      return { number, rank, thread, parts, bins: Int32Array.from(steps, (step) => (bin += step)) };
    });
    /** @type {Excerpt[]} */
    this.excerpts = [];
    for (const packed of excerpts.excerpts) this.#addExcerpt(packed, excerpts.labels);
  }

  /**
   * Joins it to the last one if the two touch.
   * @param {import("./data.js").PackedExcerpt} packed
   * @param {import("./data.js").Label[]} labels
   */
  #addExcerpt(packed, labels) {
    const joins = this.excerpts.at(-1)?.end === packed.start;
    if (!joins) this.excerpts.push({ start: packed.start, end: packed.end, items: new Map() });
    const excerpt = this.excerpts[this.excerpts.length - 1];
    excerpt.end = packed.end;
    let nanos = 0;
    packed.lane.forEach((lane, at) => {
      const since = (nanos += packed.skip[at]) / 1e9;
      const start = (nanos += packed.computation[at]) / 1e9;
      const end = (nanos += packed.duration[at]) / 1e9;
      if (joins && since < packed.start) return;
      if (!excerpt.items.has(lane)) excerpt.items.set(lane, []);
      excerpt.items.get(lane)?.push({
        label: labels[packed.label[at]],
        since,
        start,
        end,
        peer: packed.peer[at],
        bytesOut: packed.bytesOut[at],
        bytesIn: packed.bytesIn[at],
        repeat: packed.repeat[at],
      });
    });
  }

  /**
   * The positions of the first bin in view and of the first beyond it.
   * @param {Lane} lane
   * @param {View} view
   */
  binsIn(lane, { start, end }) {
    const first = partitionPoint(lane.bins, (bin) => (bin + 1) * this.binSeconds <= start);
    return [first, partitionPoint(lane.bins, (bin) => bin * this.binSeconds < end)];
  }

  /**
   * @param {Lane} lane
   * @param {{start: number, end: number}} span
   * @returns {Item[]} Those that the page holds.
   */
  itemsIn(lane, { start, end }) {
    const excerpts = this.excerpts.filter((excerpt) => excerpt.end > start && excerpt.start < end);
    return excerpts.flatMap(
      ({ items }) => items.get(lane.number)?.filter((it) => it.end >= start && it.since < end) ?? [],
    );
  }

  /**
   * For each pixel, 1 if the page holds every event in it.
   * @param {View} view
   */
  exactPixels({ start, end, width }) {
    const step = (end - start) / width;
    return Uint8Array.from({ length: width }, (_, x) => {
      const excerpt = this.excerpts[spanAt(this.excerpts, start + (x + 0.001) * step)];
      return Number(excerpt !== undefined && excerpt.end >= start + (x + 0.999) * step);
    });
  }

  /**
   * For each pixel and then each part, the lanes' kept time, where one lane's whole pixel is 1.
   * @param {Lane[]} lanes
   * @param {View} view
   * @param {Uint8Array} exact From `exactPixels`.
   */
  partsByPixel(lanes, view, exact) {
    const amounts = new Float32Array(view.width * PARTS.length);
    const pixelsPerSecond = view.width / (view.end - view.start);
    /** @type {(from: number, to: number, part: number, weight: number, fromEvents: number) => void} */
    const spread = (from, to, part, weight, fromEvents) => {
      const left = Math.max(0, (from - view.start) * pixelsPerSecond);
      const right = Math.min(view.width, (to - view.start) * pixelsPerSecond);
      for (let x = Math.floor(left); x < right && left < right; x++) {
        if (exact[x] === fromEvents)
          amounts[x * PARTS.length + part] += weight * (Math.min(right, x + 1) - Math.max(left, x));
      }
    };
    for (const lane of lanes) {
      const [first, beyond] = exact.includes(0) ? this.binsIn(lane, view) : [0, 0];
      lane.parts.forEach((shares, part) => {
        for (let at = first; at < beyond; at++) {
          const start = lane.bins[at] * this.binSeconds;
          if (shares[at] > 0) spread(start, start + this.binSeconds, part, shares[at] / FULL_BIN, 0);
        }
      });
      for (const excerpt of exact.includes(1) ? this.excerpts : []) {
        for (const { label, since, start, end } of excerpt.items.get(lane.number) ?? []) {
          if (label.kind === "Region" || label.kind === "Nested") continue;
          spread(Math.max(since, excerpt.start), Math.min(start, excerpt.end), 0, 1, 1);
          spread(Math.max(start, excerpt.start), Math.min(end, excerpt.end), label.part, 1, 1);
        }
      }
    }
    return amounts;
  }
}
