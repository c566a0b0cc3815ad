// The map of ranks by time, coloured by what sets each rank's cluster apart.

import { Chart } from "./chart.js";
import { usedContrasts } from "./clusters.js";
import { colour, contrastKey, contrastRgb, css, withTheme } from "./colours.js";
import { clamp, partitionPoint, spanAt } from "./data.js";
import { byId, fill } from "./dom.js";
import { stepAmong, stepRanks } from "./keys.js";
import { count, counted, period, rankRange, sentences } from "./words.js";

/** @typedef {import("./data.js").Data} Data */
/** @typedef {{first: number, last: number}} Cells Some columns or rows; none if `last` is less. */

const FIRST_LETTER = "A".charCodeAt(0);
/** In pixels: the side of a block that stands for several cells, and the radius of a lone rank's mark. */
const BLOCK = 4;
const MARK = 3.5;
/** More would hide the map. */
const MOST_MARKS = 100;

/**
 * @param {Data} data
 * @param {import("./axis.js").Axis} time
 * @param {import("./axis.js").Axis} ranks
 * @param {import("./clusters.js").SelectedWindow} selected
 */
export function showMap(data, time, ranks, selected) {
  const { map, load, clusters, summary } = data;
  withTheme(() => fill("map-legend", ...usedContrasts(clusters).map(contrastKey)));
  const chart = new Chart(byId("map-chart"), {
    label: "Ranks by time, coloured by cluster",
    x: time,
    y: ranks,
    height: () => (map.ranksPerRow === 1 ? Math.max(summary.ranks, clamp(summary.ranks * 18, 54, 288)) : 360),
    draw(chart) {
      const isSummary = drawCells(chart, data);
      const marked = drawLoneRanks(chart, data);
      outline(chart, selected.window);
      const cell = `${counted(map.ranksPerRow, "rank")} and ${counted(load.windowsPerColumn, "window")}`;
      const note = sentences(
        "Each rank, top to bottom, has the colour of its cluster in each window.",
        "Dashes mark the window that is listed below.",
        isSummary && "Summarised: a block has the colour of most of its ranks, and a dot in that of the most unusual.",
        map.ranksPerRow * load.windowsPerColumn > 1 && `The finest cell on this page is ${cell}.`,
        marked > 0 && "Rings mark single ranks in very small clusters.",
        marked > MOST_MARKS && `Only the ${MOST_MARKS} most unusual in view have one; zoom in for the rest.`,
        map.loneLeftOut > 0 && `The ${count(map.loneLeftOut)} mildest in the run are shown only as dots.`,
      );
      fill("map-note", note);
    },
    describe: (chart, point) => describeLoneRank(chart, data, point) ?? describeCell(chart, data, point),
    step(chart, { x, y }, across, down) {
      const ranksInBlock = Math.max(1, Math.floor((ranks.length * BLOCK) / chart.height));
      return { x: stepAmong(load.columns, x, across), y: stepRanks(ranks, ranksInBlock, y, down) };
    },
    pick(chart, point) {
      const lone = loneRankAt(chart, data, point);
      selected.selectAt(lone ? clamp(chart.atX(point.x), lone[2], lone[3] - 1e-9) : chart.atX(point.x));
    },
  });
  selected.listeners.push(() => chart.redraw());
}

/**
 * How the view is cut into blocks. Each cell belongs to the block that its centre is in, so none is skipped.
 * @param {Chart} chart
 * @param {Data} data
 */
