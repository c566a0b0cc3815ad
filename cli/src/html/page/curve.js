// Draws values over spans of time. Where spans are too narrow to tell apart, it draws their mean and range.

/** @typedef {{start: number, end: number, mean: number, low: number, high: number}} Level */
/** @typedef {import("./chart.js").Chart} Chart */

/** In pixels. */
const NARROWEST = 3;

/**
 * The levels that are in view, with narrow neighbours merged. Those without a value are left out.
 * @param {Chart} chart
 * @param {Level[]} levels In order of time.
 */
export function visibleLevels(chart, levels) {
  const { x: time } = chart.plan;
  const narrowest = (NARROWEST * time.length) / chart.width;
  /** @type {Level[]} */
  const merged = [];
  for (const level of levels) {
    if (level.end <= time.start || level.start >= time.end || !Number.isFinite(level.mean)) continue;
    const last = merged.at(-1);
    if (last && last.end === level.start && last.end - last.start < narrowest && level.end - level.start < narrowest) {
      last.mean += ((level.mean - last.mean) * (level.end - level.start)) / (level.end - last.start || 1);
      [last.end, last.low, last.high] = [level.end, Math.min(last.low, level.low), Math.max(last.high, level.high)];
    } else {
      merged.push({ ...level });
    }
  }
  return merged;
}

/**
 * Fills a span between two heights, on whole pixels so that neighbours leave no seam.
 * @param {Chart} chart
 * @param {{start: number, end: number}} span
 * @param {number} top
 * @param {number} bottom
 */
export function fillSpan(chart, { start, end }, top, bottom) {
  const left = Math.round(chart.xOf(start));
  chart.pen.fillRect(left, top, Math.max(1, Math.round(chart.xOf(end)) - left), bottom - top);
}

/**
 * A line that is level across each span, over a band from the lowest value to the highest.
 * @param {Chart} chart
 * @param {Level[]} levels From `visibleLevels`.
 * @param {(value: number) => number} place
 * @param {string} colour
 */
export function drawCurve(chart, levels, place, colour) {
  const { pen } = chart;
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.28 });
  for (const level of levels) fillSpan(chart, level, place(level.high), place(level.low));
  pen.globalAlpha = 1;
  levels.forEach((level, at) => {
    const y = place(level.mean);
    fillSpan(chart, level, y - 1, y + 1);
    const before = levels[at - 1]?.end === level.start ? place(levels[at - 1].mean) : y;
    pen.fillRect(Math.round(chart.xOf(level.start)) - 0.5, before, 1, y - before);
  });
}
