// The efficiencies, for the whole run and over time.

import { Chart } from "./chart.js";
import { colour } from "./colours.js";
import { spanAt } from "./data.js";
import { byId, element, fill, keyed } from "./dom.js";
import { percent, period, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Column} Column */

/** @type {{name: string, colour: string, of: (column: Column) => number}[]} */
const EFFICIENCY_LINES = [
  { name: "Communication", colour: "collective", of: (column) => column.maxCompute / column.wall },
  { name: "Load balance", colour: "more", of: (column) => column.meanCompute / column.maxCompute },
];

/**
 * @param {import("./data.js").Data} data
 * @param {import("./axis.js").Axis} time
 * @param {(time: number) => void} selectWindow
 */
export function showEfficiency({ summary, load }, time, selectWindow) {
  const { efficiency, nodeBalance } = summary;
  const { columns, windowsPerColumn } = load;
  const figures = [
    figureCard("Parallel", efficiency.parallel, "load balance × communication"),
    figureCard("Load balance", efficiency.load_balance, "mean over most computation"),
    figureCard("By window", efficiency.load_balance_windowed, "also sees a straggler that moves"),
    figureCard("Communication", efficiency.communication, "most computation over wall time"),
  ];
  if (nodeBalance) {
    figures.push(
      figureCard("Between nodes", nodeBalance.between_nodes, `the busiest is ${nodeBalance.busiest_node}`),
      figureCard("Within nodes", nodeBalance.within_nodes, "the rest of the load balance"),
    );
  }
  fill("efficiency-figures", ...figures);
  if (columns.length === 0) return fill("efficiency-note", "The run holds no window.");

  fill(
    "efficiency-legend",
    keyed("var(--computation)", "Parallel efficiency: the share of time spent computing"),
    columns.some((column) => column.meanIo > column.wall / 200) ? keyed("var(--io)", "Time in file I/O") : "",
    ...EFFICIENCY_LINES.map((line) => keyed(`var(--${line.colour})`, line.name)).reverse(),
    columns.some((column) => column.alerted) ? keyed("var(--more-traffic)", "Alert") : "",
  );
  fill(
    "efficiency-note",
    sentences(
      `Windows of ${seconds(summary.interval)}${windowsPerColumn > 1 ? `, summarised ${windowsPerColumn} at a time` : ""}.`,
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
      return column ? describeColumn(column, windowsPerColumn > 1) : null;
    },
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

/** @type {(column: Column, isSummary: boolean) => (string | false)[]} */
const describeColumn = (column, isSummary) => [
  period(column),
  `Parallel ${percent(column.meanCompute / column.wall)}`,
  ...EFFICIENCY_LINES.map((line) => `${line.name} ${percent(line.of(column))}`).reverse(),
  `In MPI ${percent(column.meanMpi / column.wall)}, in file I/O ${percent(column.meanIo / column.wall)}`,
  isSummary && `The least balanced window has ${percent(column.lowestBalance)}`,
  `Busiest: rank ${column.busiest}`,
  column.alerted && "An alert fired",
];

/**
 * @param {Chart} chart
 * @param {Column[]} all
 */
function drawEfficiency(chart, all) {
  const { pen, plan } = chart;
  const columns = all.filter((column) => column.end > plan.x.start && column.start < plan.x.end);
  const place = chart.scale(0, 1, percent);
  /** @type {(name: string, low: (column: Column) => number, high: (column: Column) => number) => void} */
  const area = (name, low, high) => {
    pen.beginPath();
    for (const column of columns) {
      const [x, y] = [chart.xOf(column.start), place(high(column) / column.wall)];
      pen.rect(x, y, chart.xOf(column.end) - x, place(low(column) / column.wall) - y);
    }
    pen.fillStyle = colour(name);
    pen.fill();
  };
  pen.globalAlpha = 0.75;
  area(
    "computation",
    () => 0,
    (column) => column.meanCompute,
  );
  area(
    "io",
    (column) => column.meanCompute,
    (column) => column.meanCompute + column.meanIo,
  );
  pen.globalAlpha = 1;

  for (const line of EFFICIENCY_LINES) {
    drawSteps(
      chart,
      columns,
      columns.map((column) => place(line.of(column))),
      colour(line.colour),
    );
  }
  pen.fillStyle = colour("more");
  for (const column of columns) {
    // A summary must not smooth away one bad window.
    const [mean, lowest] = [place(column.meanCompute / column.maxCompute), place(column.lowestBalance ?? NaN)];
    if (lowest > mean + 3) pen.fillRect(chart.xOf((column.start + column.end) / 2), mean, 1, lowest - mean);
  }
  pen.fillStyle = colour("more-traffic");
  for (const { start, end } of columns.filter((column) => column.alerted)) {
    pen.fillRect(chart.xOf(start), chart.height - 6, Math.max(3, chart.xOf(end) - chart.xOf(start)), 6);
  }
}

/**
 * A line that is level across each span, and broken where there is no value.
 * @param {Chart} chart
 * @param {{start: number, end: number}[]} spans
 * @param {number[]} heights
 * @param {string} stroke
 */
export function drawSteps(chart, spans, heights, stroke) {
  const { pen } = chart;
  pen.beginPath();
  spans.forEach(({ start, end }, at) => {
    if (!Number.isFinite(heights[at])) return;
    if (Number.isFinite(heights[at - 1])) pen.lineTo(chart.xOf(start), heights[at]);
    else pen.moveTo(chart.xOf(start), heights[at]);
    pen.lineTo(chart.xOf(end), heights[at]);
  });
  Object.assign(pen, { strokeStyle: stroke, lineWidth: spans.length > chart.width / 3 ? 1 : 2, lineJoin: "bevel" });
  pen.stroke();
}
