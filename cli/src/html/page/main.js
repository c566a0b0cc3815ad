// Builds the page from its data, and ties the sections to one view of time.

import { followAddress, goToSection } from "./address.js";
import { Axis } from "./axis.js";
import { SelectedWindow, showContrasts } from "./clusters.js";
import { followTheme } from "./colours.js";
import { unpackData } from "./data.js";
import { byId, fill } from "./dom.js";
import { showEfficiency } from "./efficiency.js";
import { keepTablesFitted } from "./fit.js";
import { showFlames } from "./flames.js";
import { showMap } from "./map.js";
import { showMetrics } from "./metrics.js";
import { showNavigation } from "./navigation.js";
import { showFacts, showFindings, showHeader } from "./overview.js";
import { followPrinting } from "./paper.js";
import { showPeers } from "./peers.js";
import { parseRanks } from "./rank-filter.js";
import { showRanks } from "./ranks.js";
import { showTimeline } from "./timeline.js";
import { closeTooltipOnEscape } from "./tooltip.js";
import { showUsage } from "./usage.js";
import { showSampleTables } from "./samples.js";
import { showWaits } from "./waits.js";

/** The map shows at least so many ranks on each side of a finding's. */
const RANKS_AROUND = 16;

/** @param {import("./data.js").Data} data */
function showPage(data) {
  const { summary } = data;
  const [time, ranks] = [new Axis("time", summary.endSeconds, "time"), new Axis("rank", summary.ranks, "map")];
  const selected = data.clusters.windows.length > 0 ? new SelectedWindow(data, time) : null;
  const filterTimeline = showTimeline(data, time);
  showHeader(summary);
  showSampleTables(summary);
  showFindings(summary, showFlames(data), (finding) => {
    const { start_seconds: start, end_seconds: end } = finding;
    const margin = Math.max((end - start) / 10, summary.interval);
    time.show(Math.max(0, start - margin), Math.min(time.limit, end + margin));
    const ranges = parseRanks(finding.ranks) ?? [];
    const [first = 0, last = summary.ranks] = [ranges.at(0)?.first, ranges.at(-1)?.last];
    ranks.show(first - RANKS_AROUND, last + 1 + RANKS_AROUND);
    selected?.selectWorst(start, end);
    filterTimeline?.(finding);
    goToSection(filterTimeline ? "timeline" : selected ? "map" : "efficiency");
  });
  showEfficiency(data, time, (moment) => selected?.selectAt(moment));
  byId("map").hidden = byId("clusters").hidden = !selected;
  if (selected) showMap(data, time, ranks, selected);
  showContrasts(data.clusters);
  showMetrics(data, time);
  showRanks(summary);
  showWaits(data.waits);
  showPeers(data);
  showUsage(summary);
  showFacts(summary);
  showNavigation(time, ranks);
}

/** @param {string} reason */
function showFailure(reason) {
  byId("failure").hidden = false;
  fill("failure", reason);
}

byId("cut-short").hidden = true;
try {
  followTheme(byId("theme"));
  const data = await unpackData();
  byId("page").hidden = false;
  showPage(data);
  keepTablesFitted();
  closeTooltipOnEscape();
  followPrinting();
  followAddress();
  // The charts draw in the next frame; tests and the benchmark wait for this mark after it.
  requestAnimationFrame(() => setTimeout(() => (document.body.dataset.openedMs = performance.now().toFixed(0))));
} catch (error) {
  showFailure(
    byId("page").hidden && "DecompressionStream" in window
      ? "This file is damaged: its data cannot be read. Copy it again, or write it anew with rankfold report --html."
      : `This page could not be shown. It needs Chrome 104, Firefox 113, Safari 16.4 or later. (${error})`,
  );
  throw error;
}