function blocksOf(chart, { map, load, summary }) {
  const { columns } = load;
  const inView = columns.filter(({ start, end }) => end > chart.atX(0) && start < chart.atX(chart.width));
  const cellHeight = (chart.height * map.ranksPerRow) / (chart.atY(chart.height) - chart.atY(0));
  const isSummary = map.ranksPerRow * load.windowsPerColumn > 1 || cellHeight < 1 || inView.length > chart.width;
  const side = isSummary ? BLOCK : 1;
  const rows = Array.from({ length: map.rows }, (_, row) => ({
    start: row * map.ranksPerRow,
    end: Math.min(summary.ranks, (row + 1) * map.ranksPerRow),
  }));
  /** @type {(spans: {start: number, end: number}[], from: number, to: number) => Cells} */
  const cellsBetween = (spans, from, to) => {
    const [first, next] = [from, to].map((limit) =>
      partitionPoint(spans, ({ start, end }) => (start + end) / 2 < limit),
    );
    if (next > first) return { first, last: next - 1 };
    const around = spanAt(spans, (from + to) / 2);
    return { first: Math.max(around, 0), last: around };
  };
  return {
    isSummary,
    side,
    cellHeight,
    rows,
    /** @type {(x: number) => Cells} */
    columnsAt: (x) => cellsBetween(columns, chart.atX(x), chart.atX(Math.min(x + side, chart.width))),
    /** @type {(y: number) => Cells} */
    rowsAt: (y) => cellsBetween(rows, chart.atY(y), chart.atY(Math.min(y + side, chart.height))),
  };
}

const contrastCounts = new Uint32Array(32);

/**
 * The commonest and the most unusual contrast in some cells.
 * @param {import("./data.js").RankMap} map
 * @param {Cells} columns
 * @param {Cells} rows
 */
function contrastsIn(map, columns, rows) {
  let [commonest, mostUnusual] = [0, 0];
  contrastCounts.fill(0);
  for (let column = columns.first; column <= columns.last; column++) {
    for (let cell = column * map.rows + rows.first; cell <= column * map.rows + rows.last; cell++) {
      const contrast = map.commonest.charCodeAt(cell) - FIRST_LETTER;
      if (++contrastCounts[contrast] > contrastCounts[commonest]) commonest = contrast;
      mostUnusual = Math.max(mostUnusual, map.mostUnusual.charCodeAt(cell) - FIRST_LETTER);
    }
  }
  return { commonest, mostUnusual };
}

/**
 * @param {Chart} chart
 * @param {Data} data
 * @returns {boolean} Whether some blocks stand for several ranks or windows.
 */
function drawCells(chart, data) {
  const { isSummary, side, cellHeight, rows, columnsAt, rowsAt } = blocksOf(chart, data);
  const palette = data.clusters.contrasts.map(contrastRgb);
  const blockRows = Array.from({ length: Math.ceil(chart.height / side) }, (_, block) => rowsAt(block * side));
  chart.raster((box) => {
    for (let x = 0; x < chart.width; x += side) {
      const columns = columnsAt(x);
      if (columns.last < columns.first) continue;
      blockRows.forEach((rows, block) => {
        const { commonest, mostUnusual } = contrastsIn(data.map, columns, rows);
        box(x, block * side, side, side, palette[commonest]);
        if (mostUnusual !== commonest) box(x + 1, block * side + 1, side - 2, side - 2, palette[mostUnusual]);
      });
    }
  });
  if (cellHeight >= 8 && !isSummary) {
    chart.pen.fillStyle = colour("card");
    rows.slice(1).forEach(({ start }) => chart.pen.fillRect(0, Math.round(chart.yOf(start)), chart.width, 1));
  }
  return isSummary;
}

/**
 * The lone ranks that are too small to see as cells, each with its place.
 * @param {Chart} chart
 * @param {Data} data
 */
function loneMarks(chart, { map, load, clusters }) {
  const isBinned = map.ranksPerRow * load.windowsPerColumn > 1;
  return map.lone.flatMap((lone) => {
    const [rank, contrast, start, end] = lone;
    const [left, right, top, bottom] = [chart.xOf(start), chart.xOf(end), chart.yOf(rank), chart.yOf(rank + 1)];
    const isInView = right > 0 && left < chart.width && bottom > 0 && top < chart.height;
    const [width, height] = [right - left, bottom - top];
    const isMild = clusters.contrasts[contrast].strength === 0;
    const isPlain = !isBinned && Math.min(width, height) >= (isMild ? 1 : BLOCK);
    return isInView && !isPlain ? [{ lone, left, right, y: clamp((top + bottom) / 2, MARK, chart.height - MARK) }] : [];
  });
}

