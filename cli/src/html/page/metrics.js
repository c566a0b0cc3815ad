// The users' metrics over time and for the whole run, and their alerts.

import { Chart } from "./chart.js";
import { colour } from "./colours.js";
import { drawCurve, visibleLevels } from "./curve.js";
import { spanAt } from "./data.js";
import { byId, element, fill, keyed } from "./dom.js";
import { stepAmong } from "./keys.js";
import { numberColumn, optional, showTable, textColumn } from "./table.js";
import { figure, moment, period, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Metric} Metric */
/** @typedef {{start: number, end: number}} Span */

const LINE_COLOURS = ["accent", "point-to-point", "io", "more", "collective", "less-traffic", "one-sided", "other-mpi"];

/**
 * @param {import("./data.js").Data} data
 * @param {import("./axis.js").Axis} time
 */
export function showMetrics({ metrics: { metrics, columnsPerPoint }, load, summary }, time) {
  byId("metrics").hidden = metrics.length + summary.metrics.total + summary.alerts.total === 0;
  const { columns } = load;
  const spans = Array.from({ length: Math.ceil(columns.length / columnsPerPoint) }, (_, point) => ({
    start: columns[point * columnsPerPoint].start,
    end: columns[Math.min(columns.length, (point + 1) * columnsPerPoint) - 1].end,
  }));
  for (const metric of metrics) {
    const keys = metric.lines.flatMap(({ name }, line) => (name ? [keyed(`var(--${LINE_COLOURS[line]})`, name)] : []));
    const host = element("div", {}, element("div", { className: "legend" }, element("h3", {}, metric.name), ...keys));
    byId("metric-charts").append(host);
    if (metric.lines.length === 0) host.append(element("p", { className: "note" }, "It had no value in any window."));
    else {
      new Chart(host, {
        label: `${metric.name} over time`,
        x: time,
        height: () => 90,
        draw: (chart) => drawMetric(chart, metric, spans),
        describe: (chart, { x }) => describePoint(metric, spans, spanAt(spans, chart.atX(x))),
        step: (_, { x, y }, across) => ({ x: stepAmong(spans, x, across), y }),
      });
    }
  }
  const windows = columnsPerPoint * load.windowsPerColumn;
  const hasBands = windows > 1 || spans.length > 300 || metrics.some((metric) => metric.highest.length > 0);
  fill(
    "metric-note",
    sentences(
      windows > 1 && `Summarised: a point is the mean of ${windows} windows.`,
      hasBands && "A band runs from the lowest value to the highest.",
    ),
  );
  showTable(
    "metric-table",
    summary.metrics,
    [
      textColumn("Metric", (row) => row.name),
      optional(textColumn("Group", (row) => row.group)),
      numberColumn("Value", (row) => row.value, figure),
    ],
    { title: "Over the whole run" },
  );
  // The first format of a run tells only when an alert fired.
  const isHeldKnown = summary.alerts.rows.every((alert) => alert.held !== null);
  /** @type {(time: number) => string} */
  const when = (time) => moment(time, summary.interval / 10);
  showTable(
    "alert-table",
    summary.alerts,
    [
      textColumn("Alert", (row) => row.text),
      numberColumn("Times fired", (row) => row.times),
      numberColumn(isHeldKnown ? "From" : "First fired", (row) => row.start, when),
      numberColumn(isHeldKnown ? "To" : "Last fired by", (row) => row.end, when),
      optional(numberColumn("Held for", (row) => row.held, seconds)),
    ],
    { title: "Alerts that fired" },
  );
}

/** @type {(chart: Chart, metric: Metric, spans: Span[]) => void} */
function drawMetric(chart, { lines }, spans) {
  const curves = lines.map(({ points }) => {
    const levels = points.map(([mean = NaN, low = mean, high = mean], at) => ({ ...spans[at], mean, low, high }));
    return visibleLevels(chart, levels);
  });
  const low = Math.min(0, ...curves.flat().map((level) => level.low));
  const high = Math.max(0, ...curves.flat().map((level) => level.high));
  /** @type {(value: number) => string} */
  const short = (value) => (Math.abs(value) >= 1e6 ? value.toExponential(1) : figure(value));
  const place = chart.scale(low, high - low > 1e-300 ? high + (high - low) / 20 : low + 1, short);
  curves.forEach((levels, line) => drawCurve(chart, levels, place, colour(LINE_COLOURS[line])));
}

/** @type {(metric: Metric, spans: Span[], point: number) => (string | false)[] | null} */
function describePoint({ name, lines, highest }, spans, point) {
  if (point < 0) return null;
  const values = lines.map((line) => {
    const [mean = null, low, high] = line.points[point] ?? [];
    return `${line.name || name}: ${figure(mean)}${low === undefined ? "" : `, from ${figure(low)} to ${figure(high)}`}`;
  });
  return [period(spans[point]), ...values, Boolean(highest[point]) && `Highest: ${highest[point]}`];
}
