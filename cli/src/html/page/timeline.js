// The zoomable timeline: each event where the page holds them, and shares of time elsewhere.

import { Chart } from "./chart.js";
import { PARTS, colour, partKeys, rgb, shareLines } from "./colours.js";
import { clamp, sum } from "./data.js";
import { byId, controlById, fill, keyed } from "./dom.js";
import { Lanes } from "./lanes.js";
import { chooseRows, parseRanks } from "./rows.js";
import { WaitOverlay } from "./waits.js";
import { bytes, count, counted, moment, seconds, sentences } from "./words.js";

/** @typedef {import("./lanes.js").Item} Item */

/** In pixels: the strip above the rows that shows where every event is held, and a region's band. */
const STRIP = 8;
const BAND = 5;
const LEAST_PIXELS_AN_EVENT = 2;

/**
 * @param {import("./data.js").Data} data
 * @param {import("./axis.js").Axis} time
 */
export function showTimeline(data, time) {
  const lanes = new Lanes(data);
  const input = controlById("timeline-ranks");
  const isComplete = lanes.excerpts.some(({ start, end }) => start === 0 && end >= time.limit - 1e-9);
  byId("next-excerpt").hidden = isComplete || lanes.excerpts.length === 0;
  if (lanes.all.length === 0) {
    input.hidden = byId("next-excerpt").hidden = byId("window-events").hidden = true;
    return fill("timeline-note", "This run kept no events.");
  }
  const timeline = new Timeline(data, lanes, isComplete);
  fill(
    "timeline-legend",
    ...partKeys((part) => lanes.all.some((lane) => lane.parts[part].some(Boolean))),
    data.excerpts.labels.some((label) => label.kind === "Region") ? keyed("var(--text)", "Region") : "",
    ...timeline.overlay.keys(),
    isComplete ? "" : keyed("var(--accent)", "Strip: stretches with every event"),
  );

  const chart = new Chart(byId("timeline-chart"), {
    label: "Timeline of the kept events",
    x: time,
    height: (chart) => timeline.arrange({ start: time.start, end: time.end, width: chart.width }),
    draw: (chart) => timeline.draw(chart),
    describe: (chart, point) => timeline.describe(chart, point),
  });
  input.oninput = () => {
    const isWanted = parseRanks(input.value);
    input.setCustomValidity(isWanted ? "" : "Give ranks as in 0-3,8");
    timeline.isWanted = isWanted ?? timeline.isWanted;
    chart.redraw();
  };
  byId("next-excerpt").onclick = () => {
    const { start, end } = lanes.excerpts.find(({ start }) => start > time.start + 1e-9) ?? lanes.excerpts[0];
    time.show(start, end);
  };
}

class Timeline {
  /** @type {(rank: number) => boolean} */
  isWanted = () => true;
  /** @type {import("./rows.js").Row[]} */
  rows = [];
  rowHeight = 1;
  showsEvents = false;
  view = { start: 0, end: 1, width: 1 };
  /** @type {Uint8Array} */
  exact = new Uint8Array();
  /** @type {Float32Array[]} For each row. */
  amounts = [];

  /**
   * @param {import("./data.js").Data} data
   * @param {Lanes} lanes
   * @param {boolean} isComplete Whether the page holds every kept event of the run.
   */
  constructor(data, lanes, isComplete) {
    this.data = data;
    this.lanes = lanes;
    this.overlay = new WaitOverlay(data.waits);
    this.isComplete = isComplete;
    this.top = isComplete ? 0 : STRIP;
  }

  /**
   * @param {import("./lanes.js").View} view
   * @returns {number} The height that the rows need.
   */
  arrange(view) {
    this.view = view;
    this.rows = chooseRows(this.lanes, view, this.isWanted, this.data.map.lone);
    this.rowHeight = clamp(Math.floor(400 / this.rows.length), 3, 30);
    this.exact = this.lanes.exactPixels(view);
    this.showsEvents = this.exact.includes(1) && this.lanes.needsEvents(view);
    const fromEvents = this.showsEvents ? this.exact : new Uint8Array(view.width);
    this.amounts = this.rows.map((row) => this.lanes.partsByPixel(row.lanes, view, fromEvents));
    return this.top + Math.max(1, this.rows.length) * this.rowHeight;
  }

