// The matrix of who sends to whom, and the heaviest pairs.

import { remembered } from "./address.js";
import { Axis } from "./axis.js";
import { Chart } from "./chart.js";
import { blend, colour, css, rgb } from "./colours.js";
import { byId, controlById, fill, keyed } from "./dom.js";
import { stepRanks } from "./keys.js";
import { numberColumn, showTable } from "./table.js";
import { bytes, counted, rankRange, seconds, sentences } from "./words.js";

/**
 * Cells begin with their row and column. `field` is the place of the amount that they are shaded by.
 * @typedef {{cells: number[][], ranksPerCell: number, field: number, format: (value: number) => string,
 *   note: string, lines: (from: string, to: string, cell: number[]) => string[]}} Matrix
 */

/** In pixels, so that one pair among many ranks is still seen. */
const LEAST_CELL = 2;
const SHADES = 32;

/** @type {(data: import("./data.js").Data) => Record<string, Matrix>} */
function matrices({ peers, waits }) {
  /** @type {Omit<Matrix, "field" | "format">} */
  const traffic = {
    ...peers,
    note: "Point-to-point messages of all ranks, from the sender on the left to the receiver below.",
    lines: (from, to, cell) => [`${from} to ${to}`, counted(cell[2], "message"), bytes(cell[3])],
  };
  return {
    bytes: { ...traffic, field: 3, format: bytes },
    messages: { ...traffic, field: 2, format: (value) => counted(value, "message") },
    waiting: {
      cells: (waits?.cells ?? []).map(([rank, partner, time]) => [rank, partner, time * 1e9]),
      ranksPerCell: waits?.ranksPerCell ?? 1,
      field: 2,
      format: (nanos) => seconds(nanos / 1e9),
      note: `How long the rank on the left waited for the rank below, collectives included (${waits?.method}).`,
      lines: (from, to, cell) => [`${from} waited for ${to}`, seconds(cell[2] / 1e9)],
    },
  };
}

/** @param {import("./data.js").Data} data */
export function showPeers(data) {
  const { summary } = data;
  const [all, measure] = [matrices(data), controlById("peers-measure")];
  for (const option of measure.querySelectorAll("option")) if (all[option.value].cells.length === 0) option.remove();
  byId("peers").hidden = measure.children.length === 0;
  if (byId("peers").hidden) return;
  /** @param {number} cell */
  const ranksOf = (cell) => {
    const { ranksPerCell } = all[measure.value];
    return rankRange(cell * ranksPerCell, Math.min(summary.ranks, (cell + 1) * ranksPerCell) - 1);
  };
  const chart = new Chart(byId("peers-chart"), {
    label: "Matrix of senders and receivers",
    x: new Axis("rank", summary.ranks, "columns"),
    y: new Axis("rank", summary.ranks, "rows"),
    height: (chart) => Math.min(chart.width, 400),
    draw(chart) {
      const { note, ranksPerCell } = all[measure.value];
      drawMatrix(chart, all[measure.value]);
      fill(
        "peers-note",
        sentences(
          note,
          ranksPerCell > 1 && `Summarised: a cell is the sum over ${ranksPerCell} by ${ranksPerCell} ranks.`,
          !summary.complete && "Only ranks that left totals count as senders.",
        ),
      );
    },
    describe(chart, { x, y }) {
      const { cells, ranksPerCell, lines } = all[measure.value];
      /** @type {(cell: number[], margin: number) => boolean} */
      const isHit = (cell, margin) => {
        const [left, top, width, height] = boxOf(chart, cell, ranksPerCell);
        return x >= left - margin && x < left + width + margin && y >= top - margin && y < top + height + margin;
      };
      const cell = cells.findLast((cell) => isHit(cell, 0)) ?? cells.findLast((cell) => isHit(cell, LEAST_CELL));
      return cell ? lines(ranksOf(cell[0]), ranksOf(cell[1]), cell) : null;
    },
    step: (chart, cursor, across, down) => stepToCell(chart.plan.x, all[measure.value], cursor, across, down),
    read(_, { x, y }) {
      const { cells, ranksPerCell, lines } = all[measure.value];
      const [from, to] = [y, x].map((rank) => Math.floor(rank / ranksPerCell));
      const cell = cells.find((cell) => cell[0] === from && cell[1] === to);
      return { lines: lines(ranksOf(from), ranksOf(to), cell ?? [from, to, 0, 0]) };
    },
  });
  const choices = [...measure.querySelectorAll("option")].map((option) => option.value);
  /** @param {string} choice */
  const choose = (choice) => {
    measure.value = choices.includes(choice) ? choice : choices[0];
    chart.redraw();
    showPairs(data, measure.value);
  };
  const note = remembered("measure", choose);
  measure.onchange = () => {
    choose(measure.value);
    note(measure.value === choices[0] ? "" : measure.value);
  };
}

