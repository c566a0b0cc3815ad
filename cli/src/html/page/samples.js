// The tables that come from the stack samples, and the stacks of the ranks that are stuck.

import { byId, fill } from "./dom.js";
import { numberColumn, showTable, slowestRankColumn, textColumn } from "./table.js";
import { counted, seconds } from "./words.js";

/** @param {import("./data.js").Summary} summary */
export function showSampleTables({ functions, callPaths, sentences: { sampling, headings }, stacks }) {
  fill("sampling-note", sampling.join(" "));
  showTable(
    "functions-table",
    functions,
    [
      textColumn("Function", (row) => row.function),
      textColumn("Hottest line", (row) => row.site ?? ""),
      numberColumn("Self", (row) => row.self_seconds, seconds),
      numberColumn("Total", (row) => row.total_seconds, seconds),
      slowestRankColumn(),
      numberColumn("Samples", (row) => row.self_samples),
    ],
    { title: headings.functions, sortedBy: "Self" },
  );
  showTable(
    "call-paths-table",
    callPaths,
    [
      { ...textColumn("Call", (row) => row.call), className: "" },
      numberColumn("Time", (row) => row.seconds, seconds),
      numberColumn("Samples", (row) => row.samples),
      textColumn("Callers, innermost first", (row) => row.callers),
    ],
    { title: headings.callPaths, sortedBy: "Time" },
  );
  byId("stacks").hidden = stacks.total === 0;
  const more =
    stacks.total > stacks.rows.length ? [`and ${counted(stacks.total - stacks.rows.length, "more line")}`] : [];
  fill("stack-tree", [...stacks.rows, ...more].join("\n"));
}
