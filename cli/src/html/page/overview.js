// The page's words: what ran, what was found, and the facts of the run.

import { byId, element, fill } from "./dom.js";
import { bytes, count, counted, percent, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Summary} Summary */

/** @param {Summary} summary */
export function showHeader(summary) {
  const { ending, trace } = summary;
  fill("command", summary.command || summary.programs || summary.directory);
  const nodes = summary.nodes > 0 ? ` on ${counted(summary.nodes, "node")}` : "";
  const started = `${new Date(summary.started * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  fill("job", `${counted(summary.ranks, "rank")}${nodes} · ${seconds(summary.wallSeconds)} · started ${started}`);

  const lastSeen = summary.lastSeen ? [summary.lastSeen] : [];
  const troubles = [
    ...(summary.complete ? ending.caveats : []),
    ...summary.faults.rows.map((fault) => `On ranks ${fault.ranks}: ${fault.text}`),
    ...summary.damage.rows,
    ...(trace.events_lost > 0 ? [`Events that should have been kept were lost: ${count(trace.events_lost)}.`] : []),
    ...(trace.missing ? [`The traces of ranks ${trace.missing} are not in the directory.`] : []),
  ];
  fill(
    "banners",
    summary.settings.simulated ? banner("This run is simulated.", []) : "",
    summary.complete ? "" : banner("This run is incomplete.", [ending.text, ...lastSeen, ...ending.caveats]),
    troubles.length > 0 ? banner("Some data is missing.", troubles) : "",
  );
}

/**
 * @param {string} headline
 * @param {string[]} details
 */
function banner(headline, details) {
  const AT_FIRST = 4;
  const lines = details.map((detail) => element("p", {}, detail));
  const rest = lines.splice(AT_FIRST);
  const folded = rest.length > 0 ? element("details", {}, element("summary", {}, `${rest.length} more`), ...rest) : "";
  return element("div", { className: "banner" }, element("strong", {}, headline), ...lines, folded);
}

/**
 * @param {Summary} summary
 * @param {(finding: number) => (() => void) | null} locator Gives what shows a finding's functions.
 * @param {(start: number, end: number) => void} reveal Brings a stretch of time into view.
 */
export function showFindings({ findings, wallSeconds, complete }, locator, reveal) {
  const items = findings.rows.map((finding, position) => {
    const locate = locator(position);
    const saving = finding.recoverable_seconds;
    const share = `${percent(saving / wallSeconds)} of the run`;
    const [headline, note] = finding.growth
      ? [bytes(finding.growth.bytes_per_second), "more each second"]
      : [seconds(saving), finding.kind === "stall" ? share : `${share}, at most`];
    const advice = finding.advice ? element("p", {}, element("strong", {}, "What to do: "), finding.advice) : "";
    return element(
      "li",
      { className: "finding" },
      element("div", {}, element("div", { className: "big" }, headline), element("div", { className: "note" }, note)),
      element("div", {}, element("h3", {}, finding.name), element("p", {}, finding.text), advice),
      element(
        "div",
        { className: "actions" },
        element("button", { onclick: () => reveal(finding.start_seconds, finding.end_seconds) }, "Show when"),
        locate ? element("button", { onclick: locate }, "Show where") : "",
      ),
    );
  });
  const nothing = `None of the patterns that rankfold looks for costs much in ${complete ? "this run" : "what was recorded"}.`;
  fill("finding-list", ...(items.length > 0 ? items : [element("li", {}, nothing)]));
  if (findings.total > items.length) {
    byId("findings").append(
      element("p", { className: "note" }, `${count(findings.total - items.length)} more are left out.`),
    );
  }
}

/** @param {Summary} summary */
export function showFacts(summary) {
  const { trace, cost } = summary;
  const shrinking = trace.events_seen / trace.events_kept;
  const kept = sentences(
    `${count(trace.events_kept)} of ${count(trace.events_seen)} events kept, in ${bytes(trace.bytes)}.`,
    trace.events_kept > 0 && shrinking >= 1.05 && `That is ${shrinking.toFixed(shrinking < 10 ? 1 : 0)} times fewer.`,
  );
  const costs =
    `${percent(cost.share)} of a rank's time, ${seconds(cost.start_up_seconds)} at the start, ` +
    `${seconds(cost.background_seconds)} in the background, and at most ${bytes(cost.peak_memory_bytes)} a rank.`;
  const settings = Object.entries(summary.settings).filter(([, value]) => value);
  const facts = [
    ["Ending", summary.ending.text],
    ["Directory", summary.directory],
    ["MPI", summary.mpi],
    ["Trace", kept],
    ["Cost of rankfold", cost.share ? costs : ""],
    ["Clock error", summary.clockError > 0 ? `at most ${seconds(summary.clockError)}` : ""],
    ["Settings", settings.map(([name, value]) => `${name} ${value}`).join(" · ")],
    ["Source lines", summary.symbolNotes.rows.join(" ")],
    ["Runs inside", summary.nestedRuns.rows.join(", ")],
    ["Recorded by", `rankfold ${summary.version}`],
  ];
  const known = facts.filter(([, text]) => text);
  fill("run-facts", ...known.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
}