/** @type {(data: import("./data.js").Data, measure: string) => void} */
function showPairs({ peers, waits }, measure) {
  /** @type {(title: string, field: number, format?: (value: number) => string) => import("./table.js").TableColumn<number[]>} */
  const column = (title, field, format) => numberColumn(title, (pair) => pair[field], format);
  const key = `${measure}-pairs`;
  if (waits && measure === "waiting") {
    const columns = [column("Rank", 0, String), column("Waited for", 1, String), column("Time", 2, seconds)];
    const title = `The pairs with most waiting (${waits.method})`;
    return showTable("peers-table", waits.pairs, columns, { title, sortedBy: "Time", key });
  }
  const [sortedBy, field, other] = measure === "messages" ? ["Messages", 2, 3] : ["Bytes", 3, 2];
  // The page holds the heaviest by either measure. Further down, each list would have holes.
  const rows = [...peers.heaviest].sort((a, b) => b[field] - a[field] || b[other] - a[other]).slice(0, peers.listed);
  showTable(
    "peers-table",
    { rows, total: peers.pairs },
    [
      column("From", 0, String),
      column("To", 1, String),
      column("Messages", 2),
      column("Bytes", 3, bytes),
      numberColumn("Mean size", ([, , messages, size]) => size / Math.max(1, messages), bytes),
    ],
    { title: `The pairs with most ${measure}`, sortedBy, key },
  );
}

/**
 * Most of a matrix is empty, so across a row the cursor goes from one filled cell to the next.
 * @type {(axis: Axis, matrix: Matrix, cursor: import("./keys.js").Cursor, across: number, down: number) => import("./keys.js").Cursor}
 */
function stepToCell(axis, { cells, ranksPerCell }, { x, y }, across, down) {
  const [row, column] = [y, x].map((rank) => Math.floor(rank / ranksPerCell));
  const ahead = cells.filter(([from, to]) => from === row && (to - column) * across > 0);
  const distance = ahead.length > 0 ? Math.min(...ahead.map(([, to]) => Math.abs(to - column))) : 0;
  return { x: stepRanks(axis, ranksPerCell, x, across * distance), y: stepRanks(axis, ranksPerCell, y, down) };
}

/** @type {(chart: Chart, cell: number[], ranksPerCell: number) => [number, number, number, number]} */
function boxOf(chart, [from, to], ranksPerCell) {
  const [left, top] = [Math.round(chart.xOf(to * ranksPerCell)), Math.round(chart.yOf(from * ranksPerCell))];
  const width = Math.round(chart.xOf((to + 1) * ranksPerCell)) - left;
  const height = Math.round(chart.yOf((from + 1) * ranksPerCell)) - top;
  return [left, top, Math.max(LEAST_CELL, width), Math.max(LEAST_CELL, height)];
}

/**
 * Shades on a log scale, and draws the heavier cells over the lighter.
 * @param {Chart} chart
 * @param {Matrix} matrix
 */
function drawMatrix(chart, { cells, ranksPerCell, field, format }) {
  cells.sort((a, b) => a[field] - b[field]);
  const [least, most] = [cells[0][field], cells[cells.length - 1][field]];
  // Amounts that are nearly equal must look it.
  const range = Math.max(Math.log(10), Math.log((most + 1) / (least + 1)));
  const shades = Array.from({ length: SHADES + 1 }, (_, at) =>
    blend(rgb("page"), rgb("accent"), 1 - (0.8 * at) / SHADES),
  );
  /** @type {(value: number) => number[]} */
  const shade = (value) => shades[Math.round((Math.log((most + 1) / (value + 1)) / range) * SHADES)];

  chart.pen.fillStyle = colour("page");
  chart.pen.fillRect(0, 0, chart.width, chart.height);
  chart.raster((box) => {
    for (const cell of cells) {
      const [left, top, width, height] = boxOf(chart, cell, ranksPerCell);
      const gap = Math.min(width, height) > 8 ? 1 : 0;
      const [x, y] = [Math.max(0, left), Math.max(0, top)];
      box(x, y, left + width - gap - x, top + height - gap - y, shade(cell[field]));
    }
  });
  const samples = [least, Math.round(Math.sqrt((least + 1) * (most + 1)) - 1), most];
  const keys = new Map(samples.map((value) => [format(value), css(shade(value))]));
  fill("peers-legend", ...[...keys].map(([name, swatch]) => keyed(swatch, name)));
}
