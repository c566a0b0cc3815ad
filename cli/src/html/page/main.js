// Builds the page from its data, and ties the sections to one view of time.

import { Axis } from "./axis.js";
import { SelectedWindow, showContrasts } from "./clusters.js";
import { followTheme } from "./colours.js";
import { unpackData } from "./data.js";
import { byId, controlById, element, fill } from "./dom.js";
import { showEfficiency } from "./efficiency.js";
import { showFlames } from "./flames.js";
import { showMap } from "./map.js";
import { showMetrics } from "./metrics.js";
import { showFacts, showFindings, showHeader } from "./overview.js";
import { showPeers } from "./peers.js";
import { showRanks } from "./ranks.js";
import { showTimeline } from "./timeline.js";
import { showUsage } from "./usage.js";
import { showWaits } from "./waits.js";
import { period } from "./words.js";

/** @param {import("./data.js").Data} data */
function showPage(data) {
  const { summary } = data;
  const [time, ranks] = [new Axis("time", summary.endSeconds), new Axis("rank", summary.ranks)];
  const selected = data.clusters.windows.length > 0 ? new SelectedWindow(data, time) : null;
  showHeader(summary);
  showFindings(summary, showFlames(data), (start, end) => {
    const margin = Math.max((end - start) / 10, summary.interval);
    time.show(start - margin, end + margin);
    ranks.reset();
    selected?.selectWorst(start, end);
    byId("efficiency").scrollIntoView();
  });
  showEfficiency(data, time, (moment) => selected?.selectAt(moment));
  byId("map").hidden = byId("clusters").hidden = !selected;
  if (selected) showMap(data, time, ranks, selected);
  showContrasts(data.clusters);
  showTimeline(data, time);
  showMetrics(data, time);
  showRanks(summary);
  showWaits(data.waits);
  showPeers(data);
  showUsage(summary);
  showFacts(summary);
  showNavigation(time, ranks);
}

/**
 * @param {Axis} time
 * @param {Axis} ranks
 */
function showNavigation(time, ranks) {
  const sections = [...document.querySelectorAll("section")].filter((section) => !section.hidden);
  fill("links", ...sections.map(({ id, dataset }) => element("a", { href: `#${id}` }, dataset.link ?? id)));
  byId("earlier").onclick = () => time.pan(-0.5);
  byId("later").onclick = () => time.pan(0.5);
  byId("zoom-in").onclick = () => time.zoom(0.5);
  byId("zoom-out").onclick = () => time.zoom(2);
  byId("whole-run").onclick = () => [time, ranks].forEach((axis) => axis.reset());
  const refresh = () => {
    fill("time-shown", period(time));
    for (const id of ["earlier", "later", "zoom-out"]) controlById(id).disabled = time.isWhole;
    controlById("whole-run").disabled = time.isWhole && ranks.isWhole;
  };
  for (const axis of [time, ranks]) axis.listeners.push(refresh);
  refresh();
}

try {
  followTheme(byId("theme"));
  const data = await unpackData();
  byId("page").hidden = false;
  showPage(data);
  // The charts draw in the next frame; tests and the benchmark wait for this mark after it.
  requestAnimationFrame(() => setTimeout(() => (document.body.dataset.openedMs = performance.now().toFixed(0))));
} catch (error) {
  byId("failure").hidden = false;
  fill("failure", `This page could not be shown. It needs Chrome 104, Firefox 113, Safari 16.4 or later. (${error})`);
  throw error;
}
