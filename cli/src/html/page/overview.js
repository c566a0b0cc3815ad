// The page's words: what ran, what was found, and the facts of the run.

import { byId, element, fill } from "./dom.js";
import { bytes, capitalised, count, counted, percent, seconds } from "./words.js";

/** @typedef {import("./data.js").Summary} Summary */

/** @param {Summary} summary */
export function showHeader(summary) {
  const { ending } = summary;
  const { owner, lastSeen, crowded, notes } = summary.sentences;
  fill("command", summary.command || summary.programs || summary.directory);
  const nodes = summary.nodes > 0 ? ` on ${counted(summary.nodes, "node")}` : "";
  const started = `${new Date(summary.started * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const facts = [
    `${counted(summary.ranks, "rank")}${nodes}`,
    seconds(summary.wallSeconds),
    `started ${started}`,
    owner,
  ];
  fill("job", facts.filter(Boolean).join(" · "));

  const moreNotes = notes.total > notes.rows.length && `${count(notes.total - notes.rows.length)} more are left out.`;
  const isWhole = summary.complete && ending.caveats.length === 0;
  fill(
    "banners",
    summary.settings.simulated ? banner("This run is simulated.", []) : "",
    isWhole ? "" : banner("This run is incomplete.", [ending.text, lastSeen, ...ending.caveats]),
    crowded ? banner("This run was crowded.", [`${crowded}.`]) : "",
    notes.total > 0 ? banner("Notes", [...notes.rows, moreNotes]) : "",
  );
}

/**
 * @param {string} headline
 * @param {(string | false | null)[]} details
 */
function banner(headline, details) {
  const AT_FIRST = 4;
  const lines = details.flatMap((detail) => (detail ? [element("p", {}, detail)] : []));
  const rest = lines.splice(AT_FIRST);
  const folded = rest.length > 0 ? element("details", {}, element("summary", {}, `${rest.length} more`), ...rest) : "";
  return element("div", { className: "banner" }, element("strong", {}, headline), ...lines, folded);
}

/**
 * @param {Summary} summary
 * @param {(finding: number) => (() => void) | null} locator Gives what shows a finding's functions.
 * @param {(finding: import("./data.js").Finding) => void} reveal Brings its ranks and time into view.
 */
export function showFindings({ findings, wallSeconds, sentences }, locator, reveal) {
  const items = findings.rows.map((finding, position) => {
    const locate = locator(position);
    const saving = finding.recoverable_seconds;
    const bound = finding.kind === "stall" ? "" : finding.maySaveMore ? ", or more" : ", at most";
    const [headline, note] = finding.growth
      ? [bytes(finding.growth.bytes_per_second), "more each second"]
      : [seconds(saving), `${percent(saving / wallSeconds)} of the run${bound}`];
    const advice = finding.advice ? element("p", {}, element("strong", {}, "What to do: "), finding.advice) : "";
    return element(
      "li",
      { className: "finding" },
      element("div", {}, element("div", { className: "big" }, headline), element("div", { className: "note" }, note)),
      element("div", {}, element("h3", {}, finding.name), element("p", {}, finding.text), advice),
      element(
        "div",
        { className: "actions" },
        element("button", { onclick: () => reveal(finding) }, "Show when"),
        locate ? element("button", { onclick: locate }, "Show where") : "",
      ),
    );
  });
  const nothing = `${capitalised(sentences.noFindings)}.`;
  fill("finding-list", ...(items.length > 0 ? items : [element("li", {}, nothing)]));
  if (findings.total > items.length) {
    byId("findings").append(
      element("p", { className: "note" }, `${count(findings.total - items.length)} more are left out.`),
    );
  }
}

/** @param {Summary} summary */
export function showFacts(summary) {
  const { sentences } = summary;
  const settings = Object.entries(summary.settings).filter(([, value]) => value);
  const facts = [
    ["Ending", summary.ending.text],
    ["Directory", summary.directory],
    ["MPI", summary.mpi],
    ["Trace", `${capitalised(sentences.trace)}.`],
    ["Cost of rankfold", sentences.cost ?? ""],
    ["Clock error", summary.clockError > 0 ? `at most ${seconds(summary.clockError)}` : ""],
    ["Settings", settings.map(([name, value]) => `${name} ${value}`).join(" · ")],
    ["Runs inside", summary.nestedRuns.rows.join(", ")],
    ["Recorded by", `rankfold ${summary.version}`],
  ];
  const known = facts.filter(([, text]) => text);
  fill("run-facts", ...known.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
}
