// The zoomable timeline: each event where the page holds them, and shares of time elsewhere.

import { Chart } from "./chart.js";
import { PARTS, colour, partKeys, rgb, shareLines } from "./colours.js";
import { clamp, sum } from "./data.js";
import { byId, fill, keyed } from "./dom.js";
import { callWords, describeStop, stopAt, stopsOf } from "./items.js";
import { Lanes } from "./lanes.js";
import { RankFilter, holdsRank, parseRanks } from "./rank-filter.js";
import { chooseRows, rowLayout } from "./rows.js";
import { stackShares } from "./shares.js";
import { WaitOverlay } from "./waits.js";
import { count, counted, moment, seconds, sentences } from "./words.js";

/** @typedef {import("./keys.js").Cursor} Cursor */

/** In pixels: the strip above the rows that shows where every event is held. */
const STRIP = 8;
/** Short calls get a tick only while there are so many pixels for each event. */
const LEAST_PIXELS_AN_EVENT = 6;
/** With more events than this under the pointer, it reads their shares of time. */
const MOST_UNDER_POINTER = 40;
/** The share of the view that the cursor moves by where there are no events to go through. */
const CURSOR_STEP = 0.01;

/**
 * @param {import("./data.js").Data} data
 * @param {import("./axis.js").Axis} time
 * @returns {((finding: import("./data.js").Finding) => void) | null} Shows a finding's ranks, if there are any events.
 */
export function showTimeline(data, time) {
  const lanes = new Lanes(data);
  const isComplete = lanes.excerpts.some(({ start, end }) => start === 0 && end >= time.limit - 1e-9);
  byId("next-excerpt").hidden = isComplete || lanes.excerpts.length === 0;
  if (lanes.all.length === 0) {
    byId("timeline-controls").hidden = byId("window-events").hidden = true;
    fill("timeline-note", sentences("This run kept no events.", tracedWords(data.summary)));
    return null;
  }
  const chart = new Chart(byId("timeline-chart"), {
    label: "Timeline of the kept events",
    x: time,
    height: (chart) => timeline.arrange({ start: time.start, end: time.end, width: chart.width }),
    draw: (chart) => timeline.draw(chart),
    describe: (chart, point) => timeline.describe(chart, point),
    step: (chart, cursor, across, down) => timeline.step(chart, cursor, across, down),
    read: (chart, cursor) => timeline.read(chart, cursor),
  });
  const filter = new RankFilter(data.summary.ranks, () => chart.redraw());
  /** @type {Timeline} */
  const timeline = new Timeline(data, lanes, filter, isComplete);
  fill(
    "timeline-legend",
    ...partKeys((part) => lanes.hasPart(part)),
    timeline.regionLevels > 0 ? keyed("var(--text)", "Region") : "",
    ...timeline.overlay.keys(),
    isComplete ? "" : keyed("var(--accent)", "Strip: stretches with every event"),
  );
  byId("next-excerpt").onclick = () => {
    const { start, end } = lanes.excerpts.find(({ start }) => start > time.start + 1e-9) ?? lanes.excerpts[0];
    time.show(start, end);
  };
  return (finding) => filterTo(finding, filter, lanes);
}

/** @type {(finding: import("./data.js").Finding, filter: RankFilter, lanes: Lanes) => void} */
function filterTo({ ranks, standIns, start_seconds: start, end_seconds: end }, filter, lanes) {
  if (ranks === "" || ranks === `0-${filter.ranks - 1}`) return filter.set("");
  /** @type {(list: string) => boolean} */
  const hasEvents = (list) => {
    const ranges = parseRanks(list) ?? [];
    return lanes.all.some((lane) => holdsRank(ranges, lane.rank) && lanes.shareOf(lane, { start, end }) > 0);
  };
  // A very long list was cut short for the page, and is no list any more.
  const others = standIns.replace(/,…$/, "");
  if (!hasEvents(ranks) && hasEvents(others)) filter.set(others, "These ranks represent those of the finding.");
  else filter.set(parseRanks(ranks) ? ranks : "");
}

/** @param {import("./data.js").Summary} summary */
function tracedWords({ sentences: { tracedStretch } }) {
  return tracedStretch !== null && `Not all of the run has events: ${tracedStretch}.`;
}

/**
 * The polls of a thread that never stops polling are events, but together they are one unfinished wait.
 * @param {import("./lanes.js").Lane} lane
 */
function pollingSince({ unfinished: item }) {
  return item?.unfinished?.state === "Polling" ? item.unfinished.began : Infinity;
}

class Timeline {
  /** @type {import("./rows.js").Row[]} */
  rows = [];
  layout = rowLayout(1, 0, { hasPath: false, hasWaits: false });
  showsEvents = false;
  hasTicks = false;
  view = { start: 0, end: 1, width: 1 };
  /** @type {Uint8Array} */
  exact = new Uint8Array();
  /** @type {Float32Array[]} For each row. */
  amounts = [];

