// The efficiencies, for the whole run and over time.

import { Chart } from "./chart.js";
import { colour } from "./colours.js";
import { drawCurve, fillSpan, visibleLevels } from "./curve.js";
import { spanAt } from "./data.js";
import { byId, element, fill, keyed } from "./dom.js";
import { stepAmong } from "./keys.js";
import { percent, period, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Column} Column */

/** @type {{name: string, colour: string, of: (column: Column) => number, lowest?: (column: Column) => number}[]} */
const EFFICIENCY_LINES = [
  { name: "Communication", colour: "collective", of: (column) => column.maxCompute / column.wall },
  {
    name: "Load balance",
    colour: "more",
    of: (column) => column.meanCompute / column.maxCompute,
    lowest: (column) => column.lowestBalance ?? 1,
  },
];

/**
 * @param {import("./data.js").Data} data
 * @param {import("./axis.js").Axis} time
 * @param {(time: number) => void} selectWindow
 */
export function showEfficiency({ summary, load, waits }, time, selectWindow) {
  const { efficiency, nodeBalance } = summary;
  const { columns, windowsPerColumn } = load;
  const isHeldKnown = summary.alerts.rows.every((alert) => alert.held !== null);
  const figures = [
    figureCard("Parallel", efficiency.parallel, "load balance × communication"),
    figureCard("Load balance", efficiency.load_balance, "mean / most computation"),
    figureCard("By window", efficiency.load_balance_windowed, "sees a moving straggler"),
    figureCard("Communication", efficiency.communication, "most computation / wall"),
  ];
  if (efficiency.serialisation !== null) {
    figures.push(
      figureCard("Serialisation", efficiency.serialisation, `if transfer were free, ${waits?.method}`),
      figureCard("Transfer", efficiency.transfer, "the rest of communication"),
    );
  }
  if (summary.notableThreads !== null) {
    figures.push(figureCard("Threads", summary.notableThreads, "work / their time, estimated"));
  }
  if (nodeBalance) {
    figures.push(
      figureCard("Between nodes", nodeBalance.between_nodes, `the busiest is ${nodeBalance.busiest_node}`),
      figureCard("Within nodes", nodeBalance.within_nodes, "the rest of the load balance"),
    );
  }
  fill("efficiency-figures", ...figures);
  fill("crowding", summary.sentences.crowding ?? "");
  if (columns.length === 0) return fill("efficiency-note", "The run holds no window.");

  fill(
    "efficiency-legend",
    keyed("var(--computation)", "Parallel efficiency: the share of time spent computing"),
    columns.some((column) => column.meanIo > column.wall / 200) ? keyed("var(--io)", "POSIX I/O") : "",
    ...EFFICIENCY_LINES.map((line) => keyed(`var(--${line.colour})`, line.name)).reverse(),
    columns.some(hasAlert)
      ? keyed("var(--more-traffic)", isHeldKnown ? "An alert's condition held" : "An alert fired")
      : "",
  );
  fill(
    "efficiency-note",
    sentences(
      `Windows of ${seconds(summary.interval)}${windowsPerColumn > 1 ? `, summarised ${windowsPerColumn} at a time` : ""}.`,
      columns.length > 300 && "Where they are too many to tell apart, a line is their mean and a band their range.",
      "Drag across any chart to zoom, shift-drag to pan, double-click to see all.",
    ),
  );
  new Chart(byId("efficiency-chart"), {
    label: "The efficiencies over time",
    x: time,
    height: () => 130,
    draw: (chart) => drawEfficiency(chart, columns),
    describe(chart, { x }) {
      const column = columns[spanAt(columns, chart.atX(x))];
      return column ? describeColumn(column, windowsPerColumn > 1, summary.alerts.rows) : null;
    },
    step: (_, { x, y }, across) => ({ x: stepAmong(columns, x, across), y }),
    pick: (chart, { x }) => selectWindow(chart.atX(x)),
  });
}

/** @type {(name: string, share: number | null, meaning: string) => HTMLElement} */
const figureCard = (name, share, meaning) =>
  element(
    "div",
    {},
    element("span", { className: "big" }, percent(share)),
    ` ${name}`,
    element("div", { className: "note" }, meaning),
  );

/** @type {(column: Column, isSummary: boolean, alerts: {text: string}[]) => (string | false)[]} */
const describeColumn = (column, isSummary, alerts) => [
  period(column),
  `Parallel ${percent(column.meanCompute / column.wall)}`,
  ...EFFICIENCY_LINES.map((line) => `${line.name} ${percent(line.of(column))}`).reverse(),
  `MPI and MPI-IO ${percent(column.meanMpi / column.wall)}, POSIX I/O ${percent(column.meanIo / column.wall)}`,
  column.meanWaiting !== null &&
    column.meanTransfer !== null &&
    `Waiting ${percent(column.meanWaiting / column.wall)}, transfer ${percent(column.meanTransfer / column.wall)} of the time (estimated)`,
  column.withoutTransfer !== null &&
    `Serialisation ${percent(column.maxCompute / column.withoutTransfer)} × transfer ${percent(column.withoutTransfer / column.wall)}`,
  isSummary && `The least balanced window has ${percent(column.lowestBalance)}`,
  column.maxCompute > 0 && `Busiest: rank ${column.busiest}`,
  column.alerted && "An alert fired",
  ...column.held.map(([alert, time]) => `Held for ${seconds(time)} of this: ${alerts[alert]?.text ?? "an alert"}`),
];

/** @type {(column: Column) => boolean} */
const hasAlert = (column) => column.alerted || column.held.length > 0;

/**
 * @param {Chart} chart
 * @param {Column[]} columns
 */
function drawEfficiency(chart, columns) {
  const place = chart.scale(0, 1, percent);
  /** @type {(of: (column: Column) => number, lowest?: (column: Column) => number) => import("./curve.js").Level[]} */
  const levels = (of, lowest = of) =>
    visibleLevels(
      chart,
      columns.map((it) => ({ start: it.start, end: it.end, mean: of(it), low: lowest(it), high: of(it) })),
    );

  const computing = levels((column) => column.meanCompute / column.wall);
  const io = levels((column) => column.meanIo / column.wall);
  chart.pen.globalAlpha = 0.75;
  chart.pen.fillStyle = colour("computation");
  computing.forEach((level) => fillSpan(chart, level, place(level.mean), place(0)));
  chart.pen.fillStyle = colour("io");
  computing.forEach((level, at) => fillSpan(chart, level, place(level.mean + io[at]?.mean), place(level.mean)));
  for (const line of EFFICIENCY_LINES) drawCurve(chart, levels(line.of, line.lowest), place, colour(line.colour));

  Object.assign(chart.pen, { fillStyle: colour("more-traffic"), globalAlpha: 1 });
  for (const column of columns) if (hasAlert(column)) fillSpan(chart, column, chart.height - 7, chart.height);
}
