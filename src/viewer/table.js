// One sortable table: by function, line, file or module; or of what has changed.
import { remembered } from "./basics.js";
import { changeColumns, changeRows } from "./changes.js";
import { profile } from "./data.js";
import { button, span } from "./dom.js";
import { eventTables } from "./event_sums.js";
import { share } from "./format.js";
import { createGrid, sortedRows, valueColumns } from "./grid.js";
import { rowsBy } from "./rows.js";
import { matchesOf, searchTest } from "./search.js";
import { selecting, state, update } from "./state.js";
import { dressFunction } from "./tree.js";
import { emptyRemark, tellsKernelPart } from "./weights.js";

/** @typedef {import("./data.js").Row} Row */

const chosenGroup = () =>
  Object.hasOwn(rowsBy, state.group) && !profile.changes ? state.group : "function";

/** Calls are counted for the whole recording, and by the names that the page was written with. */
const tracedCalls = () =>
  chosenGroup() === "function" &&
  !state.range.length &&
  state.fullNames === profile.switches.fullNames
    ? eventTables.find(({ key }) => key === "calls")?.part().rows
    : undefined;

/** Adds the functions that were called but never sampled. @param {Row[]} rows @param {Row[]} calls */
function withCalls(rows, calls) {
  const identity = (/** @type {Row} */ { name, module, file }) => `${name} ${module} ${file}`;
  const counts = new Map(calls.map((row) => [identity(row), row.calls]));
  const sampled = new Map(rows.map((row) => [row.func, row]));
  return profile.functions
    .map((known, func) => ({
      ...(sampled.get(func) ?? { func, name: known.name, place: "", self: 0, total: 0 }),
      calls: counts.get(identity(known)) ?? 0,
    }))
    .filter((/** @type {Row} */ row) => row.total || row.calls);
}

const tableRows = remembered(
  () => [rowsBy[chosenGroup()](), tracedCalls(), state.sort, state.search],
  () => {
    const calls = tracedCalls();
    /** @type {Row[]} */
    let rows = profile.changes ? changeRows() : rowsBy[chosenGroup()]();
    if (calls) rows = withCalls(rows, calls);
    const test = searchTest();
    if (state.search) rows = rows.filter((row) => test(row.name) || (row.line && test(row.place)));
    return sortedRows(rows, state.sort);
  },
);

/** @returns {import("./grid.js").Column[]} */
function sampleColumns() {
  const group = chosenGroup();
  const place = { line: "function", function: "module" }[group] ?? "path";
  const callsText = (/** @type {Row} */ { calls }) => `${calls || ""}`;
  const kernelText = (/** @type {Row} */ { kernel, self }) => (kernel ? share(kernel, self) : "");
  return [
    ...valueColumns("self"),
    ...valueColumns("total"),
    ...(tracedCalls() ? [{ key: "calls", heading: "calls", width: 10, text: callsText }] : []),
    { key: "name", heading: group, grow: 2, width: 16, look: "name" },
    { key: "place", heading: place, grow: 1, width: 6, look: "dim" },
    ...(tellsKernelPart() ? [{ key: "kernel", heading: "kernel", text: kernelText }] : []),
  ];
}

/** The row that was chosen, or else the first that has to do with the selected function. @param {Row[]} rows */
function tableCursor(rows) {
  const { file, module } = profile.functions[state.selected];
  /** @type {((row: Row) => unknown)[]} */
  const tests = [
    (row) => row.key === state.row,
    (row) => row.line && row.file === state.file && row.line === state.line,
    (row) => state.selected && row.func === state.selected,
    (row) => row.key === profile.files[state.file]?.path,
    (row) => row.key === file || row.key === module,
  ];
  return tests.map((test) => rows.findIndex(test)).find((index) => index >= 0) ?? -1;
}

/** @param {Row} row */
const choosingRow = ({ func, key, file = 0, line = 0 }) => ({
  ...selecting(func ?? 0),
  file,
  line,
  row: func ? "" : key,
});

const showTableGrid = createGrid("table", "Table");

/** @type {import("./tabs.js").View} */
export const tableView = {
  show(pane) {
    const rows = tableRows();
    const cursor = tableCursor(rows);
    showTableGrid(pane, {
      columns: profile.changes ? changeColumns : sampleColumns(),
      rows,
      remark: emptyRemark(),
      cursor,
      cursorKey: rows[cursor]?.key ?? state.selected,
      sort: state.sort,
      onSort: (sort) => update({ sort }),
      moveTo: (row) => update(choosingRow(row), "move"),
      open: (row) => update({ ...choosingRow(row), tab: row.file ? "source" : "table" }),
      dress: dressFunction,
    });
    const groups = Object.keys(rowsBy).map((group) =>
      button(`by-${group}`, group, () => update({ group }), { pressed: chosenGroup() === group }),
    );
    return profile.changes ? [] : [span("switch", ...groups)];
  },
  matches: () => matchesOf(tableRows(), choosingRow),
};
