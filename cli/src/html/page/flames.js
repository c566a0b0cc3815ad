// The flame graphs.

import { goToSection, remembered } from "./address.js";
import { blend, css, rgb, withTheme } from "./colours.js";
import { byId, controlById, element, fill, keyed } from "./dom.js";
import { hidePointerTooltip, showTooltip, tellOnFocus } from "./tooltip.js";
import { count, counted, percent, seconds, sentences } from "./words.js";

/** @typedef {import("./data.js").Data} Data */
/** @typedef {import("./data.js").FlameGraph} FlameGraph */
/** @typedef {{name: string, kind: string, seconds: number, typical: number, parent: Box | null, children: Box[]}} Box */
/** @typedef {{title: string, note: string, graph: FlameGraph, sides: [string, string] | null}} FlameView */

/** A narrower box, as a share of the width, is not drawn. */
const NARROWEST_BOX = 0.002;
const FLAME_KINDS = {
  program: ["computation", "The program"],
  library: ["typical", "Libraries"],
  call: ["point-to-point", "MPI and I/O calls"],
  idle: ["other-waits", "Idle threads"],
  gap: ["other-mpi", "Missing frames"],
};

/** @type {(colour: string, share: number) => string} */
const tinted = (colour, share) => css(blend(rgb("card"), rgb(colour), share));

/**
 * @param {Data} data
 * @returns {(finding: number) => (() => void) | null} Gives what shows a finding's graph, if it has one.
 */
export function showFlames({ flames, summary }) {
  const views = flames.graphs.flatMap((graph) => flameViews(graph, summary));
  const choice = controlById("flame-choice");
  byId("functions").hidden = views.length === 0;
  choice.append(...views.map((view, position) => element("option", { value: `${position}` }, view.title)));
  if (views.length === 0) return () => null;
  /** The position of a view, and the number of the box that is widened in it. */
  let shown = [0, 0];
  const refresh = () => {
    choice.value = `${shown[0]}`;
    drawFlame(views[shown[0]], flames.functions, shown[1], (box) => choose(shown[0], box));
  };
  const note = remembered("flame", (text) => {
    const [view, box = 0] = text.split(".").map(Number);
    shown = views[view] ? [view, box] : [0, 0];
    refresh();
  });
  /** @type {(view: number, box: number) => void} */
  const choose = (view, box) => {
    shown = [view, box];
    note(view + box > 0 ? shown.join(".") : "");
    refresh();
  };
  choice.onchange = () => choose(Number(choice.value), 0);
  withTheme(refresh);
  return (finding) => {
    const position = views.findIndex((view) => view.sides && view.graph.about.finding === finding);
    if (position < 0) return null;
    return () => {
      choose(position, 0);
      goToSection("functions");
    };
  };
}

/**
 * @param {FlameGraph} graph
 * @param {import("./data.js").Summary} summary
 * @returns {FlameView[]}
 */
function flameViews(graph, summary) {
  const { of, ranks, drawn = 0, size = 0, finding = 0 } = graph.about;
  const times = "processor time, and wall time inside MPI and I/O calls";
  if (of === "job") return [{ title: "The whole job", note: `Widths are sums of ${times}.`, graph, sides: null }];
  if (of === "group") {
    const part = drawn < size && `It is drawn from ${counted(drawn, "rank")} of ${count(size)}.`;
    const note = sentences(`Widths are a rank's mean of ${times}.`, part);
    return [{ title: `Group of rank${size > 1 ? "s" : ""} ${ranks}`, note, graph, sides: null }];
  }
  const [sides, note] = sidesOfFinding(summary.findings.rows[finding]?.kind);
  const chance = "Differences of a few samples are chance.";
  return [
    { title: `Finding ${finding + 1}: ${sides[0]}`, note, graph, sides: null },
    { title: `Finding ${finding + 1}: ${sides.join(" against ")}`, note: `${note} ${chance}`, graph, sides },
  ];
}

