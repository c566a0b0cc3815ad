// The parts of the page's data, and how they are unpacked. The Rust module of the same name packs each.
// Keys in snake case are those of `rankfold report --json`. Times are in seconds unless it says otherwise.

/** @typedef {number | null} Figure */
/**
 * The first rows of a list of `total`.
 * @template Row
 * @typedef {{rows: Row[], total: number}} List
 */

/**
 * @typedef {{name: string, kind: string, text: string, start_seconds: number, end_seconds: number,
 *   ranks: string, standIns: string, maySaveMore: boolean,
 *   recoverable_seconds: number, advice: string | null, growth: {bytes_per_second: number} | null}} Finding
 * @typedef {{rank: number, compute: Figure, cpu: Figure, runqueue: Figure, blocked: Figure, threads: Figure,
 *   throttled: Figure, faults: Figure, peakRss: Figure, cpus: string | null}} KernelRow
 * @typedef {{count: number, seconds: number, bytes_sent: number, bytes_received: number, bytes_read: number,
 *   bytes_written: number}} CallFigures
 * @typedef {{unfinished: number, nested_seconds: number} & CallFigures} CallRow
 * @typedef {{from: number, to: number, count: number}} Bucket
 * @typedef {{call: string, site: string, function: string | null, file: string | null, module: string | null,
 *   ranks: string, max_rank_seconds: number, max_rank: number, compute_before_seconds: number,
 *   waiting_seconds: Figure, transfer_seconds: Figure, durations_ns: Bucket[], sizes: Bucket[]} & CallRow} Site
 * @typedef {{bytes_read: number, bytes_written: number, reads: number, writes: number, other_operations: number,
 *   seconds: number, sequential_share: Figure, sizes: Bucket[]}} Layer
 * @typedef {{name: string, ranks: string, direct: Layer | null, mpi_io: Layer | null,
 *   beneath_mpi: Layer | null} & Layer} FileFigures
 * @typedef {{function: string, site: string | null, self_seconds: number, total_seconds: number, max_rank: number,
 *   max_rank_seconds: number, self_samples: number}} FunctionFigures
 * @typedef {{name: string, count: number, seconds: number, ranks: string, max_rank_seconds: number,
 *   max_rank: number}} Region
 * @typedef {{ranks: string, size: number, compute_share: number, shares: number[] | null,
 *   calls: number, bytes_sent: number,
 *   bytes_received: number, bytes_read: number, bytes_written: number}} Group
 * @typedef {"computation" | "mpi" | "kernel_computation" | "kernel_mpi"} SplitName
 * @typedef {Record<"mean" | "max" | "min" | "stddev" | "load_balance", Record<SplitName, Figure>>} Statistics
 * @typedef {{wall: number, parts: number[], least: number, most: number, busiest: number,
 *   node: string | null}} RankBar
 */

/**
 * The text report's own words.
 * @typedef {Record<"owner" | "lastSeen" | "crowded" | "crowding" | "tracedStretch" | "cost", string | null> &
 *   {notes: List<string>, noFindings: string, sampling: string[], trace: string, headings: Record<"groups" |
 *   "functions" | "callPaths" | "calls" | "sites" | "files" | "fileSystems" | "regions", string>}} Sentences
 */

/**
 * @typedef {object} Summary
 * @property {boolean} complete
 * @property {number} ranks
 * @property {number} nodes
 * @property {number} wallSeconds
 * @property {number} endSeconds Where the time axis ends.
 * @property {string} command
 * @property {string} programs
 * @property {string} directory
 * @property {string} mpi
 * @property {number} started Since 1970.
 * @property {number} interval
 * @property {string} version
 * @property {Record<string, string>} settings
 * @property {{text: string, caveats: string[]}} ending
 * @property {Sentences} sentences
 * @property {Figure} notableThreads Their efficiency, unless they lose nothing.
 * @property {Figure} stalledSince From when no rank could go on.
 * @property {Record<"load_balance" | "load_balance_windowed" | "communication" | "parallel" | "threads" |
 *   "serialisation" | "transfer", Figure>} efficiency
 * @property {{between_nodes: number, within_nodes: number, busiest_node: string} | null} nodeBalance
 * @property {{seconds: Statistics, share: Statistics}} imbalance
 * @property {[from: Figure, to: Figure]} traced The stretch of time that events were kept for.
 * @property {number} clockError
 * @property {number} ranksPerBar
 * @property {(RankBar | null)[]} bars
 * @property {List<Finding>} findings
 * @property {List<KernelRow>} kernel
 * @property {List<Group>} groups
 * @property {List<{name: string, share: Figure} & CallRow>} calls
 * @property {List<Site>} sites
 * @property {List<FunctionFigures>} functions
 * @property {List<{call: string, seconds: number, samples: number, callers: string}>} callPaths
 * @property {List<string>} stacks The lines of the stuck ranks' tree.
 * @property {List<FileFigures>} files
 * @property {List<{type: string} & FileFigures>} fileSystems
 * @property {List<{call: string, site: string, ranks: string, threads: number, since: number, seconds: number,
 *   peers: string}>} unfinished
 * @property {List<Region>} regions
 * @property {List<{name: string, group: string, value: Figure}>} metrics
 * @property {List<{text: string, times: number, start: number, end: number, held: Figure}>} alerts
 * @property {List<string>} nestedRuns
 */

/**
 * Times are sums over the column's windows. `busiest` is of the least balanced one.
 * @typedef {{start: number, end: number, wall: number, meanCompute: number, maxCompute: number, meanMpi: number,
 *   meanIo: number, meanWaiting: Figure, meanTransfer: Figure, withoutTransfer: Figure, lowestBalance: Figure,
 *   busiest: number, alerted: boolean, held: [alert: number, seconds: number][]}} Column
 * @typedef {{windowsPerColumn: number, columns: Column[]}} Load
 */

