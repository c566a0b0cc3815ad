// Chooses which threads get a row of the timeline, and how tall it is. Those that are only briefly in view share one.

import { count } from "./words.js";

/** @typedef {import("./lanes.js").Lane} Lane */
/** @typedef {{lanes: Lane[], label: string, name: string}} Row */

/** Threads with at least this share of the view have a row each, up to `MOST_ROWS`. */
const STEADY = 0.1;
const MOST_ROWS = 256;
/** Up to this many rows, the other threads get their own as well. */
const ROOMY_ROWS = 16;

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
    const share = lanes.shareOf(lane, view);
    // In a hang, the few that are stuck elsewhere than the rest matter most.
    const rarity = 100 / (lane.unfinished?.unfinished?.alike ?? Infinity);
    const claim = share >= STEADY ? 100 + rarity + Math.min(share, 1) : (oddity.get(lane.rank) ?? 0) + share;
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

/**
 * A row's measures in pixels. Regions, the critical path and waiting have strips above and below the bar, because
 * on it they would hide some parts more than others.
 * @param {number} rows
 * @param {number} regionLevels
 * @param {{hasPath: boolean, hasWaits: boolean}} overlay
 */
export function rowLayout(rows, regionLevels, { hasPath, hasWaits }) {
  const MOST_LEVELS = 6;
  const room = Math.min(30, Math.max(3, Math.floor(400 / rows)));
  const isRoomy = room > 12;
  const [gap, band] = isRoomy ? [4, 4] : [1, 1];
  const levels = Math.min(regionLevels, isRoomy ? MOST_LEVELS : 1);
  const above = levels * band + (hasPath ? band : 0);
  const below = hasWaits ? band : 0;
  return { height: above + room + below, above, bar: room - gap, below, band, levels, tick: isRoomy ? 3 : 0 };
}
