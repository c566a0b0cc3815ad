// A canvas with a plot area and labelled axes, redrawn when its view, size or colours change.

import { multiples, roundStep } from "./axis.js";
import { colour, withTheme } from "./colours.js";
import { clamp } from "./data.js";
import { element } from "./dom.js";
import { attachGestures } from "./gestures.js";
import { ChartKeys } from "./keys.js";
import { isOnPaper, withPaper } from "./paper.js";
import { hideTooltip } from "./tooltip.js";

/** @typedef {import("./keys.js").Cursor} Cursor */
/** @typedef {import("./tooltip.js").Lines} Lines */

/**
 * @typedef {object} Plan
 * @property {string} label For screen readers.
 * @property {import("./axis.js").Axis} x
 * @property {import("./axis.js").Axis} [y] Runs downwards.
 * @property {(chart: Chart) => number} height Asked before each drawing, once the width is known.
 * @property {(chart: Chart) => void} draw In the plot's coordinates, and clipped to it.
 * @property {(chart: Chart, point: import("./gestures.js").Point) => Lines | null} describe
 * @property {(chart: Chart, point: import("./gestures.js").Point) => void} [pick]
 * @property {(chart: Chart, cursor: Cursor, across: number, down: number) => Cursor} step Moves the keys' cursor by
 *   one thing that can be read. With no direction it only puts the cursor on what is there.
 * @property {(chart: Chart, cursor: Cursor) => {y?: number, lines: Lines}} [read] For things smaller than a pixel,
 *   which `describe` cannot tell apart.
 */

const MARGIN = { left: 66, right: 6, top: 8, bottom: 22 };

export class Chart {
  left = MARGIN.left;
  top = MARGIN.top;
  width = 1;
  height = 1;
  /** @type {{y: number, text: string}[]} What `draw` wants written to the left of the plot. */
  labels = [];
  #isDue = false;

  /**
   * @param {HTMLElement} host
   * @param {Plan} plan
   */
  constructor(host, plan) {
    this.plan = plan;
    this.canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel: plan.label });
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    host.append(element("div", { className: "chart" }, this.canvas));
    attachGestures(this);
    this.keys = new ChartKeys(this);
    for (const axis of [plan.x, plan.y]) axis?.listeners.push(hideTooltip, () => this.redraw());
    withPaper(() => this.#draw());
    new ResizeObserver(() => this.#plotWidth() !== this.width && this.redraw()).observe(host);
    withTheme(() => this.redraw());
  }

  /** @param {number} value */
  xOf(value) {
    // A canvas loses precision far outside its bounds.
    return clamp(((value - this.plan.x.start) / this.plan.x.length) * this.width, -20, this.width + 20);
  }

  /** @param {number} x */
  atX(x) {
    return this.plan.x.start + (x / this.width) * this.plan.x.length;
  }

  /** @param {number} value */
  yOf(value) {
    const { start = 0, length = 1 } = this.plan.y ?? {};
    return clamp(((value - start) / length) * this.height, -20, this.height + 20);
  }

  /** @param {number} y */
  atY(y) {
    const { start = 0, length = 1 } = this.plan.y ?? {};
    return start + (y / this.height) * length;
  }

  /**
   * Rules and labels a scale that runs upwards, and returns the function that places values on it.
   * @param {number} low
   * @param {number} high
   * @param {(value: number) => string} format
   */
  scale(low, high, format) {
    /** @type {(value: number) => number} */
    const place = (value) => 1 + (1 - (value - low) / (high - low)) * (this.height - 2);
    if (!Number.isFinite(high - low)) return place;
    this.pen.fillStyle = colour("rule");
    for (const value of multiples(roundStep(((high - low) * 22) / this.height), low, high)) {
      this.pen.fillRect(0, Math.round(place(value)), this.width, 1);
      this.labels.push({ y: place(value), text: format(value) });
    }
    return place;
  }

  /**
   * Covers the plot with pixels. `paint` gets a function that fills a box of whole ones.
   * @param {(box: (x: number, y: number, width: number, height: number, colour: number[]) => void) => void} paint
   */
  raster(paint) {
    const image = new ImageData(this.width, this.height);
    const pixels = new Uint32Array(image.data.buffer);
    paint((x, y, width, height, channels) => {
      const pixel = (255 << 24) | (channels[2] << 16) | (channels[1] << 8) | channels[0];
      const [right, bottom] = [Math.min(x + width, image.width), Math.min(y + height, image.height)];
      for (let row = y; row < bottom; row++) {
        for (let column = x; column < right; column++) pixels[row * image.width + column] = pixel;
      }
    });
    const sheet = element("canvas", { width: this.width, height: this.height });
    sheet.getContext("2d")?.putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(sheet, 0, 0);
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
      this.keys.showCursor();
    });
  }

  #plotWidth() {
    return Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right);
  }

  #draw() {
    const { canvas, pen, plan } = this;
    this.width = this.#plotWidth();
    this.height = Math.max(1, Math.round(plan.height(this)));
    const fullHeight = this.height + MARGIN.top + MARGIN.bottom;
    canvas.style.height = `${fullHeight}px`;
    const density = isOnPaper() ? 2 : devicePixelRatio;
    canvas.width = Math.round((this.width + MARGIN.left + MARGIN.right) * density);
    canvas.height = Math.round(fullHeight * density);
    pen.scale(density, density);
    pen.translate(this.left, this.top);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.labels =
      plan.y?.ticks(this.height / (plan.y.length > 40 ? 30 : 14)).map(({ at, text }) => ({ y: this.yOf(at), text })) ??
      [];

    pen.save();
    pen.beginPath();
    pen.rect(0, 0, this.width, this.height);
    pen.clip();
    plan.draw(this);
    pen.restore();
    this.#drawLabels();
  }

  #drawLabels() {
    const { pen, plan } = this;
    pen.fillStyle = colour("quiet");
    pen.textAlign = "right";
    for (const { y, text } of this.labels) pen.fillText(text, -6, y, MARGIN.left - 8);
    pen.textAlign = "center";
    const longest = Math.max(...plan.x.ticks(12).map(({ text }) => pen.measureText(text).width), 0);
    for (const { at, text } of plan.x.ticks(Math.max(2, this.width / (longest + 30)))) {
      const [x, half] = [this.xOf(at), pen.measureText(text).width / 2];
      pen.fillRect(Math.min(Math.round(x), this.width - 1), this.height, 1, 4);
      pen.fillText(text, Math.min(x, this.width + MARGIN.right - half), this.height + 13);
    }
  }
}
