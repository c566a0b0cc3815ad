// What the pointer and the keys' cursor read in the timeline.

import { PARTS, shareLines } from "./colours.js";
import { clamp, sum } from "./data.js";
import { describeStop, stopAt, stopsOf } from "./items.js";
import { pollingSince } from "./lanes.js";
import { moment } from "./words.js";

/** @typedef {import("./chart.js").Chart} Chart */
/** @typedef {import("./keys.js").Cursor} Cursor */

/** With more events than this under the pointer, it reads their shares of time. */
const MOST_UNDER_POINTER = 40;
/** The share of the view that the cursor moves by where there are no events to go through. */
const CURSOR_STEP = 0.01;

/** @param {import("./data.js").Summary} summary */
export function tracedWords({ sentences: { tracedStretch } }) {
  return tracedStretch !== null && `Not all of the run has events: ${tracedStretch}.`;
}

export class TimelineReader {
  /** @param {import("./timeline.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
  }

  /** @type {import("./chart.js").Plan["describe"]} */
  describe(chart, { x, y }) {
    const position = Math.floor((y - this.timeline.top) / this.timeline.layout.height);
    const row = this.timeline.rows[position];
    if (!row) return null;
    const { unfinished } = row.lanes[0];
    const [time, pixel] = [chart.atX(x), chart.atX(1) - chart.atX(0)];
    if (row.lanes.length === 1 && unfinished && time >= pollingSince(row.lanes[0]) && time <= unfinished.end) {
      return this.#linesAt(chart, position, time, stopsOf([unfinished]).at(-1));
    }
    const near =
      row.lanes.length > 1 ? [] : this.timeline.lanes.itemsIn(row.lanes[0], { start: time - pixel, end: time + pixel });
    const items = near.filter((item) => item.unfinished || this.timeline.exact[Math.floor(x)]);
    return this.#linesAt(
      chart,
      position,
      time,
      items.length < MOST_UNDER_POINTER ? stopAt(stopsOf(items), time, pixel) : undefined,
    );
  }

  /** @type {(chart: Chart, row: number, time: number, stop?: import("./items.js").Stop) => import("./tooltip.js").Lines} */
  #linesAt(chart, row, time, stop) {
    const { name, lanes } = this.timeline.rows[row];
    if (stop) {
      const [heading, ...rest] = describeStop(stop, this.timeline.lanes.itemsIn(lanes[0], stop), time);
      return [heading, name, ...rest, ...this.timeline.overlay.describe(lanes[0], time)];
    }
    const pixel = clamp(Math.floor(chart.xOf(time)), 0, chart.width - 1);
    const parts = this.timeline.amounts[row].subarray(pixel * PARTS.length, (pixel + 1) * PARTS.length);
    const total = sum(parts);
    const heading = `${name} at ${moment(time, chart.atX(1) - chart.atX(0))}`;
    if (total > 0) return [heading, ...shareLines(parts.map((amount) => amount / total))];
    const [from, to] = this.timeline.data.summary.traced;
    const isOutside = time < (from ?? 0) || time > (to ?? Infinity);
    return [heading, isOutside ? tracedWords(this.timeline.data.summary) : "No events were kept"];
  }

  /**
   * The cursor's `y` is a lane's number, because the rows change with the view.
   * @param {Cursor} cursor
   */
  #rowOf({ y }) {
    return this.timeline.rows.findIndex((row) => row.lanes.some((lane) => lane.number === y));
  }

  /** @type {import("./chart.js").Plan["step"]} */
  step({ plan }, cursor, across, down) {
    const row = this.timeline.rows[clamp(this.#rowOf(cursor) + down, 0, this.timeline.rows.length - 1)];
    if (!row) return cursor;
    const [lane, stride] = [row.lanes[0], plan.x.length * CURSOR_STEP];
    const { start, end } = cursor.stop ?? { start: cursor.x, end: cursor.x };
    const around = { start: start - stride, end: end + stride };
    const stops = row.lanes.length > 1 ? [] : stopsOf(this.timeline.lanes.itemsIn(lane, around));
    const at = stops.findIndex(({ item, isCall }) => item === cursor.stop?.item && isCall === cursor.stop.isCall);
    const stop = at >= 0 && across !== 0 ? stops[at + across] : undefined;
    if (stop) {
      // The middle of a long call may be far out of view.
      const inside = Math.min((stop.end - stop.start) / 2, plan.x.length / 4);
      return { x: across > 0 ? stop.start + inside : stop.end - inside, y: lane.number, stop };
    }
    const x = clamp(across === 0 ? cursor.x : across > 0 ? around.end : around.start, 0, plan.x.limit);
    return { x, y: lane.number, stop: stopAt(stops, x, 0) };
  }

  /** @type {NonNullable<import("./chart.js").Plan["read"]>} */
  read(chart, cursor) {
    const row = this.#rowOf(cursor);
    if (row < 0) return { y: 0, lines: ["That thread kept no events in this stretch of time"] };
    const stop = this.timeline.rows[row].lanes.length > 1 ? undefined : cursor.stop;
    return {
      y: this.timeline.barTop(row) + this.timeline.layout.bar / 2,
      lines: this.#linesAt(chart, row, cursor.x, stop),
    };
  }
}