  /**
   * @param {import("./data.js").Data} data
   * @param {Lanes} lanes
   * @param {RankFilter} filter
   * @param {boolean} isComplete Whether the page holds every kept event of the run.
   */
  constructor(data, lanes, filter, isComplete) {
    this.data = data;
    this.lanes = lanes;
    this.filter = filter;
    this.overlay = new WaitOverlay(data.waits);
    this.isComplete = isComplete;
    this.top = isComplete ? 0 : STRIP;
    const { labels } = data.excerpts;
    this.regionLevels = labels.reduce((most, it) => (it.kind === "Region" ? Math.max(most, it.depth + 1) : most), 0);
  }

  /**
   * @param {import("./lanes.js").View} view
   * @returns {number} The height that the rows need.
   */
  arrange(view) {
    this.view = view;
    this.rows = chooseRows(this.lanes, view, (rank) => this.filter.wants(rank), this.data.map.lone);
    this.layout = rowLayout(this.rows.length, this.regionLevels, this.overlay);
    this.exact = this.lanes.exactPixels(view);
    this.showsEvents = this.exact.includes(1) && this.lanes.needsEvents(view);
    const fromEvents = this.showsEvents ? this.exact : new Uint8Array(view.width);
    this.amounts = this.rows.map((row) => this.lanes.partsByPixel(row.lanes, view, fromEvents));
    return this.top + Math.max(1, this.rows.length) * this.layout.height;
  }

