// What a replay draws over the timeline: the waiting in calls, arrows from late partners, and the critical path.

import { colour } from "./colours.js";
import { keyed } from "./dom.js";
import { counted, seconds } from "./words.js";

/** More arrows than this in view would hide the calls. */
const MOST_ARROWS = 150;
/** In pixels. */
const ARROW_HEAD = 5;

export class WaitOverlay {
  /** @param {import("./data.js").Waits | null} waits */
  constructor(waits) {
    this.calls = (waits?.calls ?? []).map(([rank, thread, partner, partnerThread, start, length, lateness]) => ({
      rank,
      thread,
      partner,
      partnerThread,
      start: start / 1e6,
      end: (start + length) / 1e6,
      arrival: (start + lateness) / 1e6,
    }));
    let steps = 0;
    this.step = waits?.path?.stepSeconds ?? 0;
    this.path = (waits?.path?.runs ?? []).map(([rank, count]) => ({
      rank,
      start: steps * this.step,
      end: (steps += count) * this.step,
    }));
  }

  get hasWaits() {
    return this.calls.length > 0;
  }

  get hasPath() {
    return this.path.length > 0;
  }

  keys() {
    return [
      this.hasWaits ? keyed("var(--waiting)", "Waiting for a late partner") : "",
      this.hasPath ? keyed("var(--critical-path)", "Critical path") : "",
    ];
  }

  note() {
    const calls = counted(this.calls.length, "longest call");
    const arrows = `An arrow leads from the partner that came last, once at most ${MOST_ARROWS} are in view.`;
    return this.hasWaits && `Waiting is marked in the ${calls}. ${arrows}`;
  }

  /**
   * @param {import("./chart.js").Chart} chart
   * @param {import("./lanes.js").View} view
   * @param {Map<string, number>} tops Of the rows' bars, by `rank.thread`.
   * @param {ReturnType<typeof import("./rows.js").rowLayout>} layout
   */
  draw(chart, view, tops, { bar, above, below, band }) {
    const { pen } = chart;
    /** @type {(span: {start: number, end: number}) => boolean} */
    const isInView = ({ start, end }) => end > view.start && start < view.end;
    /** @type {(start: number, end: number, top: number, tall: number) => void} */
    const box = (start, end, top, tall) => {
      const [left, right] = [Math.max(0, chart.xOf(start)), Math.min(chart.width, chart.xOf(end))];
      if (right > left) pen.fillRect(left, top, right - left, tall);
    };
    const calls = this.calls.filter(isInView);
    pen.fillStyle = colour("waiting");
    for (const { rank, thread, start, end, arrival } of calls) {
      const top = tops.get(`${rank}.${thread}`);
      if (top !== undefined) box(start, Math.min(arrival, end), top + bar, below);
    }
    pen.fillStyle = colour("critical-path");
    for (const { rank, start, end } of this.path.filter(isInView)) {
      const top = tops.get(`${rank}.0`);
      if (top !== undefined) box(start, end, top - above, Math.max(1, band - 1));
    }
    pen.strokeStyle = pen.fillStyle = colour("text");
    pen.lineWidth = 1;
    for (const call of calls.length <= MOST_ARROWS ? calls : []) {
      const [from, to] = [tops.get(`${call.partner}.${call.partnerThread}`), tops.get(`${call.rank}.${call.thread}`)];
      if (from === undefined || to === undefined) continue;
      drawArrow(pen, [chart.xOf(call.arrival), from + bar / 2], [chart.xOf(call.end), to + bar / 2]);
    }
  }

  /** @type {(lane: import("./lanes.js").Lane, time: number) => (string | false)[]} */
  describe({ rank, thread }, time) {
    /** @type {(span: {rank: number, start: number, end: number}) => boolean} */
    const holds = (span) => span.rank === rank && span.start <= time && time <= span.end;
    const call = this.calls.find((call) => call.thread === thread && holds(call));
    const late = call && call.arrival > call.start ? call : null;
    return [
      late !== null && `Waited ${seconds(Math.min(late.arrival, late.end) - late.start)} for rank ${late.partner}`,
      thread === 0 && late === null && this.path.some(holds) && "On the critical path",
    ];
  }
}

/** @type {(pen: CanvasRenderingContext2D, from: number[], to: number[]) => void} */
function drawArrow(pen, [fromX, fromY], [x, y]) {
  const angle = Math.atan2(y - fromY, x - fromX);
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.lineTo(x, y);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x, y);
  for (const side of [-0.5, 0.5]) {
    pen.lineTo(x - ARROW_HEAD * Math.cos(angle + side), y - ARROW_HEAD * Math.sin(angle + side));
  }
  pen.fill();
}
