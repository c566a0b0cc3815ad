// The tables of calls, sites, files and regions, and of the calls that never returned.

import { sum } from "./data.js";
import { byId, element, fill } from "./dom.js";
import { numberColumn, optional, showTable, slowestRankColumn, textColumn } from "./table.js";
import { bytes, count, moment, percent, seconds } from "./words.js";

/** @typedef {import("./data.js").Bucket} Bucket */
/** @typedef {import("./data.js").CallRow} CallRow */

/** @param {import("./data.js").Summary} summary */
export function showUsage(summary) {
  const { calls, sites, files, fileSystems, regions, unfinished } = summary;
  const { headings } = summary.sentences;
  const sortedBy = "Time";
  for (const id of /** @type {const} */ (["calls", "sites", "files", "regions"])) {
    byId(id).hidden = summary[id].total === 0;
    fill(`${id}-heading`, headings[id]);
  }
  byId("unfinished").hidden = unfinished.total === 0;
  showTable(
    "unfinished-table",
    unfinished,
    [
      { ...textColumn("Call", (row) => row.call), className: "" },
      textColumn("Site", (row) => row.site || "unknown"),
      ranksColumn(),
      optional(ranksColumn("Waits for", (row) => row.peers)),
      numberColumn("Threads", (row) => row.threads),
      numberColumn(
        "First entered at",
        (row) => row.since,
        (time) => moment(time, 1e-3),
      ),
      numberColumn("Time so far, summed", (row) => row.seconds, seconds),
    ],
    { sortedBy: "Time so far, summed" },
  );
  showTable(
    "calls-table",
    calls,
    [
      { ...textColumn("Call", (row) => row.name), className: "" },
      ...timeColumns(),
      numberColumn("Of the run", (row) => (isOnlyNested(row) ? null : row.share), percent),
      ...countColumns(),
      numberColumn("Mean", meanSeconds, seconds),
      optional(numberColumn("Sent", (row) => row.bytes_sent || null, bytes)),
      optional(numberColumn("Received", (row) => row.bytes_received || null, bytes)),
      optional(numberColumn("Read", (row) => row.bytes_read || null, bytes)),
      optional(numberColumn("Written", (row) => row.bytes_written || null, bytes)),
    ],
    { sortedBy },
  );
  showTable(
    "sites-table",
    sites,
    [
      textColumn("Site", (row) => `${row.site} ${row.function ?? ""}`, siteCell),
      { ...textColumn("Call", (row) => row.call), className: "name" },
      ...timeColumns(),
      optional(numberColumn("Waiting", (row) => (isSplit(row) ? row.waiting_seconds : null), seconds)),
      optional(numberColumn("Transfer", (row) => (isSplit(row) ? row.transfer_seconds : null), seconds)),
      slowestRankColumn((/** @type {import("./data.js").Site} */ site) => isOnlyNested(site)),
      numberColumn(
        "Computed before",
        (row) => (isOnlyNested(row) || row.count === 0 ? null : row.compute_before_seconds),
        seconds,
      ),
      ...countColumns(),
      numberColumn(
        "Bytes",
        (it) => it.bytes_sent + it.bytes_received + it.bytes_read + it.bytes_written || null,
        bytes,
      ),
      histogramColumn(
        "Durations",
        (row) => row.durations_ns,
        (nanos) => seconds(nanos / 1e9),
      ),
      optional(histogramColumn("Sizes", (row) => row.sizes, bytes)),
      ranksColumn(),
    ],
    { sortedBy },
  );
  showTable("files-table", files, [textColumn("File", (row) => row.name), ...fileColumns()], { sortedBy });
  showTable(
    "file-systems-table",
    fileSystems,
    [
      textColumn("Mounted at", (row) => row.name),
      { ...textColumn("Type", (row) => row.type), className: "" },
      ...fileColumns(),
    ],
    { title: headings.fileSystems, sortedBy },
  );
  showTable(
    "regions-table",
    regions,
    [
      textColumn("Region", (row) => row.name),
      numberColumn("Time", (row) => row.seconds, seconds),
      slowestRankColumn(),
      numberColumn("Entered", (row) => row.count),
      ranksColumn(),
    ],
    { sortedBy },
  );
}

/**
 * The time of a POSIX call beneath MPI-IO is that of the MPI call around it.
 * @type {(row: CallRow) => boolean}
 */
const isOnlyNested = (row) => row.seconds === 0 && row.nested_seconds > 0;

/**
 * The time of some calls, such as those of MPI-IO, is not split. That does not mean that they never wait.
 * @type {(site: import("./data.js").Site) => boolean}
 */
