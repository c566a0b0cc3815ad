// The timeline's data: each thread's bins and events, and what they come to in each pixel of a row.

import { PARTS } from "./colours.js";
import { partitionPoint, spanAt, sum } from "./data.js";

/**
 * A call with the computation before it, from `since` to `start`, or a region.
 * @typedef {{label: import("./data.js").Label, since: number, start: number, end: number, partners: string,
 *   bytesOut: number, bytesIn: number, repeat: number, unfinished?: import("./data.js").Unfinished}} Item
 * @typedef {{number: number, rank: number, thread: number, bins: Int32Array, parts: number[][],
 *   unfinished?: Item}} Lane
 * @typedef {{start: number, end: number, width: number}} View A stretch of time, and its width in pixels.
 */

/** What a part that fills a bin is stored as. */
const FULL_BIN = 200;
const FEW_EVENTS = 60_000;

/** A stretch of time with every event. It is unpacked when first looked into, so that the page opens sooner. */
class Excerpt {
  /** @type {Map<number, Item[]> | undefined} */
  #itemsByLane;

  /**
   * @param {import("./data.js").PackedExcerpt[]} pieces Each starts where the one before ends.
   * @param {import("./data.js").Excerpts} lists What the pieces' numbers stand for.
   */
  constructor(pieces, { labels, partners }) {
    this.pieces = pieces;
    this.labels = labels;
    this.partners = partners;
    this.start = pieces[0].start;
    this.end = pieces[pieces.length - 1].end;
  }

  /** @param {Lane} lane */
  itemsOf(lane) {
    this.#itemsByLane ??= this.#unpack();
    return this.#itemsByLane.get(lane.number) ?? [];
  }

  #unpack() {
    /** @type {Map<number, Item[]>} */
    const items = new Map();
    for (const piece of this.pieces) {
      let nanos = 0;
      piece.lane.forEach((lane, at) => {
        const since = (nanos += piece.skip[at]) / 1e9;
        const start = (nanos += piece.computation[at]) / 1e9;
        const end = (nanos += piece.duration[at]) / 1e9;
        // What reaches back into the piece before is in that one too.
        if (piece.start > this.start && since < piece.start) return;
        if (!items.has(lane)) items.set(lane, []);
        items.get(lane)?.push({
          label: this.labels[piece.label[at]],
          since,
          start,
          end,
          partners: this.partners[piece.partners[at]],
          bytesOut: piece.bytesOut[at],
          bytesIn: piece.bytesIn[at],
          repeat: piece.repeat[at],
        });
      });
    }
    return items;
  }
}

export class Lanes {
  /** @param {import("./data.js").Data} data */
  constructor({ bins, excerpts, unfinished, summary }) {
    this.end = summary.endSeconds;
    this.binSeconds = bins.binSeconds;
    /** @type {Lane[]} */
    this.all = bins.lanes.map(({ rank, thread, steps, parts }, number) => {
      const bins = new Int32Array(steps);
      for (let at = 1; at < bins.length; at++) bins[at] += bins[at - 1];
      return { number, rank, thread, parts, bins };
    });
    for (const row of unfinished.rows) {
      this.all[row.lane].unfinished = { ...row, bytesOut: 0, bytesIn: 0, repeat: 1, unfinished: row };
    }
    this.pieces = excerpts.excerpts;
    const firsts = [...this.pieces.keys()].filter((at) => this.pieces[at - 1]?.end !== this.pieces[at].start);
    this.excerpts = firsts.map((first, at) => new Excerpt(this.pieces.slice(first, firsts[at + 1]), excerpts));
  }

  /** @param {number} part */
  hasPart(part) {
    /** @type {(item?: Item) => boolean} */
    const isOfPart = (item) => item !== undefined && item.label.kind === "Call" && item.label.part === part;
    return this.all.some((lane) => lane.parts[part].some(Boolean) || isOfPart(lane.unfinished)) || part === 0;
  }

