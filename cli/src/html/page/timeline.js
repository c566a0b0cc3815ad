// The zoomable timeline: each event where the page holds them, and shares of time elsewhere.

import { Chart } from "./chart.js";
import { PARTS, colour, partKeys, rgb } from "./colours.js";
import { byId, fill, keyed } from "./dom.js";
import { Lanes } from "./lanes.js";
import { drawItems, drawUnfinished } from "./marks.js";
import { RankFilter, holdsRank, parseRanks } from "./rank-filter.js";
import { TimelineReader, tracedWords } from "./reading.js";
import { chooseRows, rowLayout } from "./rows.js";
import { stackShares } from "./shares.js";
import { WaitOverlay } from "./wait-overlay.js";
import { count, counted, seconds, sentences } from "./words.js";

/** In pixels: the strip above the rows that shows where every event is held. */
const STRIP = 8;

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
    describe: (chart, point) => reader.describe(chart, point),
    step: (chart, cursor, across, down) => reader.step(chart, cursor, across, down),
    read: (chart, cursor) => reader.read(chart, cursor),
  });
  const filter = new RankFilter(data.summary.ranks, () => chart.redraw());
  /** @type {Timeline} */
  const timeline = new Timeline(data, lanes, filter, isComplete);
  /** @type {TimelineReader} */
  const reader = new TimelineReader(timeline);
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

export class Timeline {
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
  barTop(row) {
    return this.top + row * this.layout.height + this.layout.above;
  }

  /** @param {Chart} chart */
  draw(chart) {
    const { bar, height } = this.layout;
    const palette = PARTS.map((part) => rgb(part.colour));
    chart.pen.fillStyle = colour("page");
    this.rows.forEach((_, row) => chart.pen.fillRect(0, this.barTop(row), chart.width, bar));
    chart.raster((box) =>
      this.amounts.forEach((amounts, row) =>
        stackShares(amounts, bar, (x, top, tall, part) => box(x, this.barTop(row) + top, 1, tall, palette[part])),
      ),
    );
    const labelEvery = Math.ceil(13 / height);
    /** @type {Map<string, number>} */
    const tops = new Map();
    this.hasTicks = false;
    this.rows.forEach(({ label, lanes }, row) => {
      const top = this.barTop(row);
      if (row % labelEvery === 0) chart.labels.push({ y: top + bar / 2, text: label });
      if (lanes.length > 1) return;
      if (this.showsEvents && drawItems(chart, this, lanes[0], top)) this.hasTicks = true;
      drawUnfinished(chart, this, lanes[0], top);
      tops.set(`${lanes[0].rank}.${lanes[0].thread}`, top);
    });
    this.overlay.draw(chart, this.view, tops, this.layout);
    chart.pen.fillStyle = colour("accent");
    for (const { start, end } of this.isComplete ? [] : this.lanes.excerpts) {
      chart.pen.fillRect(chart.xOf(start), 0, Math.max(2, chart.xOf(end) - chart.xOf(start)), STRIP / 2);
    }
    fill("timeline-note", this.#note());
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
}