  get barHeight() {
    return this.rowHeight - (this.rowHeight > 12 ? 4 : 1);
  }

  /** @param {Chart} chart */
  draw(chart) {
    const palette = PARTS.map((part) => rgb(part.colour));
    chart.pen.fillStyle = colour("page");
    this.rows.forEach((_, row) => chart.pen.fillRect(0, this.top + row * this.rowHeight, chart.width, this.barHeight));
    chart.raster((box) =>
      this.amounts.forEach((amounts, row) => {
        for (let x = 0; x < chart.width; x++) {
          const first = x * PARTS.length;
          let [total, share, filled] = [0, 0, 0];
          for (let part = 0; part < PARTS.length; part++) total += amounts[first + part];
          for (let part = 0; part < PARTS.length && total > 0; part++) {
            const level = Math.round((share += amounts[first + part] / total) * this.barHeight);
            box(x, this.top + row * this.rowHeight + this.barHeight - level, 1, level - filled, palette[part]);
            filled = level;
          }
        }
      }),
    );
    const labelEvery = Math.ceil(13 / this.rowHeight);
    /** @type {Map<string, number>} */
    const tops = new Map();
    this.rows.forEach((row, position) => {
      const top = this.top + position * this.rowHeight;
      if (position % labelEvery === 0) chart.labels.push({ y: top + this.barHeight / 2, text: row.label });
      if (row.lanes.length === 1 && this.showsEvents) this.#drawItems(chart, row.lanes[0], top);
      if (row.lanes.length === 1) tops.set(`${row.lanes[0].rank}.${row.lanes[0].thread}`, top);
    });
    this.overlay.draw(chart, this.view, tops, this.barHeight);
    chart.pen.fillStyle = colour("accent");
    for (const { start, end } of this.isComplete ? [] : this.lanes.excerpts) {
      chart.pen.fillRect(chart.xOf(start), 0, Math.max(2, chart.xOf(end) - chart.xOf(start)), STRIP / 2);
    }
    fill("timeline-note", this.#note());
  }

  /**
   * Adds what shares of pixels cannot show: names, regions, and calls shorter than a pixel.
   * @param {Chart} chart
   * @param {import("./lanes.js").Lane} lane
   * @param {number} top
   */
  #drawItems(chart, lane, top) {
    const { pen } = chart;
    const palette = PARTS.map((part) => colour(part.colour));
    const [ink, paper] = [colour("text"), colour("card")];
    const items = this.lanes.itemsIn(lane, this.view);
    const isSparse = items.length * LEAST_PIXELS_AN_EVENT <= sum(this.exact);
    for (const { label, start, end } of items) {
      const [left, right] = [Math.max(0, chart.xOf(start)), Math.min(chart.width, chart.xOf(end))];
      const width = right - left;
      if (width < 0 || (width < 3 && !isSparse) || !this.exact[Math.min(Math.floor(left), chart.width - 1)]) continue;
      if (label.kind === "Region") {
        pen.fillStyle = ink;
        pen.fillRect(left, top + Math.min(label.depth * BAND, this.barHeight - BAND), Math.max(1, width - 1), BAND - 2);
        continue;
      }
      const inset = label.kind === "Nested" ? this.barHeight * 0.7 : 0;
      pen.fillStyle = palette[label.part];
      if (width < 1 || inset > 0)
        pen.fillRect(Math.floor(left), top + inset, Math.max(1, width), this.barHeight - inset);
      pen.fillStyle = paper;
      if (width >= 8) pen.fillRect(Math.round(left), top + inset, 0.5, this.barHeight - inset);
      if (width > 30 && inset === 0 && this.barHeight >= 13 && pen.measureText(label.name).width + 8 < width) {
        pen.fillStyle = PARTS[label.part].colour === "point-to-point" ? "#000" : paper;
        pen.fillText(label.name, left + 4, top + this.barHeight / 2 + 1);
      }
    }
  }