  /**
   * Roughly how much of a span a lane has something in.
   * @param {Lane} lane
   * @param {{start: number, end: number}} span
   */
  shareOf(lane, span) {
    const [first, beyond] = this.#binsIn(lane, span);
    const { since = 0, end = 0 } = lane.unfinished ?? {};
    const unfinished = Math.max(0, Math.min(end, span.end) - Math.max(since, span.start));
    return ((beyond - first) * this.binSeconds + unfinished) / (span.end - span.start);
  }

  /**
   * Whether events can show more of a view than bins do: if the bins are wide, or the events few.
   * @param {View} view
   */
  needsEvents({ start, end, width }) {
    const counts = this.pieces.map((piece) => {
      const overlap = Math.max(0, Math.min(end, piece.end) - Math.max(start, piece.start));
      return (piece.lane.length * overlap) / (piece.end - piece.start);
    });
    return this.binSeconds > (end - start) / width || sum(counts) < FEW_EVENTS;
  }

  /** @param {{start: number, end: number}} span */
  #excerptsIn({ start, end }) {
    return this.excerpts.filter((excerpt) => excerpt.end > start && excerpt.start < end);
  }

  /**
   * The positions of the first bin in view and of the first beyond it.
   * @param {Lane} lane
   * @param {{start: number, end: number}} span
   */
  #binsIn(lane, { start, end }) {
    const first = partitionPoint(lane.bins, (bin) => (bin + 1) * this.binSeconds <= start);
    return [first, partitionPoint(lane.bins, (bin) => bin * this.binSeconds < end)];
  }

  /**
   * @param {Lane} lane
   * @param {{start: number, end: number}} span
   * @returns {Item[]} Those that the page holds.
   */
  itemsIn(lane, span) {
    /** @type {(item: Item) => boolean} */
    const isInside = (item) => item.end >= span.start && item.since < span.end;
    const items = this.#excerptsIn(span).flatMap((excerpt) => excerpt.itemsOf(lane).filter(isInside));
    // A long call is in each excerpt that it reaches.
    const once = items.filter(
      (item, at) =>
        item.start !== items[at - 1]?.start || item.end !== items[at - 1].end || item.label !== items[at - 1].label,
    );
    return lane.unfinished && isInside(lane.unfinished) ? [...once, lane.unfinished] : once;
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
   * @param {Uint8Array} exact For each pixel, 1 to take it from the events and 0 from the bins.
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
      const [first, beyond] = exact.includes(0) ? this.#binsIn(lane, view) : [0, 0];
      lane.parts.forEach((shares, part) => {
        for (let at = first; at < beyond; at++) {
          const start = lane.bins[at] * this.binSeconds;
          // The run ends inside its last bin.
          const length = Math.min(this.binSeconds, this.end - start);
          if (shares[at] > 0)
            spread(start, start + length, part, (shares[at] / FULL_BIN) * (this.binSeconds / length), 0);
        }
      });
      if (lane.unfinished?.label.kind === "Call") {
        const { since, start, end } = lane.unfinished;
        for (const fromEvents of [0, 1]) {
          spread(since, start, 0, 1, fromEvents);
          spread(start, end, lane.unfinished.label.part, 1, fromEvents);
        }
      }
      for (const excerpt of exact.includes(1) ? this.#excerptsIn(view) : []) {
        for (const { label, since, start, end } of excerpt.itemsOf(lane)) {
          if (label.kind === "Region" || label.kind === "Nested") continue;
          spread(Math.max(since, excerpt.start), Math.min(start, excerpt.end), 0, 1, 1);
          spread(Math.max(start, excerpt.start), Math.min(end, excerpt.end), label.part, 1, 1);
        }
      }
    }
    return amounts;
  }
}

/**
 * The polls of a thread that never stops polling are events, but together they are one unfinished wait.
 * @param {Lane} lane
 */
export function pollingSince({ unfinished: item }) {
  return item?.unfinished?.state === "Polling" ? item.unfinished.began : Infinity;
}