const isSplit = (site) => (site.waiting_seconds ?? 0) + (site.transfer_seconds ?? 0) > 0;

/** @returns {import("./table.js").TableColumn<CallRow>[]} */
function timeColumns() {
  return [
    numberColumn("Time", (row) => (isOnlyNested(row) ? null : row.seconds), seconds),
    optional(numberColumn("Inside MPI", (row) => row.nested_seconds || null, seconds)),
  ];
}

/** @returns {import("./table.js").TableColumn<CallRow>[]} */
function countColumns() {
  return [
    numberColumn("Calls", (row) => row.count),
    optional(numberColumn("Unfinished", (row) => row.unfinished || null)),
  ];
}

/**
 * The time includes that of unfinished calls, whose length nobody knows.
 * @param {CallRow} row
 */
function meanSeconds({ seconds, nested_seconds, count, unfinished }) {
  return count > 0 && unfinished === 0 ? (seconds + nested_seconds) / count : null;
}

/** @returns {import("./table.js").TableColumn<import("./data.js").FileFigures>[]} */
function fileColumns() {
  return [
    numberColumn("Time", (row) => row.seconds, seconds),
    optional(numberColumn("Read", (row) => row.bytes_read || null, bytes)),
    optional(numberColumn("Reads", (row) => row.reads || null)),
    optional(numberColumn("Written", (row) => row.bytes_written || null, bytes)),
    optional(numberColumn("Writes", (row) => row.writes || null)),
    numberColumn("Other calls", (row) => row.other_operations),
    numberColumn("Sequential", (row) => row.sequential_share, percent),
    histogramColumn("Sizes", (row) => row.sizes, bytes),
    optional(textColumn("Through MPI-IO", mpiIoWords)),
    ranksColumn(),
  ];
}

/** @param {import("./data.js").Site} site */
function siteCell(site) {
  const inside = site.function?.replace(/(?<=\w)\(.*/, "") ?? "";
  const text = site.site.startsWith(inside) ? "" : ` ${inside}`;
  const name = element("span", { className: "quiet", title: site.function ?? "" }, text);
  return element("span", { title: site.file ?? site.module ?? "" }, site.site || "unknown", name);
}

/** @param {import("./data.js").FileFigures} file */
function mpiIoWords({ mpi_io: above, beneath_mpi: beneath }) {
  if (!above) return "";
  const served = beneath ? `, served by ${count(beneath.reads + beneath.writes)} POSIX calls` : "";
  return `${bytes(above.bytes_read + above.bytes_written)}${served}`;
}

/**
 * @template {{ranks: string}} Row
 * @param {(row: Row) => string} value
 * @returns {import("./table.js").TableColumn<Row>}
 */
function ranksColumn(title = "Ranks", value = (row) => row.ranks) {
  /** @type {(ranks: string) => string} */
  const brief = (ranks) => (ranks.length > 16 ? `${ranks.slice(0, ranks.lastIndexOf(",", 16) + 1)}…` : ranks);
  return { title, value, show: (row) => element("span", { title: value(row) }, brief(value(row))), className: "" };
}

/**
 * A bar for each power of two, and the range that the bars cover. It sorts by the median.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Bucket[]} bucketsOf
 * @param {(value: number) => string} format
 * @returns {import("./table.js").TableColumn<Row>}
 */
function histogramColumn(title, bucketsOf, format) {
  /** @param {Row} row */
  const value = (row) => {
    let half = sum(bucketsOf(row).map((bucket) => bucket.count)) / 2;
    return bucketsOf(row).find((bucket) => (half -= bucket.count) <= 0)?.to ?? null;
  };
  /** @param {Row} row */
  const show = (row) => {
    const buckets = bucketsOf(row);
    if (buckets.length === 0) return "";
    const powers = buckets.map((bucket) => Math.round(Math.log2(bucket.to + 1)));
    const tallest = Math.max(...buckets.map((bucket) => bucket.count));
    const bars = Array.from({ length: powers[powers.length - 1] - powers[0] + 1 }, (_, position) => {
      const [bar, bucket] = [element("span"), buckets[powers.indexOf(powers[0] + position)]];
      bar.style.height = bucket ? `max(1px, ${(100 * bucket.count) / tallest}%)` : "0";
      return bar;
    });
    const lines = buckets.map((bucket) => `${format(bucket.from)} to ${format(bucket.to)}: ${count(bucket.count)}`);
    const range = element("span", {}, `${format(buckets[0].from)} – ${format(buckets[buckets.length - 1].to)}`);
    const histogram = element("span", { className: "histogram" }, ...bars);
    return element("span", { className: "spread", title: lines.join("\n") }, histogram, range);
  };
  return { title, value, show, className: "" };
}
