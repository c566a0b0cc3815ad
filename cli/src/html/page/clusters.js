// What sets the clusters apart: over the whole run, and in the window that is selected.

import { goToSection, remembered } from "./address.js";
import { PARTS, contrastKey, partKeys, splitBar, traitOrder, withTheme } from "./colours.js";
import { clamp, partitionPoint, sum } from "./data.js";
import { byId, fill, setEnabled } from "./dom.js";
import { linesColumn, numberColumn, optional, showTable, textColumn, whole } from "./table.js";
import { bytes, count, counted, figure, percent, period, sentences } from "./words.js";

/** @typedef {import("./data.js").Cluster} Cluster */

/** @type {(rate: number) => string} */
const perSecond = (rate) => `${bytes(rate)}/s`;

/** The rates that follow the shares of time. */
const AMOUNTS = [
  { name: "Calls", format: (/** @type {number} */ rate) => `${rate < 10 ? figure(rate) : count(rate)}/s` },
  { name: "Sent", format: perSecond },
  { name: "Received", format: perSecond },
  { name: "Read", format: perSecond },
  { name: "Written", format: perSecond },
];

/**
 * The two main differences, as in "Computation 90% against 60%".
 * @param {number[]} rates
 * @param {number[]} typical
 * @param {number} clearShare
 */
function differences(rates, typical, clearShare) {
  const shares = PARTS.map(({ name }, at) => ({ name, at, format: percent, size: Math.abs(rates[at] - typical[at]) }));
  const amounts = AMOUNTS.map(({ name, format }, amount) => {
    const at = PARTS.length + amount;
    const doublings = Math.abs(Math.log2((rates[at] + 10) / (typical[at] + 10)));
    return { name, at, format, size: doublings < 0.5 ? 0 : Math.min(0.3, doublings / 10) };
  });
  // A clear difference in work comes first: the others mostly follow from it.
  for (const share of shares) if (share.size > clearShare && (share.at === 0 || PARTS[share.at].isIo)) share.size++;
  const largest = [...shares, ...amounts].filter(({ size }) => size >= 0.015).sort((a, b) => b.size - a.size);
  /** @type {(difference: (typeof largest)[0]) => string} */
  const words = ({ name, at, format }) => `${name} ${format(rates[at])} against ${format(typical[at])}`;
  return largest.slice(0, 2).map(words);
}

/**
 * @template Row
 * @param {(row: Row) => number[] | null} rates
 * @returns {import("./table.js").TableColumn<Row>}
 */
export function splitColumn(rates) {
  /** @type {(shares: number[] | null) => Node | string} */
  const bar = (shares) => (shares ? splitBar(shares) : "–");
  return { title: "Time", value: (row) => rates(row)?.[0] ?? null, show: (row) => bar(rates(row)), className: "" };
}

/** @param {import("./data.js").Clusters} clusters */
export function usedContrasts({ contrasts }) {
  const used = contrasts.flatMap(({ totals, ...contrast }) => (totals ? [{ ...contrast, totals }] : []));
  return used.sort((a, b) => traitOrder(a.trait) - traitOrder(b.trait) || b.strength - a.strength);
}

/** @param {import("./data.js").Clusters} clusters */
export function showContrasts(clusters) {
  const rows = usedContrasts(clusters);
  const all = sum(rows.map((row) => row.totals.rankSeconds));
  fill("clusters-legend", ...partKeys((part) => rows.some((row) => row.totals.rates[part] > 0)));
  withTheme(() =>
    showTable("contrast-table", whole(rows), [
      { title: "Clusters", value: (row) => row.name, show: contrastKey, className: "" },
      numberColumn("Of all time", (row) => row.totals.rankSeconds / all, percent),
      textColumn("Most often ranks", (row) => row.totals.ranks),
      splitColumn((row) => row.totals.rates),
      linesColumn("Against the typical cluster", ({ totals }) =>
        differences(totals.rates, totals.typicalRates, clusters.clearShare),
      ),
      optional(linesColumn("Computes longest", ({ totals }) => stretchEnds(totals.stretch))),
    ]),
  );
}

/** @param {[string, string] | null} stretch */
function stretchEnds(stretch) {
  const LONGEST = 30;
  // The end of a long C++ name tells most.
  const sites = (stretch ?? []).map((site) => (site.length > LONGEST ? `…${site.slice(1 - LONGEST)}` : site));
  return sites.flatMap((site, end) => (site ? [`${["from", "to"][end]} ${site}`] : []));
}

