// The tables of who waits for whom.

import { byId, fill } from "./dom.js";
import { numberColumn, optional, showTable, textColumn } from "./table.js";
import { percent, seconds, sentences } from "./words.js";

/** @param {import("./data.js").Waits | null} waits */
export function showWaits(waits) {
  byId("waits").hidden = !waits || waits.ranks.total + waits.sentences.length === 0;
  if (!waits) return;
  const { method, ranks, path } = waits;
  fill("waits-note", sentences(...waits.sentences));
  showTable(
    "waits-table",
    ranks,
    [
      numberColumn("Rank", (row) => row.rank, String),
      numberColumn("Made others wait", (row) => row.caused, seconds),
      numberColumn("Waiting", (row) => row.waiting, seconds),
      numberColumn("Transfer", (row) => row.transfer, seconds),
      optional(numberColumn("Not split", (row) => row.unsplit, seconds)),
    ],
    { title: `Each rank's MPI time, and the waiting that began with it (${method})`, sortedBy: "Made others wait" },
  );
  if (!path) return;
  /** @type {import("./table.js").TableColumn<{seconds: number}>[]} */
  const times = [
    numberColumn("Time", (row) => row.seconds, seconds),
    numberColumn("Share", (row) => row.seconds / path.seconds, percent),
  ];
  showTable("path-ranks-table", path.ranks, [numberColumn("Rank", (row) => row.rank, String), ...times], {
    title: `The critical path by rank (${method})`,
    sortedBy: "Time",
  });
  showTable("path-functions-table", path.functions, [textColumn("Function", (row) => row.name), ...times], {
    title: "The critical path by function (estimated from samples)",
    sortedBy: "Time",
  });
}
