// Tables that can be sorted, and walked with the arrow keys.
import { button, make, share } from "./dom.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} heading
 * @property {(row: Row) => string} [text] By default, the value itself.
 * @property {string} [look] A class for its cells.
 * @property {(row: Row, cell: HTMLElement) => void} [dress]
 *
 * @typedef {object} GridOptions
 * @property {string} [sort] A column's key, after a minus for the greatest first.
 * @property {(sort: string) => void} [onSort] Without it, the rows keep their order.
 * @property {(row: Row, element: HTMLTableRowElement) => void} [dress]
 * @property {number} [limit] The rows to show at first, and to add at each request.
 */

/**
 * A value's share of the whole, and the value.
 * @param {string} key @param {{whole: number, format: (value: number) => string}} weights
 * @returns {Column[]}
 */
export function valueColumns(key, { whole, format }) {
  return [
    {
      key,
      heading: key,
      text: (row) => share(row[key], whole),
      look: "share",
      dress: (row, cell) => cell.style.setProperty("--share", share(row[key], whole)),
    },
    { key: `${key} time`, heading: "", text: (row) => format(row[key]), look: "dim" },
  ];
}

/** @param {Column[]} columns @param {Row} row @param {GridOptions} options */
function gridRow(columns, row, options) {
  const element = make("tr");
  for (const column of columns) {
    const text = column.text ? column.text(row) : `${row[column.key]}`;
    const cell = make("td", { className: column.look ?? "" }, text);
    if (column.look?.includes("text")) cell.title = text;
    column.dress?.(row, cell);
    element.append(cell);
  }
  options.dress?.(row, element);
  return element;
}

/** @param {Column} column @param {GridOptions} options */
function gridHeading({ key, heading, look = "" }, { sort = "", onSort }) {
  const isText = look.includes("text");
  const cell = make("th", { className: isText ? look.replace("dim", "") : "" }, heading);
  if (!onSort || !heading) return cell;
  if (sort.replace("-", "") === key) cell.ariaSort = sort === key ? "ascending" : "descending";
  const next = sort === `-${key}` || (isText && sort !== key) ? key : `-${key}`;
  cell.replaceChildren(button(heading, () => onSort(next)));
  return cell;
}

/** @param {KeyboardEvent} event */
function moveInGrid(event) {
  const row = /** @type {HTMLElement} */ (event.target);
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[
    event.key
  ];
  if (next instanceof HTMLElement) next.focus();
  else if (event.key === "Enter") row.click();
  else return;
  event.preventDefault();
}

/** @param {Column[]} columns @param {Row[]} rows @param {GridOptions} options */
export function grid(columns, rows, options = {}) {
  const { sort = "", limit = 200 } = options;
  const key = sort.replace("-", "");
  const sign = key === sort ? 1 : -1;
  if (options.onSort && key) rows.sort((a, b) => sign * (+(a[key] > b[key]) - +(a[key] < b[key])));
  const body = make("tbody", { onkeydown: moveInGrid });
  const more = make("button", { className: "more", onclick: showMore });
  function showMore() {
    const shown = body.rows.length;
    for (const row of rows.slice(shown, shown + limit)) body.append(gridRow(columns, row, options));
    more.textContent = `Show more of the other ${rows.length - body.rows.length}`;
    more.hidden = body.rows.length === rows.length;
  }
  showMore();
  const head = make(
    "thead",
    {},
    make("tr", {}, ...columns.map((column) => gridHeading(column, options))),
  );
  return make("div", {}, make("table", {}, head, body), more);
}

/**
 * Makes a row one that can be chosen. It keeps the focus when its table is made again.
 * @param {HTMLElement} element @param {string} id @param {boolean} isChosen @param {() => void} choose
 */
export function choosable(element, id, isChosen, choose) {
  Object.assign(element, { id, tabIndex: 0, ariaSelected: `${isChosen}`, onclick: choose });
}

/**
 * A deep name keeps its room, and the pane scrolls sideways.
 * @param {import("./data.js").Row} row @param {HTMLElement} cell
 */
export function indent(row, cell) {
  const left = 6 + 9 * Math.min(row.depth ?? 0, 60);
  Object.assign(cell.style, { paddingLeft: `${left}px`, minWidth: `${left + 240}px` });
}