/** The window whose clusters are listed, and which the map outlines. */
export class SelectedWindow {
  /** @type {(() => void)[]} */
  listeners = [];
  position = 0;

  /**
   * @param {import("./data.js").Data} data
   * @param {import("./axis.js").Axis} time
   */
  constructor({ clusters, load, summary }, time) {
    this.stalledSince = summary.stalledSince ?? Infinity;
    this.clusters = clusters;
    byId("previous-window").onclick = () => this.select(this.position - 1);
    byId("next-window").onclick = () => this.select(this.position + 1);
    byId("window-events").onclick = () => {
      time.show(this.window.start, this.window.end);
      goToSection("timeline");
    };
    const among = clusters.columnsPerWindow * load.windowsPerColumn;
    this.note = sentences(
      "Click a chart to choose another window. Members of a cluster differ by at most its spread in any feature.",
      among > 1 && `Of every ${among} windows, this page holds the least balanced.`,
    );
    this.atFirst = this.#worstBetween(0, Infinity);
    this.noteInAddress = remembered("window", (text) => {
      const start = parseFloat(text);
      this.position = Number.isFinite(start) ? this.#nearest(start) : this.atFirst;
      this.#show();
    });
    withTheme(() => this.#show());
  }

  get window() {
    return this.clusters.windows[this.position];
  }

  /**
   * Selects the window between two times that loses most to imbalance.
   * @type {(from: number, to: number) => void}
   */
  selectWorst(from, to) {
    this.select(this.#worstBetween(from, to));
  }

  /** @param {number} time */
  selectAt(time) {
    this.select(this.#nearest(time));
  }

  /** @param {number} position */
  select(position) {
    this.position = clamp(position, 0, this.clusters.windows.length - 1);
    this.noteInAddress(this.position === this.atFirst ? "" : String(this.window.start));
    this.#show();
  }

  /** @type {(from: number, to: number) => number} */
  #worstBetween(from, to) {
    const { windows } = this.clusters;
    const losses = windows.map(({ start, end, balance }) =>
      end > from && start < to ? (end - start) * (1 - (balance ?? 1)) : -1,
    );
    const worst = Math.max(...losses);
    return worst >= 0 ? losses.indexOf(worst) : this.#nearest(from);
  }

  /** @param {number} time */
  #nearest(time) {
    const { windows } = this.clusters;
    const next = Math.min(
      partitionPoint(windows, (window) => window.end <= time),
      windows.length - 1,
    );
    const isNearerToLast = next > 0 && time - windows[next - 1].end < windows[next].start - time;
    return isNearerToLast ? next - 1 : next;
  }

  #show() {
    const { contrasts, windows } = this.clusters;
    const { clusters, balance, alerts } = this.window;
    setEnabled("previous-window", this.position > 0);
    setEnabled("next-window", this.position < windows.length - 1);
    const load = balance === null ? "no rank computes" : `load balance ${percent(balance)}`;
    const title = `${counted(clusters.length, "cluster")}, ${this.window.start >= this.stalledSince ? "stalled" : load}`;
    fill("window-title", `The window from ${period(this.window)}: ${title}`);
    fill("window-note", sentences(...alerts.map((alert) => `Fired: ${alert}.`), this.note));
    /** @type {(cluster: Cluster) => number[]} */
    const rates = (cluster) => cluster[5];
    /** @type {(cluster: Cluster) => import("./data.js").Contrast} */
    const contrast = (cluster) => contrasts[cluster[0]];
    showTable("window-table", whole([...clusters].sort((a, b) => rates(b)[0] - rates(a)[0])), [
      {
        title: "Cluster",
        value: (row) => contrast(row).name,
        show: (row) => contrastKey(contrast(row)),
        className: "",
      },
      numberColumn("Size", ([, size]) => size),
      textColumn("Ranks", ([, , members]) => members.replace(/ \(.*/, "")),
      numberColumn("Representative", ([, , , representative]) => representative, String),
      numberColumn(
        "Spread",
        ([, , , , spread]) => spread,
        (spread) => spread.toFixed(3),
      ),
      splitColumn(rates),
      numberColumn("Computes", (row) => rates(row)[0], percent),
      ...AMOUNTS.map(({ name, format }, amount) =>
        optional(numberColumn(name, (/** @type {Cluster} */ row) => rates(row)[PARTS.length + amount], format)),
      ),
    ]);
    this.listeners.forEach((listener) => listener());
  }
}
