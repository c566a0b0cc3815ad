// What the pointer does on a chart: drag to zoom, shift-drag to pan, hover and click.

import { clamp } from "./data.js";
import { element } from "./dom.js";
import { hidePointerTooltip, showTooltip } from "./tooltip.js";

/** @typedef {{x: number, y: number}} Point In pixels from the plot's upper left corner. */

/** A drag of fewer pixels is a click. */
const SLACK = 5;
/** A flatter drag zooms along one axis only. */
const LEAST_HEIGHT = 16;

/** @param {import("./chart.js").Chart} chart */
export function attachGestures(chart) {
  const { canvas, plan } = chart;
  const axes = plan.y ? [plan.x, plan.y] : [plan.x];
  const selection = element("div", { className: "selection", hidden: true });
  canvas.after(selection);
  /** @type {{from: Point, pans: boolean} | null} */
  let drag = null;

  /** @param {MouseEvent} event */
  function pointOf(event) {
    const box = canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left - chart.left, event.clientY - box.top - chart.top];
    return { x: clamp(x, 0, chart.width), y: clamp(y, 0, chart.height) };
  }

  /** @type {(from: Point, to: Point) => {left: number, top: number, width: number, height: number}} */
  function boxBetween(from, to) {
    const [width, height] = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    const across = width < SLACK ? { left: 0, width: chart.width } : { left: Math.min(from.x, to.x), width };
    const isFlat = !plan.y || height < LEAST_HEIGHT;
    return { ...across, ...(isFlat ? { top: 0, height: chart.height } : { top: Math.min(from.y, to.y), height }) };
  }

  /** @type {(from: Point, to: Point) => boolean} */
  const isClick = (from, to) => Math.hypot(to.x - from.x, to.y - from.y) < SLACK;

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    drag = { from: pointOf(event), pans: event.shiftKey };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const point = pointOf(event);
    const inside = { x: Math.min(point.x, chart.width - 0.01), y: Math.min(point.y, chart.height - 0.01) };
    showTooltip(drag ? null : plan.describe(chart, inside), event);
    if (drag?.pans) {
      plan.x.pan((drag.from.x - point.x) / chart.width);
      plan.y?.pan((drag.from.y - point.y) / chart.height);
      drag.from = point;
    } else if (drag) {
      const { left, top, width, height } = boxBetween(drag.from, point);
      selection.style.cssText = `inset: ${top + chart.top}px auto auto ${left + chart.left}px`;
      Object.assign(selection.style, { width: `${width}px`, height: `${height}px` });
      selection.hidden = isClick(drag.from, point);
    }
  };
  canvas.onpointerup = (event) => {
    const point = pointOf(event);
    if (drag && !drag.pans && isClick(drag.from, point)) {
      plan.pick?.(chart, point);
    } else if (drag && !drag.pans) {
      const { left, top, width, height } = boxBetween(drag.from, point);
      plan.y?.show(Math.floor(chart.atY(top)), Math.ceil(chart.atY(top + height)));
      plan.x.show(chart.atX(left), chart.atX(left + width));
    }
    endDrag();
  };
  function endDrag() {
    drag = null;
    selection.hidden = true;
  }
  canvas.onpointercancel = endDrag;
  canvas.onpointerleave = hidePointerTooltip;
  canvas.ondblclick = () => axes.forEach((axis) => axis.reset());
  canvas.onwheel = (event) => {
    // The plain wheel scrolls the page.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const [point, factor] = [pointOf(event), Math.exp(clamp(event.deltaY, -40, 40) / 80)];
    if (plan.y?.kind === plan.x.kind) plan.y.zoom(factor, chart.atY(point.y));
    plan.x.zoom(factor, chart.atX(point.x));
  };
}