  /** @param {number} row */
  #barTop(row) {
    return this.top + row * this.layout.height + this.layout.above;
  }

  /** @param {Chart} chart */
  draw(chart) {
    const { bar, height } = this.layout;
    const palette = PARTS.map((part) => rgb(part.colour));
    chart.pen.fillStyle = colour("page");
    this.rows.forEach((_, row) => chart.pen.fillRect(0, this.#barTop(row), chart.width, bar));
    chart.raster((box) =>
      this.amounts.forEach((amounts, row) =>
        stackShares(amounts, bar, (x, top, tall, part) => box(x, this.#barTop(row) + top, 1, tall, palette[part])),
      ),
    );
    const labelEvery = Math.ceil(13 / height);
    /** @type {Map<string, number>} */
    const tops = new Map();
    this.hasTicks = false;
    this.rows.forEach(({ label, lanes }, row) => {
      const top = this.#barTop(row);
      if (row % labelEvery === 0) chart.labels.push({ y: top + bar / 2, text: label });
      if (lanes.length > 1) return;
      if (this.showsEvents) this.#drawItems(chart, lanes[0], top);
      this.#drawUnfinished(chart, lanes[0], top);
      tops.set(`${lanes[0].rank}.${lanes[0].thread}`, top);
    });
    this.overlay.draw(chart, this.view, tops, this.layout);
    chart.pen.fillStyle = colour("accent");
    for (const { start, end } of this.isComplete ? [] : this.lanes.excerpts) {
      chart.pen.fillRect(chart.xOf(start), 0, Math.max(2, chart.xOf(end) - chart.xOf(start)), STRIP / 2);
    }
    fill("timeline-note", this.#note());
  }

  /**
   * Adds names, edges, regions, and ticks for calls shorter than a pixel. None takes a part's colour.
   * @param {Chart} chart
   * @param {import("./lanes.js").Lane} lane
   * @param {number} top
   */
  #drawItems(chart, lane, top) {
    const { pen } = chart;
    const { bar, band, levels, below, tick } = this.layout;
    const [ink, quiet, paper] = ["text", "quiet", "card"].map(colour);
    const items = this.lanes.itemsIn(lane, this.view);
    const isSparse = items.length * LEAST_PIXELS_AN_EVENT <= sum(this.exact);
    let before = { part: 0, right: 0 };
    for (const { label, start, end, unfinished } of items) {
      const [left, right] = [Math.max(0, chart.xOf(start)), Math.min(chart.width, chart.xOf(end))];
      const width = right - left;
      if (
        unfinished ||
        end > pollingSince(lane) ||
        width < 0 ||
        !this.exact[Math.min(Math.floor(left), chart.width - 1)]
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
        this.hasTicks = true;
      } else if (width >= 8) {
        pen.fillStyle = paper;
        if (label.part === before.part && left - before.right < 1) pen.fillRect(Math.round(left), top, 1, bar / 4);
        this.#write(chart, [label.name], label.part, { left, right, top });
      }
      if (width >= 1 && label.kind !== "Region" && label.kind !== "Nested") before = { part: label.part, right };
    }
  }

  /** @type {(chart: Chart, lane: import("./lanes.js").Lane, top: number) => void} */
  #drawUnfinished(chart, lane, top) {
    const item = lane.unfinished;
    if (!item || item.label.kind === "Region") return;
    const isCall = item.unfinished?.state !== "Computing";
    const [left, right] = [isCall ? Math.min(item.start, pollingSince(lane)) : item.since, item.end].map((it) =>
      clamp(chart.xOf(it), 0, chart.width),
    );
    const names = isCall ? [callWords(item), item.label.name] : ["Computation"];
    const texts = [...names.map((name) => `${name}, unfinished`), "unfinished"];
    this.#write(chart, texts, isCall ? item.label.part : 0, { left, right, top });
  }

  /**
   * Writes the first of some texts that fits into a box of a part's colour.
   * @type {(chart: Chart, texts: string[], part: number, box: {left: number, right: number, top: number}) => void}
   */
  #write({ pen }, texts, part, { left, right, top }) {
    if (right - left < 30 || this.layout.bar < 13) return;
    const text = texts.find((text) => pen.measureText(text).width + 8 < right - left);
    pen.fillStyle = PARTS[part].isLight ? "#000" : colour(part === 0 ? "text" : "card");
    if (text) pen.fillText(text, left + 4, top + this.layout.bar / 2 + 1);
  }

  #note() {
    const shared = this.rows.find((row) => row.lanes.length > 1);
    const { ranksLeftOut, binSeconds } = this.data.bins;
    const { rows: unfinished, total } = this.data.unfinished;
    const summary = `in bins of ${seconds(binSeconds)}, each filled by its shares of time.`;
    const traced = tracedWords(this.data.summary);
    if (this.rows.length === 0) return sentences("None of these ranks kept events in this stretch of time.", traced);
    return sentences(
      traced,
      this.filter.words,
      !this.exact.includes(0)
        ? "Every kept event in view is on this page; zoom in to tell them apart."
        : this.exact.includes(1)
          ? `Where the strip is, this page holds every event. The rest is summarised ${summary}`
          : `Summarised ${summary}`,
      "A row is blank where its rank's events were not kept.",
      this.hasTicks && "A tick under a row marks calls shorter than a pixel.",
      total > 0 && "What a thread was in when last seen is drawn too, although it is unfinished.",
      total > unfinished.length && `That is left out for ${counted(total - unfinished.length, "thread")}.`,
      this.overlay.note(),
      shared !== undefined &&
        `The last row holds ${count(shared.lanes.length)} more: zoom in or name ranks to see each.`,
      ranksLeftOut > 0 && `This page leaves out the last ${counted(ranksLeftOut, "rank")} with events.`,
    );
  }

  /** @type {import("./chart.js").Plan["describe"]} */
  describe(chart, { x, y }) {
    const position = Math.floor((y - this.top) / this.layout.height);
    const row = this.rows[position];
    if (!row) return null;
    const { unfinished } = row.lanes[0];
    const [time, pixel] = [chart.atX(x), chart.atX(1) - chart.atX(0)];
    if (row.lanes.length === 1 && unfinished && time >= pollingSince(row.lanes[0]) && time <= unfinished.end) {
      return this.#linesAt(chart, position, time, stopsOf([unfinished]).at(-1));
    }
    const near =
      row.lanes.length > 1 ? [] : this.lanes.itemsIn(row.lanes[0], { start: time - pixel, end: time + pixel });
    const items = near.filter((item) => item.unfinished || this.exact[Math.floor(x)]);
    return this.#linesAt(
      chart,
      position,
      time,
      items.length < MOST_UNDER_POINTER ? stopAt(stopsOf(items), time, pixel) : undefined,
    );
  }

  /** @type {(chart: Chart, row: number, time: number, stop?: import("./items.js").Stop) => import("./tooltip.js").Lines} */
  #linesAt(chart, row, time, stop) {
    const { name, lanes } = this.rows[row];
    if (stop) {
      const [heading, ...rest] = describeStop(stop, this.lanes.itemsIn(lanes[0], stop), time);
      return [heading, name, ...rest, ...this.overlay.describe(lanes[0], time)];
    }
    const pixel = clamp(Math.floor(chart.xOf(time)), 0, chart.width - 1);
    const parts = this.amounts[row].subarray(pixel * PARTS.length, (pixel + 1) * PARTS.length);
    const total = sum(parts);
    const heading = `${name} at ${moment(time, chart.atX(1) - chart.atX(0))}`;
    if (total > 0) return [heading, ...shareLines(parts.map((amount) => amount / total))];
    const [from, to] = this.data.summary.traced;
    const isOutside = time < (from ?? 0) || time > (to ?? Infinity);
    return [heading, isOutside ? tracedWords(this.data.summary) : "No events were kept"];
  }

  /**
   * The cursor's `y` is a lane's number, because the rows change with the view.
   * @param {Cursor} cursor
   */
  #rowOf({ y }) {
    return this.rows.findIndex((row) => row.lanes.some((lane) => lane.number === y));
  }

  /** @type {import("./chart.js").Plan["step"]} */
  step({ plan }, cursor, across, down) {
    const row = this.rows[clamp(this.#rowOf(cursor) + down, 0, this.rows.length - 1)];
    if (!row) return cursor;
    const [lane, stride] = [row.lanes[0], plan.x.length * CURSOR_STEP];
    const { start, end } = cursor.stop ?? { start: cursor.x, end: cursor.x };
    const around = { start: start - stride, end: end + stride };
    const stops = row.lanes.length > 1 ? [] : stopsOf(this.lanes.itemsIn(lane, around));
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
    const stop = this.rows[row].lanes.length > 1 ? undefined : cursor.stop;
    return { y: this.#barTop(row) + this.layout.bar / 2, lines: this.#linesAt(chart, row, cursor.x, stop) };
  }
}
