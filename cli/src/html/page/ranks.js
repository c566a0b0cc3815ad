// Each rank's time over the whole run, the groups of ranks, the kernel's figures and the imbalance table.

import { Axis } from "./axis.js";
import { Chart } from "./chart.js";
import { splitColumn } from "./clusters.js";
import { PARTS, colour, partKeys } from "./colours.js";
import { sum } from "./data.js";
import { byId, fill, keyed } from "./dom.js";
import { stepRanks } from "./keys.js";
import { numberColumn, optional, showTable, textColumn, whole } from "./table.js";
import { bytes, figure, percent, rankRange, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Group} Group */

/** @param {import("./data.js").Summary} summary */
export function showRanks(summary) {
  const { bars, ranksPerBar } = summary;
  byId("ranks").hidden = !bars.some(Boolean);
  if (byId("ranks").hidden) return;
  fill(
    "ranks-legend",
    ...partKeys((part) => bars.some((bar) => bar && bar.parts[part] > 0)),
    ranksPerBar > 1 ? keyed("var(--more)", "Most computation of any rank in the bar") : "",
  );
  fill(
    "ranks-note",
    sentences(
      "From the end of MPI_Init to the start of MPI_Finalize, by rank.",
      ranksPerBar > 1 && `Summarised: a bar is the mean of ${ranksPerBar} ranks.`,
      bars.includes(null) && "Ranks without a bar left no totals.",
    ),
  );
  new Chart(byId("ranks-chart"), {
    label: "Each rank's computation, I/O and MPI time",
    x: new Axis("rank", summary.ranks, "bars"),
    height: () => 140,
    draw: (chart) => drawBars(chart, summary),
    step: ({ plan }, { x, y }, across) => ({ x: stepRanks(plan.x, ranksPerBar, x, across), y }),
    describe(chart, { x }) {
      const position = Math.floor(chart.atX(x) / ranksPerBar);
      const bar = bars[position];
      if (!bar) return null;
      const node = bar.node ? ` on ${bar.node}` : "";
      const ranks = rankRange(position * ranksPerBar, Math.min(summary.ranks, (position + 1) * ranksPerBar) - 1);
      return [
        ranksPerBar > 1 ? ranks : ranks + node,
        ...bar.parts.map(
          (time, part) => time > 0 && `${PARTS[part].name} ${percent(time / bar.wall)}, ${seconds(time)}`,
        ),
        ranksPerBar > 1 &&
          `Computation from ${seconds(bar.least)} to ${seconds(bar.most)} (rank ${bar.busiest}${node})`,
      ];
    },
  });
  showGroups(summary);
  showKernel(summary.kernel);
  showImbalance(summary.imbalance);
}

/** @type {(chart: Chart, summary: import("./data.js").Summary) => void} */
function drawBars(chart, { bars, ranksPerBar, ranks }) {
  const { pen } = chart;
  const tallest = Math.max(1e-9, ...bars.map((bar) => (bar ? Math.max(bar.most, sum(bar.parts)) : 0)));
  const place = chart.scale(0, tallest, (value) => `${figure(value)} s`);
  const [peak, ...colours] = ["more", ...PARTS.map((part) => part.colour)].map(colour);
  bars.forEach((bar, position) => {
    if (!bar) return;
    const [left, right] = [position, position + 1].map((edge) =>
      Math.round(chart.xOf(Math.min(ranks, edge * ranksPerBar))),
    );
    const width = right - left > 5 ? right - left - Math.ceil((right - left) / 12) : Math.max(1, right - left);
    let below = 0;
    bar.parts.forEach((time, part) => {
      pen.fillStyle = colours[part];
      pen.fillRect(left, place(below + time), width, place(below) - place(below + time));
      below += time;
    });
  });
  pen.fillStyle = peak;
  bars.forEach((bar, position) => {
    const [left, right] = [position, position + 1].map((edge) => chart.xOf(edge * ranksPerBar));
    if (bar && ranksPerBar > 1) pen.fillRect(left, place(bar.most) - 1, Math.max(2, right - left), 2);
  });
}

/** @param {import("./data.js").Summary} summary */
function showGroups({ groups, sentences }) {
  showTable(
    "group-table",
    groups,
    [
      textColumn("Ranks", (row) => row.ranks),
      numberColumn("Size", (row) => row.size),
      splitColumn((row) => row.shares),
      numberColumn("Computes", (row) => row.compute_share, percent),
      ...PARTS.flatMap(({ name, isIo }, part) =>
        isIo ? [optional(numberColumn(name, (/** @type {Group} */ row) => row.shares?.[part] ?? null, percent))] : [],
      ),
      numberColumn("Calls", (row) => row.calls),
      optional(numberColumn("Sent", (row) => row.bytes_sent, bytes)),
      optional(numberColumn("Received", (row) => row.bytes_received, bytes)),
      optional(numberColumn("Read", (row) => row.bytes_read, bytes)),
      optional(numberColumn("Written", (row) => row.bytes_written, bytes)),
    ],
    { title: sentences.headings.groups, sortedBy: "Computes" },
  );
}

/** @param {import("./data.js").Summary["kernel"]} ranks */
function showKernel(ranks) {
  showTable(
    "kernel-table",
    ranks,
    [
      numberColumn("Rank", (row) => row.rank, String),
      numberColumn("Computation", (row) => row.compute, seconds),
      numberColumn("Running", (row) => row.cpu, seconds),
      numberColumn("Run queue", (row) => row.runqueue, seconds),
      numberColumn("Blocked", (row) => row.blocked, seconds),
      optional(numberColumn("Other threads", (row) => row.threads, seconds)),
      optional(numberColumn("Throttled", (row) => row.throttled, seconds)),
      numberColumn("Page faults", (row) => row.faults),
      numberColumn("Peak memory", (row) => row.peakRss, bytes),
      textColumn("Processors", (row) => row.cpus ?? "–"),
    ],
    {
      title: "Running, in the run queue and blocked: each main thread's whole time, MPI included",
      sortedBy: "Computation",
    },
  );
}

/** @param {import("./data.js").Summary["imbalance"]} imbalance */
function showImbalance(imbalance) {
  /** @type {{name: string, key: import("./data.js").SplitName}[]} */
  const rows = [
    { name: "Computation, with POSIX I/O", key: "computation" },
    { name: "MPI", key: "mpi" },
    { name: "Computation, without MPI_Init and MPI_Finalize", key: "kernel_computation" },
    { name: "MPI, without MPI_Init and MPI_Finalize", key: "kernel_mpi" },
  ];
  showTable(
    "imbalance-table",
    whole(rows),
    [
      textColumn("Time", (row) => row.name),
      numberColumn("Mean", (row) => imbalance.seconds.mean[row.key], seconds),
      numberColumn("Mean share", (row) => imbalance.share.mean[row.key], percent),
      numberColumn("Minimum", (row) => imbalance.seconds.min[row.key], seconds),
      numberColumn("Maximum", (row) => imbalance.seconds.max[row.key], seconds),
      numberColumn("Deviation", (row) => imbalance.seconds.stddev[row.key], seconds),
      numberColumn("Load balance", (row) => imbalance.seconds.load_balance[row.key], percent),
    ],
    { title: "Load imbalance over each process's whole life, as TAU PerfExplorer defines it" },
  );
}
