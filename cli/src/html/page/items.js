// What the timeline says of one call, or of the computation before it.

import { PARTS } from "./colours.js";
import { bytes, count, counted, moment, seconds } from "./words.js";

/** @typedef {import("./lanes.js").Item} Item */
/**
 * An item's call or its computation: what the pointer or the cursor can be on.
 * @typedef {{item: Item, isCall: boolean, start: number, end: number}} Stop
 */

const MOST_NESTED = 3;

/**
 * @param {Item[]} items
 * @returns {Stop[]} In order of time.
 */
export function stopsOf(items) {
  return items.flatMap((item) => {
    const { label, since, start, end, unfinished } = item;
    if (label.kind === "Region" || label.kind === "Nested") return [];
    return [
      ...(start > since ? [{ item, isCall: false, start: since, end: start }] : []),
      ...(unfinished?.state === "Computing" ? [] : [{ item, isCall: true, start, end }]),
    ];
  });
}

/**
 * The call at `time`, or one too short to point at that is within `slack`, or else the computation there.
 * @type {(stops: Stop[], time: number, slack: number) => Stop | undefined}
 */
export const stopAt = (stops, time, slack) => {
  const holding = stops.filter(({ start, end }) => start <= time && time <= end);
  /** @type {(stop: Stop) => boolean} */
  const isBeside = ({ isCall, start, end }) =>
    isCall && end - start < slack && start - slack <= time && time <= end + slack;
  return holding.find((stop) => stop.isCall) ?? stops.find(isBeside) ?? holding[0];
};

/**
 * As in "MPI_Sendrecv to 12, from 10 at solver.c:88".
 * @param {Item} item
 */
export function callWords({ label, partners }) {
  return [label.name, partners, label.kind !== "Region" && label.site && `at ${label.site}`].filter(Boolean).join(" ");
}

/**
 * @param {Stop} stop
 * @param {Item[]} others Those of its lane that overlap it.
 * @param {number} time Where it is pointed at.
 * @returns {import("./tooltip.js").Lines}
 */
export function describeStop({ item, isCall, start, end }, others, time) {
  const { label, bytesOut, bytesIn, repeat, unfinished } = item;
  if (label.kind === "Region") return [];
  const regions = others
    .filter((it) => it.label.kind === "Region" && it.start <= time && time <= it.end)
    .map((it) => `In region ${it.label.name}, ${seconds(it.end - it.start)}`);
  const place = callWords({ ...item, partners: "" });
  if (unfinished && (isCall || unfinished.state === "Computing")) {
    const { state, began, seen } = unfinished;
    const verb = { InCall: "in this call", Polling: "polling", Computing: "computing" }[state];
    return [
      isCall ? callWords(item) : `Computation since ${place}`,
      `Unfinished: ${verb} from ${moment(began, 1e-3)}, and still when last seen ${seconds(seen - began)} later`,
    ];
  }
  if (!isCall) return [`Computation, ${seconds(end - start)}`, `Before ${place}`, ...regions];
  const [out, back] = PARTS[label.part].isIo ? ["Wrote", "Read"] : ["Sent", "Received"];
  const nested = others.filter((it) => it.label.kind === "Nested" && it.start >= start && it.start < end);
  const longest = nested.sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_NESTED);
  return [
    callWords(item),
    `${seconds(end - start)} from ${moment(start, 1e-6)}`,
    label.kind === "FailedPolls" && `${counted(repeat, "poll")} that found nothing`,
    label.file,
    bytesOut > 0 && `${out} ${bytes(bytesOut)}`,
    bytesIn > 0 && `${back} ${bytes(bytesIn)}`,
    ...longest.map((it) => `Inside it: ${it.label.name}, ${seconds(it.end - it.start)}`),
    nested.length > longest.length && `and ${count(nested.length - longest.length)} shorter`,
    ...regions,
  ];
}