/**
 * @param {Chart} chart
 * @param {Data} data
 * @returns {number} How many there are in view.
 */
function drawLoneRanks(chart, data) {
  const { pen } = chart;
  const palette = data.clusters.contrasts.map((contrast) => css(contrastRgb(contrast)));
  const marks = joined(loneMarks(chart, data));
  pen.strokeStyle = colour("text");
  for (const { lone, left, right, y } of marks.slice(0, MOST_MARKS).reverse()) {
    const width = Math.max(right - left, 2 * MARK);
    pen.beginPath();
    pen.roundRect((left + right - width) / 2, y - MARK, width, 2 * MARK, MARK);
    pen.fillStyle = palette[lone[1]];
    pen.fill();
    pen.stroke();
  }
  return marks.length;
}

/**
 * Joins the marks of one rank and contrast that would overlap. The most unusual stay first.
 * @param {ReturnType<typeof loneMarks>} marks
 */
function joined(marks) {
  /** @type {Map<string, typeof marks>} */
  const alike = new Map();
  for (const mark of marks) {
    const key = `${mark.lone[0]} ${mark.lone[1]}`;
    if (!alike.get(key)?.push(mark)) alike.set(key, [mark]);
  }
  return [...alike.values()].flatMap((series) => {
    const [first, ...rest] = series.sort((a, b) => a.left - b.left);
    const episodes = [first];
    for (const mark of rest) {
      const last = episodes[episodes.length - 1];
      if (mark.left - last.right < 2 * MARK) last.right = mark.right;
      else episodes.push(mark);
    }
    return episodes;
  });
}

/** @type {(chart: Chart, span: {start: number, end: number}) => void} */
function outline(chart, { start, end }) {
  const [left, right] = [chart.xOf(start), chart.xOf(end)];
  chart.pen.strokeStyle = colour("quiet");
  chart.pen.setLineDash([3, 3]);
  const margin = right - left < 2 * MARK ? MARK + 1 : 0;
  chart.pen.strokeRect(
    Math.round(left - margin) + 0.5,
    -1,
    Math.round(right - left + 2 * margin) - 1,
    chart.height + 2,
  );
}

/** @type {(chart: Chart, data: Data, point: import("./gestures.js").Point) => import("./data.js").LoneRank | undefined} */
const loneRankAt = (chart, data, { x, y }) =>
  loneMarks(chart, data).find((mark) => x > mark.left - MARK && x < mark.right + MARK && Math.abs(y - mark.y) <= MARK)
    ?.lone;

/** @type {(chart: Chart, data: Data, point: import("./gestures.js").Point) => string[] | null} */
function describeLoneRank(chart, data, point) {
  const lone = loneRankAt(chart, data, point);
  if (!lone) return null;
  const [rank, contrast, start, end] = lone;
  return [`rank ${rank}, ${period({ start, end })}`, data.clusters.contrasts[contrast].name];
}

/** @type {(chart: Chart, data: Data, point: import("./gestures.js").Point) => (string | false)[] | null} */
function describeCell(chart, data, { x, y }) {
  const blocks = blocksOf(chart, data);
  const [columns, rows] = [blocks.columnsAt(x - (x % blocks.side)), blocks.rowsAt(y - (y % blocks.side))];
  if (columns.last < columns.first || rows.last < rows.first) return null;
  const { commonest, mostUnusual } = contrastsIn(data.map, columns, rows);
  const { contrasts } = data.clusters;
  const [first, last] = [blocks.rows[rows.first].start, blocks.rows[rows.last].end - 1];
  const span = { start: data.load.columns[columns.first].start, end: data.load.columns[columns.last].end };
  return [
    `${rankRange(first, last)}, ${period(span)}`,
    blocks.isSummary ? `Mostly: ${contrasts[commonest].name}` : contrasts[commonest].name,
    mostUnusual !== commonest && `Also: ${contrasts[mostUnusual].name}`,
  ];
}
