// A table that can be sorted by any column and, if it is long, filtered.

import { remembered } from "./address.js";
import { byId, element } from "./dom.js";
import { fitTablesSoon } from "./fit.js";
import { tellOnFocus } from "./tooltip.js";
import { count, seconds, sentences } from "./words.js";

const ROWS_AT_FIRST = 12;
const ROWS_AT_A_TIME = 300;
const ALPHABETICAL = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(row: Row) => string | number | null} value What it is sorted by, and filtered by if it is text.
 * @property {(row: Row) => Node | string} show
 * @property {string} className
 * @property {boolean} [optional] Left out if no row has a value other than 0.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {(row: Row) => Node | string} show
 * @returns {TableColumn<Row>}
 */
export function textColumn(title, value, show = value) {
  return { title, value, show, className: "wraps" };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number) => string} format
 * @returns {TableColumn<Row>}
 */
export function numberColumn(title, value, format = count) {
  /** @type {(number: number | null) => string} */
  const text = (number) => (number === null ? "–" : format(number));
  return { title, value, show: (row) => text(value(row)), className: "number" };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string[]} lines
 * @returns {TableColumn<Row>}
 */
export function linesColumn(title, lines) {
  /** @type {(row: Row) => Node} */
  const show = (row) => element("div", {}, ...lines(row).map((line) => element("div", {}, line)));
  return { title, value: (row) => lines(row).join(" "), show, className: "lines" };
}

/** @type {<Row>(column: TableColumn<Row>) => TableColumn<Row>} */
export const optional = (column) => ({ ...column, optional: true });

/** @type {<Row>(rows: Row[]) => import("./data.js").List<Row>} */
export const whole = (rows) => ({ rows, total: rows.length });

/** @type {(a: string | number | null, b: string | number | null) => number} */
const ascending = (a, b) =>
  typeof a === "string" && typeof b === "string"
    ? ALPHABETICAL.compare(a, b)
    : Number(a ?? -1e308) - Number(b ?? -1e308);

/**
 * Fills the element `id`, or hides it if there are no rows.
 * @template Row
 * @param {string} id
 * @param {import("./data.js").List<Row>} list
 * @param {TableColumn<NoInfer<Row>>[]} allColumns
 * @param {{title?: string, sortedBy?: string, key?: string}} options `sortedBy` names the column that the rows
 *   descend by. The address holds the table's order, filter and length under `key`.
 */
export function showTable(id, list, allColumns, { title, sortedBy, key = id.replace(/-table$/, "") } = {}) {
  const columns = allColumns.filter((column) => !column.optional || list.rows.some(column.value));
  const atFirst = ROWS_AT_FIRST + 4 >= list.rows.length ? list.rows.length : ROWS_AT_FIRST;
  /** `order` is a column's title, after a minus if it descends, or empty for the rows' own order. */
  const state = { order: "", limit: atFirst };
  const body = element("tbody");
  const note = element("span", { className: "note" });
  const more = element("button", {}, "Show more");
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  const hasFilter = atFirst < list.rows.length && columns.some((column) => column.className !== "number");
  const headers = columns.map(({ title, className }) =>
    element("th", { className: className === "number" ? className : "", scope: "col" }, element("button", {}, title)),
  );

  function refresh() {
    const wanted = filter.value.trim().toLowerCase();
    /** @type {(value: unknown) => boolean} */
    const matches = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
    const rows = list.rows.filter((row) => !wanted || columns.some((column) => matches(column.value(row))));
    const sorter = columns.find((column) => column.title === state.order.replace(/^-/, ""));
    const descends = !sorter || state.order.startsWith("-");
    if (sorter) rows.sort((a, b) => ascending(sorter.value(a), sorter.value(b)) * (descends ? -1 : 1));
    headers.forEach((header, at) => {
      if (columns[at].title !== (sorter?.title ?? sortedBy)) header.removeAttribute("aria-sort");
      else header.setAttribute("aria-sort", descends ? "descending" : "ascending");
    });
    body.replaceChildren(...rows.slice(0, state.limit).map((row) => tableRow(row, columns)));
    filter.hidden = !hasFilter && !wanted;
    more.hidden = rows.length <= state.limit;
    note.textContent = sentences(
      `${count(body.rows.length)} of ${count(list.total)} rows; ${count(list.total - body.rows.length)} left out.`,
      wanted && `Only those with “${filter.value.trim()}” are shown.`,
      list.total > list.rows.length && `This page holds the first ${count(list.rows.length)}.`,
    );
    note.hidden = body.rows.length === list.total;
    fitTablesSoon();
  }

  let isBuilt = false;
  /** @type {(name: string, apply: (value: string) => void) => (value: string) => void} */
  const setting = (name, apply) => {
    const noteInAddress = remembered(`${key}.${name}`, (value) => (apply(value), isBuilt && refresh()));
    return (value) => (apply(value), refresh(), noteInAddress(value));
  };
  const setOrder = setting("sort", (order) => (state.order = order));
  const setFilter = setting("filter", (text) => filter.value !== text && (filter.value = text));
  const setLimit = setting("rows", (rows) => (state.limit = Math.max(atFirst, Number(rows) || 0)));
  headers.forEach((header, at) => {
    header.onclick = () => {
      const before = header.getAttribute("aria-sort");
      const descends = before ? before === "ascending" : typeof columns[at].value(list.rows[0]) !== "string";
      setOrder(`${descends ? "-" : ""}${columns[at].title}`);
    };
  });
  filter.oninput = () => setFilter(filter.value);
  more.onclick = () => {
    const shown = body.rows.length;
    setLimit(String(state.limit + ROWS_AT_A_TIME));
    // The button may have gone, and the focus with it.
    body.rows[shown].focus();
  };
  isBuilt = true;
  refresh();

  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headers)), body);
  byId(id).hidden = list.rows.length === 0;
  byId(id).replaceChildren(
    element("div", { className: "heading" }, title ? element("h3", {}, title) : "", filter),
    element("div", { className: "table" }, table),
    element("div", { className: "rest" }, more, note),
  );
}

/**
 * What its cells tell the pointer, a row tells when the keys give it the focus.
 * @template Row
 * @param {Row} row
 * @param {TableColumn<Row>[]} columns
 */
function tableRow(row, columns) {
  const cells = columns.map(({ title, className, show }) => {
    const cell = element("td", { className }, show(row));
    cell.dataset.title = title;
    return cell;
  });
  const details = cells.flatMap((cell) => {
    const titles = [...cell.querySelectorAll("[title]")].map((it) => it.getAttribute("title")?.replaceAll("\n", "; "));
    const text = titles.filter((title) => title && title !== cell.textContent).join(", ");
    return text ? [`${cell.dataset.title}: ${text}`] : [];
  });
  const made = element("tr", { tabIndex: details.length > 0 ? 0 : -1 }, ...cells);
  tellOnFocus(made, () =>
    details.length > 0 && made.matches(":focus-visible") ? [cells[0].textContent, ...details] : null,
  );
  return made;
}

/**
 * @template {{max_rank_seconds: number, max_rank: number}} Row
 * @param {(row: Row) => boolean} hasNone
 * @returns {TableColumn<Row>}
 */
export function slowestRankColumn(hasNone = () => false) {
  return {
    title: "Most on one rank",
    value: (row) => row.max_rank_seconds,
    show: (row) => (hasNone(row) ? "–" : `${seconds(row.max_rank_seconds)} on ${row.max_rank}`),
    className: "number",
  };
}
