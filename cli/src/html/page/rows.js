// Chooses which threads get a row of the timeline. Those that are only briefly in view share one.

import { count } from "./words.js";

/** @typedef {import("./lanes.js").Lane} Lane */
/** @typedef {{lanes: Lane[], label: string, name: string}} Row */

/** Threads with at least this share of the view have a row each, up to `MOST_ROWS`. */
const STEADY = 0.1;
const MOST_ROWS = 256;
/** Up to this many rows, the other threads get their own as well. */
const ROOMY_ROWS = 16;

/**
 * A test for the ranks of a list such as `0-3, 8`. `null` if it is no such list.
 * @param {string} text
 * @returns {((rank: number) => boolean) | null}
 */
export function parseRanks(text) {
  const words = text.replace(/\s*[-–]\s*/g, "-").split(/[\s,;]+/);
  const ranges = words.filter(Boolean).map((word) => word.match(/^(\d+)(?:-(\d+))?$/));
  if (!ranges.every((range) => range !== null)) return null;
  /** @type {(rank: number, ends: number[]) => boolean} */
  const isWithin = (rank, ends) => Math.min(...ends) <= rank && rank <= Math.max(...ends);
  return (rank) => ranges.length === 0 || ranges.some(([, first, last = first]) => isWithin(rank, [+first, +last]));
}

/**
 * @param {import("./lanes.js").Lanes} lanes
 * @param {import("./lanes.js").View} view
 * @param {(rank: number) => boolean} isWanted
 * @param {import("./data.js").LoneRank[]} lone The most unusual first. They come before other brief threads.
 * @returns {Row[]}
 */
export function chooseRows(lanes, view, isWanted, lone) {
  /** @type {Map<number, number>} */
  const oddity = new Map();
  for (const [rank, contrast, start, end] of lone) {
    if (end > view.start && start < view.end && !oddity.has(rank)) oddity.set(rank, contrast);
  }
  const inView = lanes.all.flatMap((lane) => {
    const [first, beyond] = lanes.binsIn(lane, view);
    const share = ((beyond - first) * lanes.binSeconds) / (view.end - view.start);
    const claim = share >= STEADY ? 100 + Math.min(share, 1) : (oddity.get(lane.rank) ?? 0) + share;
    return share > 0 && isWanted(lane.rank) ? [{ lane, share, claim }] : [];
  });
  const steady = inView.filter(({ share }) => share >= STEADY).length;
  const room = Math.min(MOST_ROWS, Math.max(ROOMY_ROWS, steady + 4));
  const byClaim = inView.sort((a, b) => b.claim - a.claim).map(({ lane }) => lane);
  const others = byClaim.length > room + 1 ? byClaim.splice(room) : [];

  const threaded = new Set(lanes.all.filter((lane) => lane.thread > 0).map((lane) => lane.rank));
  const rows = byClaim
    .sort((a, b) => a.number - b.number)
    .map((lane) => ({
      lanes: [lane],
      label: threaded.has(lane.rank) ? `${lane.rank}.${lane.thread}` : String(lane.rank),
      name: threaded.has(lane.rank) ? `rank ${lane.rank}, thread ${lane.thread}` : `rank ${lane.rank}`,
    }));
  const shared = { lanes: others, label: `+${count(others.length)}`, name: `${count(others.length)} more together` };
  return others.length > 0 ? [...rows, shared] : rows;
}
