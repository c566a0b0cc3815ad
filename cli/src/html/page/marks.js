// What the timeline draws over a row's shares of time.

import { PARTS, colour } from "./colours.js";
import { clamp, sum } from "./data.js";
import { callWords } from "./items.js";
import { pollingSince } from "./lanes.js";

/** @typedef {import("./chart.js").Chart} Chart */
/** @typedef {import("./timeline.js").Timeline} Timeline */

/** Short calls get a tick only while there are so many pixels for each event. */
const LEAST_PIXELS_AN_EVENT = 6;

/**
 * Adds names, edges, regions, and ticks for calls shorter than a pixel. None takes a part's colour.
 * @param {Chart} chart
 * @param {Timeline} timeline
 * @param {import("./lanes.js").Lane} lane
 * @param {number} top
 * @returns {boolean} Whether it drew any tick.
 */
export function drawItems(chart, timeline, lane, top) {
  let hasTicks = false;
  const { pen } = chart;
  const { bar, band, levels, below, tick } = timeline.layout;
  const [ink, quiet, paper] = ["text", "quiet", "card"].map(colour);
  const items = timeline.lanes.itemsIn(lane, timeline.view);
  const isSparse = items.length * LEAST_PIXELS_AN_EVENT <= sum(timeline.exact);
  let before = { part: 0, right: 0 };
  for (const { label, start, end, unfinished } of items) {
    const [left, right] = [Math.max(0, chart.xOf(start)), Math.min(chart.width, chart.xOf(end))];
    const width = right - left;
    if (
      unfinished ||
      end > pollingSince(lane) ||
      width < 0 ||
      !timeline.exact[Math.min(Math.floor(left), chart.width - 1)]
    )
      continue;
    if (label.kind === "Region") {
      pen.fillStyle = ink;
      const y = top - (levels - label.depth) * band;
      if (label.depth < levels) pen.fillRect(left, y, width > 8 ? width - 1 : width, Math.max(1, band - 1));
    } else if (label.kind === "Nested") {
      pen.fillStyle = paper;
      if (width >= 3 && tick > 0) pen.fillRect(left, top + bar - 3, width - 1, 1);
    } else if (width < 1 && isSparse && tick > 0) {
      pen.fillStyle = quiet;
      pen.fillRect(Math.floor(left), top + bar + below, 1, tick);
      hasTicks = true;
    } else if (width >= 8) {
      pen.fillStyle = paper;
      if (label.part === before.part && left - before.right < 1) pen.fillRect(Math.round(left), top, 1, bar / 4);
      writeName(chart, timeline.layout.bar, [label.name], label.part, { left, right, top });
    }
    if (width >= 1 && label.kind !== "Region" && label.kind !== "Nested") before = { part: label.part, right };
  }
  return hasTicks;
}

/** @type {(chart: Chart, timeline: Timeline, lane: import("./lanes.js").Lane, top: number) => void} */
export function drawUnfinished(chart, timeline, lane, top) {
  const item = lane.unfinished;
  if (!item || item.label.kind === "Region") return;
  const isCall = item.unfinished?.state !== "Computing";
  const [left, right] = [isCall ? Math.min(item.start, pollingSince(lane)) : item.since, item.end].map((it) =>
    clamp(chart.xOf(it), 0, chart.width),
  );
  const names = isCall ? [callWords(item), item.label.name] : ["Computation"];
  const texts = [...names.map((name) => `${name}, unfinished`), "unfinished"];
  writeName(chart, timeline.layout.bar, texts, isCall ? item.label.part : 0, { left, right, top });
}

/**
 * Writes the first of some texts that fits into a box of a part's colour.
 * @type {(chart: Chart, bar: number, texts: string[], part: number, box: {left: number, right: number, top: number}) => void}
 */
function writeName({ pen }, bar, texts, part, { left, right, top }) {
  if (right - left < 30 || bar < 13) return;
  const text = texts.find((text) => pen.measureText(text).width + 8 < right - left);
  pen.fillStyle = PARTS[part].isLight ? "#000" : colour(part === 0 ? "text" : "card");
  if (text) pen.fillText(text, left + 4, top + bar / 2 + 1);
}