/**
 * @typedef {[rank: number, contrast: number, start: number, end: number]} LoneRank
 * @typedef {{rows: number, ranksPerRow: number, commonest: string, mostUnusual: string, lone: LoneRank[],
 *   loneLeftOut: number}} RankMap
 */

/**
 * Rates are the seven shares of time, then calls and bytes sent, received, read and written in a second.
 * @typedef {{rankSeconds: number, ranks: string, rates: number[], typicalRates: number[],
 *   stretch: [string, string] | null}} ContrastTotals
 * @typedef {{name: string, trait: string | null, strength: number, totals: ContrastTotals | null}} Contrast
 * @typedef {[contrast: number, size: number, members: string, representative: number, spread: number,
 *   rates: number[]]} Cluster
 * @typedef {{start: number, end: number, balance: Figure, alerts: string[], clusters: Cluster[]}} WindowClusters
 * @typedef {{contrasts: Contrast[], clearShare: number, columnsPerWindow: number, windows: WindowClusters[]}} Clusters
 */

/**
 * A point is empty, one value, or the mean, lowest and highest of several.
 * @typedef {{name: string, lines: {name: string, points: number[][]}[], highest: string[]}} Metric
 * @typedef {{columnsPerPoint: number, metrics: Metric[]}} Metrics
 * @typedef {[from: number, to: number, messages: number, bytes: number]} Traffic
 * @typedef {{ranksPerCell: number, cells: Traffic[], pairs: number, listed: number, heaviest: Traffic[]}} Peers
 */

/**
 * @typedef {{rank: number, thread: number, steps: number[], parts: number[][]}} PackedLane
 * @typedef {{binSeconds: number, ranksLeftOut: number, lanes: PackedLane[]}} Bins
 * @typedef {{kind: "Call" | "FailedPolls" | "Nested", name: string, part: number, site: string, file: string | null}
 *   | {kind: "Region", name: string, depth: number}} Label
 * @typedef {{start: number, end: number} & Record<"lane" | "label" | "partners" | "skip" | "computation" |
 *   "duration" | "bytesOut" | "bytesIn" | "repeat", number[]>} PackedExcerpt
 * @typedef {{labels: Label[], partners: string[], excerpts: PackedExcerpt[]}} Excerpts
 */

/**
 * What a thread had been in since `began` when it was last `seen`, and how many threads were `alike` in that.
 * It is drawn as computation from `since`, and as the call from `start` to `end`.
 * @typedef {{lane: number, label: Label, partners: string, state: "InCall" | "Polling" | "Computing"} &
 *   Record<"since" | "start" | "end" | "began" | "seen" | "alike", number>} Unfinished
 */

/**
 * Seconds are those that are drawn, and those that they are compared with. A function is a name and a kind.
 * @typedef {[parent: number | null, function: number, seconds: number, typical: number]} FlameNode
 * @typedef {{of: string, ranks?: string, drawn?: number, size?: number, finding?: number}} FlameSubject
 * @typedef {{about: FlameSubject, seconds: [number, number], nodes: FlameNode[]}} FlameGraph
 * @typedef {{graphs: FlameGraph[], functions: [string, string][]}} Flames
 */

/**
 * A matched call's times are in microseconds. Its partner came `lateness` after its start.
 * @typedef {[rank: number, thread: number, partner: number, partnerThread: number, start: number, length: number,
 *   lateness: number]} MatchedCall
 * @typedef {{seconds: number, stepSeconds: number, runs: [rank: number, steps: number][],
 *   ranks: List<{rank: number, seconds: number}>, functions: List<{name: string, seconds: number}>}} CriticalPath
 * @typedef {{rank: number, caused: Figure, waiting: Figure, transfer: Figure, unsplit: Figure}} RankWaits
 * @typedef {{method: string, sentences: string[], ranks: List<RankWaits>, ranksPerCell: number,
 *   cells: [rank: number, partner: number, seconds: number][], pairs: List<number[]>, calls: MatchedCall[],
 *   path: CriticalPath | null}} Waits
 */

/**
 * @typedef {{summary: Summary, load: Load, map: RankMap, clusters: Clusters, metrics: Metrics, peers: Peers,
 *   waits: Waits | null, flames: Flames, bins: Bins, excerpts: Excerpts, unfinished: List<Unfinished>}} Data
 */

/** @returns {Promise<Data>} */
export async function unpackData() {
  const parts = [...document.querySelectorAll("script[id^=data-]")].map(async (script) => {
    const text = atob(script.textContent ?? "");
    const deflated = new Uint8Array(text.length);
    for (let position = 0; position < text.length; position++) deflated[position] = text.charCodeAt(position);
    const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
    return [script.id.slice("data-".length), await new Response(stream).json()];
  });
  return Object.fromEntries(await Promise.all(parts));
}

/**
 * How many items at the front pass the test. Those that pass must all be at the front.
 * @template Item
 * @param {ArrayLike<Item>} items
 * @param {(item: Item) => boolean} passes
 */
export function partitionPoint(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The position of the span that holds `time`, or -1.
 * @param {{start: number, end: number}[]} spans In order.
 * @param {number} time
 */
export function spanAt(spans, time) {
  const position = partitionPoint(spans, (span) => span.end <= time);
  return position < spans.length && spans[position].start <= time ? position : -1;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @type {(values: ArrayLike<number>) => number} */
export const sum = (values) => Array.from(values).reduce((total, value) => total + value, 0);
