// Lists with columns.
import { clamp } from "./basics.js";
import { amount } from "./data.js";
import { make } from "./dom.js";
import { share } from "./format.js";
import { createList } from "./list.js";
import { weights } from "./weights.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} heading
 * @property {(row: Row) => string} [text] By default, the value itself.
 * @property {number} [grow] Its share of the room for text. A number has a fixed width instead.
 * @property {number} [width] In digits; the least, for text.
 * @property {string} [look] Classes for its cells.
 * @property {(row: Row, cell: HTMLElement, inSight: Row[]) => void} [dress]
 *
 * @typedef {object} GridParts
 * @property {Column[]} columns
 * @property {(row: Row) => void} [open] For a click or Enter; by default, `moveTo`.
 * @property {(row: Row, element: HTMLElement) => void} [dress]
 * @property {string} [sort] The column that the rows are in the order of, after a minus if falling.
 * @property {(sort: string) => void} [onSort]
 * @property {string} [remark]
 *
 * @typedef {GridParts & Omit<import("./list.js").Listing<Row>, "build">} Grid
 */

/** A value's share of all that is counted. @param {string} key @returns {Column} */
export function shareColumn(key) {
  const text = (/** @type {Row} */ row) => (key in row ? share(row[key], weights().whole) : "");
  /** @type {Column["dress"]} */
  const dress = (row, cell) => cell.style.setProperty("--share", text(row) || "0%");
  return { key, heading: key, width: 6, look: "share", text, dress };
}

/** @param {string} key @returns {Column[]} */
export const valueColumns = (key) => [
  shareColumn(key),
  { key, heading: "", width: 7, look: "dim", text: (row) => (key in row ? amount(row[key]) : "") },
];

/** Indents by the depth below the shallowest row in sight. @type {NonNullable<Column["dress"]>} */
export function indent(row, cell, inSight) {
  const levels = row.depth - Math.min(...inSight.map(({ depth }) => depth));
  const most = Math.max(...inSight.map(({ depth }) => depth - row.depth)) + levels;
  cell.style.setProperty("--indent", `min(${12 * levels}px, ${(50 * levels) / (most || 1)}%)`);
}

/** @param {Row[]} rows @param {string} sort */
export function sortedRows(rows, sort) {
  const key = sort.replace("-", "");
  const sign = key === sort ? 1 : -1;
  return rows.toSorted((a, b) => sign * (+(a[key] > b[key]) - +(a[key] < b[key])));
}

/** @param {Column} column @param {Row} row @param {Row[]} inSight */
function gridCell({ key, text, grow, look = "", dress }, row, inSight) {
  const content = text ? text(row) : `${row[key]}`;
  const className = `${grow ? "text" : ""} ${look}`;
  const cell = make("div", { className, role: "gridcell" }, make("span", {}, content));
  cell.dataset.key = key;
  if (typeof row[key] === "number") cell.dataset.value = `${row[key]}`;
  if (grow) cell.title = content;
  dress?.(row, cell, inSight);
  return cell;
}

/** Numbers fall at first, and text rises. @param {Column} column */
const firstSort = ({ key, grow }) => (grow ? key : `-${key}`);

/** @param {Column} column @param {string} sort */
const nextSort = (column, sort) =>
  ({ [column.key]: `-${column.key}`, [`-${column.key}`]: column.key })[sort] ?? firstSort(column);

/** @param {Column} column @param {Grid} grid */
function gridHeading(column, { sort = "", onSort }) {
  const { key, heading, grow } = column;
  const cell = make(
    "div",
    { className: grow ? "text" : "", role: "columnheader" },
    make("span", {}, heading),
  );
  if (!onSort || !heading) return cell;
  if (sort.replace("-", "") === key) cell.ariaSort = sort === key ? "ascending" : "descending";
  cell.classList.add("sorts");
  cell.onclick = () => onSort(nextSort(column, sort));
  return cell;
}

/** Left and right choose the column to sort by, and r reverses it. @param {Grid} grid */
function sortKeys({ columns, sort = "", onSort }) {
  if (!onSort) return {};
  const choices = columns.filter(({ heading }) => heading);
  const at = choices.findIndex(({ key }) => key === sort.replace("-", ""));
  const moving = (/** @type {number} */ step) => () =>
    onSort(firstSort(choices[clamp(at + step, 0, choices.length - 1)]));
  const reverse = () => onSort(nextSort(choices[Math.max(at, 0)], sort));
  return { ArrowLeft: moving(-1), ArrowRight: moving(1), r: reverse };
}

/** A number is never cut: a grid that is too narrow scrolls. @param {HTMLElement} element @param {Column[]} columns */
function setWidths({ style }, columns) {
  const digits = columns.map(
    ({ width, grow, heading }) => Math.max(width ?? (grow ? 12 : 7), grow ? 0 : heading.length) + 2,
  );
  const tracks = columns.map(({ grow }, i) =>
    grow ? `minmax(${digits[i]}ch, ${grow}fr)` : `${digits[i]}ch`,
  );
  style.setProperty("--columns", tracks.join(" "));
  style.setProperty("--least-width", `${digits.reduce((sum, width) => sum + width)}ch`);
}

/** @param {Parameters<typeof createList>} names */
export function createGrid(...names) {
  const list = createList(...names);
  list.element.classList.add("grid");
  /** @param {HTMLElement} parent @param {Grid} grid */
  return (parent, grid) => {
    const { columns, remark, open = grid.moveTo } = grid;
    setWidths(list.element, columns);
    list.show(parent, {
      ...grid,
      keys: (row) => ({ Enter: () => open(row), ...sortKeys(grid), ...grid.keys?.(row) }),
      head: () => [
        ...(remark ? [make("p", { className: "remark" }, remark)] : []),
        make(
          "div",
          { className: "row", role: "row" },
          ...columns.map((column) => gridHeading(column, grid)),
        ),
      ],
      build(row, inSight) {
        const cells = columns.map((column) => gridCell(column, row, inSight));
        // The first click of two may have put another row, or another view, under the second.
        const element = make("div", { onclick: ({ detail }) => detail > 1 || open(row) }, ...cells);
        grid.dress?.(row, element);
        return element;
      },
    });
  };
}