  #note() {
    const shared = this.rows.find((row) => row.lanes.length > 1);
    const { ranksLeftOut, binSeconds } = this.data.bins;
    const summary = `in bins of ${seconds(binSeconds)}, each filled by its shares of time.`;
    if (this.rows.length === 0) return "None of these ranks kept events in this stretch of time.";
    return sentences(
      !this.exact.includes(0)
        ? "Every kept event in view is on this page; zoom in to tell them apart."
        : this.exact.includes(1)
          ? `Where the strip is, this page holds every event. The rest is summarised ${summary}`
          : `Summarised ${summary}`,
      "A row is blank where its rank's events were not kept.",
      this.overlay.note(),
      shared !== undefined &&
        `The last row holds ${count(shared.lanes.length)} more: zoom in or name ranks to see each.`,
      ranksLeftOut > 0 && `This page leaves out the last ${counted(ranksLeftOut, "rank")} with events.`,
    );
  }

  /** @type {import("./chart.js").Plan["describe"]} */
  describe(chart, { x, y }) {
    const position = Math.floor((y - this.top) / this.rowHeight);
    const [row, pixel] = [this.rows[position], Math.floor(x)];
    if (!row) return null;
    if (row.lanes.length === 1 && this.exact[pixel]) {
      const items = this.lanes.itemsIn(row.lanes[0], { start: chart.atX(x - 1), end: chart.atX(x + 1) });
      const lines = items.length < 40 && describeItems(items, chart.atX(x), chart.atX(x + 1) - chart.atX(x));
      if (lines) return [lines[0], row.name, ...lines.slice(1), ...this.overlay.describe(row.lanes[0], chart.atX(x))];
    }
    const parts = this.amounts[position].subarray(pixel * PARTS.length, (pixel + 1) * PARTS.length);
    const total = sum(parts);
    const heading = `${row.name} at ${moment(chart.atX(x), chart.atX(1) - chart.atX(0))}`;
    return [heading, ...(total > 0 ? shareLines(parts.map((amount) => amount / total)) : ["No events were kept"])];
  }
}

/**
 * The call at or beside `time`, or else the computation there.
 * @param {Item[]} items
 * @param {number} time
 * @param {number} slack
 */
function describeItems(items, time, slack) {
  /** @type {(kinds: string[], margin: number) => Item[]} */
  const around = (kinds, margin) =>
    items.filter(
      ({ label, start, end }) => kinds.includes(label.kind) && start - margin <= time && time <= end + margin,
    );
  const call = around(["Call", "FailedPolls"], 0)[0] ?? around(["Call", "FailedPolls"], slack)[0];
  const next = call ?? items.find(({ since, start }) => since <= time && time < start);
  if (!next || next.label.kind === "Region") return null;
  const { label, since, start, end, peer, bytesOut, bytesIn, repeat } = next;
  const site = label.site && ` at ${label.site}`;
  const regions = around(["Region"], 0).map((it) => `In region ${it.label.name}, ${seconds(it.end - it.start)}`);
  if (!call) return [`Computation, ${seconds(start - since)}`, `Before ${label.name}${site}`, ...regions];
  const [out, back] = PARTS[label.part].colour === "io" ? ["Wrote", "Read"] : ["Sent", "Received"];
  return [
    `${label.name}${site}`,
    `${seconds(end - start)} from ${moment(start, 1e-6)}`,
    label.kind === "FailedPolls" && `${counted(repeat, "poll")} that found nothing`,
    peer !== null && `Peer: rank ${peer}`,
    label.file,
    bytesOut > 0 && `${out} ${bytes(bytesOut)}`,
    bytesIn > 0 && `${back} ${bytes(bytesIn)}`,
    ...around(["Nested"], slack).map((it) => `Inside it: ${it.label.name}, ${seconds(it.end - it.start)}`),
    ...regions,
  ];
}
