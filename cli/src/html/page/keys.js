// What the keys do on a chart: they zoom and pan it, and move a cursor that reads what the pointer would.

import { clamp, partitionPoint } from "./data.js";
import { element } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/**
 * `x` is a value of the horizontal axis. `y` is one of the vertical axis, or what the chart likes if it has none.
 * @typedef {{x: number, y: number, stop?: import("./items.js").Stop}} Cursor
 */

/** @type {Record<string, [across: number, down: number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** Shares of the view, for an arrow without the cursor and for one with Shift. */
const PAN = 0.25;
const LEAP = 0.1;

export class ChartKeys {
  /** @type {Cursor | null} */
  #cursor = null;
  #marker = element("div", { className: "cursor", hidden: true });
  #hint = element("div", { className: "hint note" });

  /** @param {import("./chart.js").Chart} chart */
  constructor(chart) {
    this.chart = chart;
    const { canvas } = chart;
    canvas.after(this.#marker, this.#hint);
    canvas.onkeydown = (event) => {
      const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : this.#actionOf(event);
      if (!action) return;
      event.preventDefault();
      action();
      chart.redraw();
    };
    for (const type of ["blur", "pointerdown"]) canvas.addEventListener(type, () => this.#close());
    this.#showHint();
    canvas.setAttribute("aria-description", this.#hint.textContent ?? "");
  }

  /** @param {KeyboardEvent} event */
  #actionOf({ key, shiftKey }) {
    const { x, y } = this.chart.plan;
    const arrow = ARROWS[key];
    if (arrow && this.#cursor) return () => this.#move(arrow[0], arrow[1], shiftKey);
    if (arrow?.[0]) return () => x.pan(arrow[0] * PAN);
    // Otherwise these two scroll the page.
    if (arrow && y && !y.isWhole) return () => y.pan(arrow[1] * PAN);
    /** @type {(factor: number) => void} */
    const zoom = (factor) => {
      if (y?.kind === x.kind) y.zoom(factor, this.#cursor?.y);
      x.zoom(factor, this.#cursor?.x);
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      0: () => [x, y].forEach((axis) => axis?.reset()),
      PageUp: y && (() => y.zoom(0.5, this.#cursor?.y)),
      PageDown: y && (() => y.zoom(2, this.#cursor?.y)),
      Enter: () => this.#enter(),
      Escape: () => this.#close(),
    };
    return actions[key];
  }

  #enter() {
    const { chart } = this;
    if (this.#cursor) return chart.plan.pick?.(chart, this.#pointOf(this.#cursor));
    const middle = { x: chart.atX(chart.width / 2), y: chart.plan.y ? chart.atY(chart.height / 2) : -1 };
    this.#cursor = chart.plan.step(chart, middle, 0, 0);
    this.#showHint();
  }

  #close() {
    if (this.#cursor) hideTooltip();
    this.#cursor = null;
    this.#marker.hidden = true;
    this.#showHint();
  }

  /** @type {(across: number, down: number, leaps: boolean) => void} */
  #move(across, down, leaps) {
    const { chart } = this;
    const { x, y, step } = chart.plan;
    if (!this.#cursor) return;
    /** @type {(axis: import("./axis.js").Axis, from: number, direction: number) => number} */
    const leap = (axis, from, direction) => clamp(from + direction * LEAP * axis.length, 0, axis.limit * (1 - 1e-12));
    const from = this.#cursor;
    this.#cursor =
      leaps && (across || y)
        ? step(chart, { x: leap(x, from.x, across), y: y ? leap(y, from.y, down) : from.y }, 0, 0)
        : step(chart, from, across, down);
    x.reveal(this.#cursor.x);
    y?.reveal(this.#cursor.y);
  }

  /** @param {Cursor} cursor */
  #pointOf(cursor) {
    const { chart } = this;
    const y = chart.plan.y ? chart.yOf(cursor.y) : chart.height / 2;
    return { x: clamp(chart.xOf(cursor.x), 0, chart.width - 0.01), y: clamp(y, 0, chart.height - 0.01) };
  }

  /** Call this after each drawing, because the cursor's place and what it reads depend on the view. */
  showCursor() {
    const { chart } = this;
    if (!this.#cursor) return;
    const point = this.#pointOf(this.#cursor);
    const { y = point.y, lines } = chart.plan.read?.(chart, this.#cursor) ?? {
      lines: chart.plan.describe(chart, point),
    };
    this.#marker.hidden = false;
    Object.assign(this.#marker.style, { left: `${chart.left + point.x}px`, top: `${chart.top + y}px` });
    this.#marker.scrollIntoView({ block: "nearest" });
    const { right, bottom } = this.#marker.getBoundingClientRect();
    showTooltip(lines ?? ["Nothing here"], { clientX: right - 8, clientY: bottom - 8 }, true);
  }

  #showHint() {
    const { x, y, pick } = this.chart.plan;
    const reading = ["Arrows: move", "Shift: further", pick && "Enter: choose the window", "Esc: stop"];
    const zooming = ["+ −: zoom", y && y.kind !== x.kind && "Page Up, Down: zoom the ranks", "0: all"];
    const keys = [...(this.#cursor ? reading : ["Enter: read", "Arrows: pan"]), ...zooming];
    this.#hint.textContent = keys.filter(Boolean).join(" · ");
  }
}

/**
 * The middle of the span before or after the one that holds `value`, or `value` itself for no direction.
 * @param {{start: number, end: number}[]} spans In order.
 * @param {number} value
 * @param {number} direction
 */
export function stepAmong(spans, value, direction) {
  const position = partitionPoint(spans, (span) => span.end <= value);
  const next = spans[clamp(position + direction, 0, spans.length - 1)];
  return direction === 0 || !next ? value : (next.start + next.end) / 2;
}

/**
 * The middle of the next block of `size` ranks.
 * @type {(axis: import("./axis.js").Axis, size: number, value: number, direction: number) => number}
 */
export const stepRanks = (axis, size, value, direction) => {
  const first = size * clamp(Math.floor(value / size) + direction, 0, Math.ceil(axis.limit / size) - 1);
  return (first + Math.min(first + size, axis.limit)) / 2;
};