/** @type {(kind: string | undefined) => [[string, string], string]} */
function sidesOfFinding(kind) {
  switch (kind) {
    case "idle_threads":
      return [["the main thread", "another thread"], "Widths are the computation of the main thread."];
    case "late_sender":
    case "wait_at_collective":
    case "serialisation":
      return [
        ["the late ranks", "the waiting ranks"],
        "Widths are the computation of the late ranks before a sample of the waits, so go by shares and not by seconds.",
      ];
    default:
      return [
        ["a slow rank", "a typical rank"],
        "Widths are the computation of a slow rank, in the windows of that finding.",
      ];
  }
}

/**
 * @param {FlameView} view
 * @param {[string, string][]} functions
 * @param {number} widened The number of a box, counted from 1, or 0 for the root.
 * @param {(box: number) => void} widen
 */
function drawFlame({ graph, note, sides }, functions, widened, widen) {
  /** @type {Box} */
  const root = {
    name: "all",
    kind: "library",
    seconds: graph.seconds[0],
    typical: graph.seconds[1],
    parent: null,
    children: [],
  };
  /** @type {Box[]} */
  const boxes = [];
  for (const [above, position, seconds, typical] of graph.nodes) {
    const [[name, kind], parent] = [functions[position], above === null ? root : boxes[above]];
    boxes.push({ name, kind, seconds, typical, parent, children: [] });
    parent.children.push(boxes[boxes.length - 1]);
  }
  const kinds = Object.entries(FLAME_KINDS).filter(([kind]) => boxes.some((box) => box.kind === kind));
  const keys = sides
    ? [keyed(tinted("more", 0.7), `More than ${sides[1]}`), keyed(tinted("less", 0.7), "Less")]
    : kinds.map(([, [colour, name]]) => keyed(tinted(colour, 0.7), name));
  fill("flame-legend", ...keys);
  fill("flame-note", `${note} All are estimates from samples. Callers are on top; choose a function to widen it.`);

  const ofKinds = Object.fromEntries(
    Object.entries(FLAME_KINDS).map(([kind, [colour]]) => [kind, tinted(colour, 0.7)]),
  );
  const palette = { typical: rgb("typical"), more: rgb("more"), less: rgb("less") };
  /** @param {Box} box */
  const colourOf = (box) => {
    if (!sides) return ofKinds[box.kind];
    const change = (box.seconds - box.typical) / Math.max(box.seconds, box.typical);
    return css(blend(palette.typical, change > 0 ? palette.more : palette.less, 0.7 * Math.abs(change)));
  };
  /** @param {Box} box */
  const describe = (box) => [
    box.name,
    `${seconds(box.seconds)}${sides ? ` on ${sides[0]}` : ""}, ${percent(box.seconds / root.seconds)} of all`,
    sides && `${seconds(box.typical)} on ${sides[1]}`,
  ];

  const widest = boxes[widened - 1] ?? root;
  /** @type {(box: Box, share: number, beneath: HTMLElement[]) => HTMLElement} */
  const column = (box, share, beneath) => {
    const button = element("button", { ariaLabel: describe(box).filter(Boolean).join(", ") }, box.name);
    button.style.background = colourOf(box);
    button.toggleAttribute("data-widest", box === widest);
    button.onpointermove = (event) => showTooltip(describe(box), event);
    button.onpointerleave = hidePointerTooltip;
    tellOnFocus(button, () => describe(box));
    button.onclick = () => {
      widen(boxes.indexOf(box) + 1);
      /** @type {HTMLElement | null} */ (byId("flame").querySelector("[data-widest]"))?.focus({ preventScroll: true });
    };
    const made = element("div", {}, button, element("div", { className: "callees" }, ...beneath));
    made.style.width = `${100 * share}%`;
    return made;
  };
  /** @type {(box: Box) => HTMLElement[]} */
  const callees = (box) =>
    box.children
      .filter((child) => child.seconds >= NARROWEST_BOX * widest.seconds)
      .sort((a, b) => b.seconds - a.seconds)
      .map((child) => column(child, child.seconds / box.seconds, callees(child)));
  let drawn = column(widest, 1, callees(widest));
  for (let caller = widest.parent; caller; caller = caller.parent) drawn = column(caller, 1, [drawn]);
  fill("flame", drawn);
}
