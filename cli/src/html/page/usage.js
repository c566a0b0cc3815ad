// The tables of calls, sites, files and regions.

import { sum } from "./data.js";
import { byId, element } from "./dom.js";
import { numberColumn, optional, showTable, textColumn } from "./table.js";
import { bytes, count, percent, seconds } from "./words.js";

/** @typedef {import("./data.js").Bucket} Bucket */

/** @param {import("./data.js").Summary} summary */
export function showUsage({ calls, sites, files, regions }) {
  const sortedBy = "Time";
  for (const [id, list] of Object.entries({ calls, sites, files, regions })) byId(id).hidden = list.total === 0;
  showTable(
    "calls-table",
    calls,
    [
      { ...textColumn("Call", (row) => row.name), className: "" },
      numberColumn("Time", (row) => row.seconds, seconds),
      numberColumn("Of the run", (row) => row.share, percent),
      numberColumn("Calls", (row) => row.count),
      numberColumn("Mean", (row) => (row.count > 0 ? row.seconds / row.count : null), seconds),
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
      { ...textColumn("Call", (row) => row.call), className: "" },
      numberColumn("Time", (row) => row.seconds, seconds),
      optional(numberColumn("Waiting", (row) => row.waiting_seconds, seconds)),
      optional(numberColumn("Transfer", (row) => row.transfer_seconds, seconds)),
      slowestRankColumn(),
      numberColumn("Computed before", (row) => row.compute_before_seconds, seconds),
      numberColumn("Calls", (row) => row.count),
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
  showTable(
    "files-table",
    files,
    [
      textColumn("File", (row) => row.name),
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
    ],
    { sortedBy },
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

/** @returns {import("./table.js").TableColumn<{ranks: string}>} */
function ranksColumn() {
  /** @type {(ranks: string) => string} */
  const brief = (ranks) => (ranks.length > 16 ? `${ranks.slice(0, ranks.lastIndexOf(",", 16) + 1)}…` : ranks);
  const show = (/** @type {{ranks: string}} */ { ranks }) => element("span", { title: ranks }, brief(ranks));
  return { title: "Ranks", value: (row) => row.ranks, show, className: "" };
}

/** @returns {import("./table.js").TableColumn<{max_rank_seconds: number, max_rank: number}>} */
function slowestRankColumn() {
  return {
    title: "Most on one rank",
    value: (row) => row.max_rank_seconds,
    show: (row) => `${seconds(row.max_rank_seconds)} on ${row.max_rank}`,
    className: "number",
  };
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
