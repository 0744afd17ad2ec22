// The tables of calls and events, one at a time.
import { once, remembered } from "./basics.js";
import { profile } from "./data.js";
import { button } from "./dom.js";
import { isScope } from "./event_rows.js";
import { eventTables } from "./event_sums.js";
import { byteSize, duration, fileName, joined } from "./format.js";
import { createGrid, indent, sortedRows } from "./grid.js";
import { matchesOf, searchTest } from "./search.js";
import { slowestTable } from "./slowest.js";
import { selecting, state, update } from "./state.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./grid.js").Column} Column
 */

/** @param {string} key @param {string} heading @param {Column["text"]} [text] @returns {Column} */
const textColumn = (key, heading, text, width = 14) => ({ key, heading, grow: width, width, text });

/** @param {import("./data.js").TableColumn} column @returns {Column} */
function eventColumn({ key, heading, type }) {
  /** @type {Record<string, Partial<Column>>} */
  const byType = {
    count: { width: 9 },
    time: { text: (row) => duration(row[key]) },
    size: { text: (row) => byteSize(row[key]) },
    real: { width: 12, text: (row) => `${+row[key].toPrecision(10)}` },
    text: { grow: key === "name" ? 20 : 8, width: key === "name" ? 14 : 8 },
    nested: { grow: 30, width: 20, look: "name", dress: indent },
    path: { grow: 8, width: 8, look: "dim", text: (row) => fileName(row[key]) },
    lazy: textColumn(key, heading, (row) => row[key](), 20),
    stack: {
      ...textColumn("where", "where", undefined, 24),
      dress: (row, cell) => (cell.title = row.stack_lines ?? row[key]),
    },
  };
  return { key, heading, ...byType[type] };
}

const waitedColumn = eventColumn({ key: "wait_ns", heading: "waited", type: "time" });

/** The report words these rows for the whole recording, so the page has columns of its own. @type {Record<string, Column[]>} */
const waitColumns = {
  holders: [
    waitedColumn,
    { key: "waiters", heading: "threads" },
    textColumn("lock", "lock"),
    textColumn("held_by", "held by", undefined, 20),
    textColumn("holder_state", "which was", (row) =>
      joined(" in ", row.holder_tid && row.holder_state, row.holder_syscall),
    ),
    textColumn("other", "in thread"),
    textColumn("where", "waited for at", undefined, 24),
  ],
  wakers: [
    waitedColumn,
    textColumn("waiter", "thread"),
    textColumn("where", "waited at", undefined, 24),
    textColumn("syscall", "in", (row) => joined(", ", row.syscall, row.idle && "idle"), 10),
    textColumn("other", "woken by", (row) => row.other || row.waker),
    textColumn("waker_where", "at", undefined, 24),
  ],
};

/** @param {import("./data.js").Table} table @param {Row[]} rows @returns {Column[]} */
function eventColumns({ key, columns }, rows) {
  const place = (/** @type {Row} */ { file, line }) => file && joined(":", fileName(file), line);
  /** @type {Column[]} */
  const optional = [
    textColumn("file", "file", place, 10),
    {
      key: "unfinished",
      heading: "unfinished",
      look: "alert",
      text: (row) => `${row.unfinished || ""}`,
    },
    {
      key: "lacksEvents",
      heading: "partial",
      look: "alert",
      text: (row) => (row.lacksEvents ? "yes" : ""),
    },
  ];
  return [
    ...(waitColumns[key] ?? columns.map(eventColumn)),
    ...optional.filter((column) => rows.some((row) => row[column.key])),
  ];
}

const allEventTables = once(() => [
  ...eventTables,
  ...(profile.events.label.some((_, event) => isScope(event)) ? [slowestTable] : []),
]);

export const hasEventTables = () => allEventTables().length > 0;

const chosenTable = () =>
  allEventTables().find(({ key }) => key === state.table) ?? allEventTables()[0];

const isTreeTable = () => chosenTable().key.endsWith("paths");

const eventRows = remembered(
  () => [chosenTable().part(), state.search, state.eventSort],
  () => {
    /** @type {Row[]} */
    let rows = chosenTable()
      .part()
      .rows.map((row, place) => ({
        depth: 0,
        ...row,
        rowKey: `${chosenTable().key} ${row.serial || `at ${place}`}`,
      }));
    if (isTreeTable()) return rows;
    if (state.search) rows = rows.filter(matchesSearch);
    return sortedRows(rows, state.eventSort);
  },
);

/** @param {Row} row */
const matchesSearch = (row) =>
  Object.entries(row).some(
    ([key, value]) => key !== "rowKey" && typeof value === "string" && searchTest()(value),
  );

/** A traced call's row selects its function. @param {Row} row */
function choosingEventRow({ rowKey, name, module, file }) {
  const func = profile.functions.findIndex(
    (known) => known.name === name && known.module === module && known.file === file,
  );
  return { ...(func > 0 && selecting(func)), row: rowKey };
}

function eventRemark() {
  const table = chosenTable();
  const { rows, remark } = table.part();
  const isCut = table.count > table.rows.length;
  return joined(
    "; ",
    table.title,
    remark,
    rows.some((/** @type {Row} */ row) => row.estimated) &&
      "small blocks are estimated from a sample",
    isCut && `of the largest ${table.rows.length} of ${table.count} rows`,
    rows.some((/** @type {Row} */ row) => row.lacksEvents) &&
      "a partial row sums only the events that fit in this page, and sprof report has them all",
    !eventRows().length && "there is none here",
  );
}

const showEventGrid = createGrid("events", "Events");

/** @type {import("./tabs.js").View} */
export const eventsView = {
  show(pane) {
    const rows = eventRows();
    const { name, module } = profile.functions[state.selected];
    const chosen = rows.findIndex(({ rowKey }) => rowKey === state.row);
    const cursor =
      chosen < 0 ? rows.findIndex((row) => row.name === name && row.module === module) : chosen;
    showEventGrid(pane, {
      columns: eventColumns(chosenTable(), rows),
      rows,
      cursor,
      cursorKey: rows[cursor]?.rowKey,
      remark: eventRemark(),
      sort: state.eventSort,
      onSort: isTreeTable() ? undefined : (eventSort) => update({ eventSort }),
      moveTo: (row) => update(choosingEventRow(row), "move"),
      open: (row) => update({ ...choosingEventRow(row), ...(row.range && { range: row.range }) }),
      dress: (row, element) => element.classList.toggle("match", matchesSearch(row)),
    });
    return allEventTables().map(({ key, title }) =>
      button(`table-${key}`, key.replace("_", " "), () => update({ table: key }), {
        title,
        pressed: key === chosenTable().key,
      }),
    );
  },
  matches: () => matchesOf(eventRows().filter(matchesSearch), choosingEventRow),
};
