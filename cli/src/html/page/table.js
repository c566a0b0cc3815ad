// A table that can be sorted by any column and, if it is long, filtered.

import { byId, element } from "./dom.js";
import { count } from "./words.js";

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
 * @param {{title?: string, sortedBy?: string}} options `sortedBy` names the column that the rows descend by.
 */
export function showTable(id, list, allColumns, { title, sortedBy } = {}) {
  const columns = allColumns.filter((column) => !column.optional || list.rows.some(column.value));
  const rows = [...list.rows];
  let limit = ROWS_AT_FIRST + 4 >= rows.length ? rows.length : ROWS_AT_FIRST;
  const body = element("tbody");
  const note = element("span", { className: "note" });
  const more = element("button", {}, "Show more");
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  filter.hidden = limit === rows.length || columns.every((column) => column.className === "number");

  function refresh() {
    const wanted = filter.value.trim().toLowerCase();
    /** @type {(value: unknown) => boolean} */
    const matches = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
    const passed = wanted ? rows.filter((row) => columns.some((column) => matches(column.value(row)))) : rows;
    /** @type {(row: Row) => HTMLElement[]} */
    const cells = (row) => columns.map(({ className, show }) => element("td", { className }, show(row)));
    body.replaceChildren(...passed.slice(0, limit).map((row) => element("tr", {}, ...cells(row))));
    more.hidden = passed.length <= limit;
    const cut = list.total > rows.length ? ` This page holds the first ${count(rows.length)}.` : "";
    note.textContent = `${count(body.rows.length)} of ${count(list.total)} rows.${cut}`;
    note.hidden = body.rows.length === list.total;
  }

  const headers = columns.map((column) => {
    const button = element("button", {}, column.title);
    const header = element("th", { className: column.className === "number" ? "number" : "", scope: "col" }, button);
    if (column.title === sortedBy) header.setAttribute("aria-sort", "descending");
    header.onclick = () => {
      const before = header.getAttribute("aria-sort");
      const descends = before ? before === "ascending" : typeof column.value(rows[0]) !== "string";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descends ? "descending" : "ascending");
      rows.sort((a, b) => ascending(column.value(a), column.value(b)) * (descends ? -1 : 1));
      refresh();
    };
    return header;
  });
  filter.oninput = refresh;
  more.onclick = () => {
    limit += ROWS_AT_A_TIME;
    refresh();
  };
  refresh();

  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headers)), body);
  byId(id).hidden = rows.length === 0;
  byId(id).replaceChildren(
    element("div", { className: "heading" }, title ? element("h3", {}, title) : "", filter),
    element("div", { className: "scroller" }, table),
    element("div", { className: "controls" }, more, note),
  );
}
