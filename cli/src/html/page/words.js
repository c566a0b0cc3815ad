// Numbers as people read them, in the same forms as the text report.

const NOTHING = "–";
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {(value: number) => string} */
const significant = (value) => (value < 99.95 ? value.toFixed(value < 9.995 ? 2 : 1) : WHOLE.format(value));

/** @param {number | null} value */
export function seconds(value) {
  if (value === null) return NOTHING;
  if (value === 0) return "0 s";
  if (value < 0.9995e-6) return `${(value * 1e9).toFixed(0)} ns`;
  if (value < 0.9995e-3) return `${significant(value * 1e6)} µs`;
  return value < 0.9995 ? `${significant(value * 1e3)} ms` : `${significant(value)} s`;
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(6, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return power === 0 ? `${Math.round(value)} B` : `${(value / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB`;
}

/** @type {(value: number) => string} */
export const count = (value) => WHOLE.format(value);

/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number | null} share */
export function percent(share) {
  if (share === null || !Number.isFinite(share)) return NOTHING;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share > 0 && share < 0.0095 ? 1 : 0)}%`;
}

/**
 * A value of any size and unit.
 * @param {number | null} value
 */
export function figure(value) {
  if (value === null) return NOTHING;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(3);
  return size >= 1000 ? count(value) : String(Number(value.toPrecision(4)));
}

/**
 * A time on the run's clock, with the digits that tell apart times `step` apart.
 * @param {number} time
 * @param {number} step
 */
export function moment(time, step) {
  const decimals = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step) - 1e-6)));
  return `${time
    .toFixed(decimals)
    .replace(/(\.\d*?)0+$/, "$1")
    .replace(/\.$/, "")} s`;
}

/** @type {(span: {start: number, end: number}) => string} */
export const period = ({ start, end }) => [start, end].map((time) => moment(time, (end - start) / 100)).join(" to ");

/** @type {(first: number, last: number) => string} */
export const rankRange = (first, last) => (first === last ? `rank ${first}` : `ranks ${first}-${last}`);

/** @type {(text: string) => string} */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Joins the sentences that apply.
 * @type {(...parts: (string | false | null)[]) => string}
 */
export const sentences = (...parts) => parts.filter(Boolean).join(" ");
