// The matrix of who sends to whom, and the heaviest pairs.

import { Axis } from "./axis.js";
import { Chart } from "./chart.js";
import { blend, colour, css, rgb } from "./colours.js";
import { byId, controlById, fill, keyed } from "./dom.js";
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
  const { peers, summary } = data;
  const [all, measure] = [matrices(data), controlById("peers-measure")];
  for (const option of measure.querySelectorAll("option")) if (all[option.value].cells.length === 0) option.remove();
  byId("peers").hidden = measure.children.length === 0;
  if (byId("peers").hidden) return;
  const chart = new Chart(byId("peers-chart"), {
    label: "Matrix of senders and receivers",
    x: new Axis("rank", summary.ranks),
    y: new Axis("rank", summary.ranks),
    height: (chart) => Math.min(chart.width, 400),
    draw(chart) {
      const { note, ranksPerCell } = all[measure.value];
      drawMatrix(chart, all[measure.value]);
      fill(
        "peers-note",
        sentences(
          note,
          ranksPerCell > 1 &&
            `Summarised: a cell is the exact sum over ${ranksPerCell} senders and ${ranksPerCell} receivers.`,
          !summary.complete && "Only ranks that left totals count as senders.",
        ),
      );
    },
    describe(chart, { x, y }) {
      const { cells, ranksPerCell, lines } = all[measure.value];
      /** @type {(cell: number) => string} */
      const ranksOf = (cell) => rankRange(cell * ranksPerCell, Math.min(summary.ranks, (cell + 1) * ranksPerCell) - 1);
      /** @type {(cell: number[], margin: number) => boolean} */
      const isHit = (cell, margin) => {
        const [left, top, width, height] = boxOf(chart, cell, ranksPerCell);
        return x >= left - margin && x < left + width + margin && y >= top - margin && y < top + height + margin;
      };
      const cell = cells.findLast((cell) => isHit(cell, 0)) ?? cells.findLast((cell) => isHit(cell, LEAST_CELL));
      return cell ? lines(ranksOf(cell[0]), ranksOf(cell[1]), cell) : null;
    },
  });
  measure.onchange = () => chart.redraw();
  showTable(
    "peers-table",
    { rows: peers.heaviest, total: peers.pairs },
    [
      numberColumn("From", ([from]) => from, String),
      numberColumn("To", ([, to]) => to, String),
      numberColumn("Messages", ([, , messages]) => messages),
      numberColumn("Bytes", ([, , , size]) => size, bytes),
      numberColumn("Mean size", ([, , messages, size]) => size / Math.max(1, messages), bytes),
    ],
    { title: "The heaviest pairs", sortedBy: "Bytes" },
  );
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
