// The side panel: the selected function, with its callers and callees.
import { remembered } from "./basics.js";
import { changeLines, changeOf } from "./changes.js";
import { amount, profile } from "./data.js";
import { button, byId, make } from "./dom.js";
import { shareText } from "./flame.js";
import { fileName, joined, share } from "./format.js";
import { createGrid, shareColumn } from "./grid.js";
import { neighbourRows, rowsBy } from "./rows.js";
import { selecting, state, update } from "./state.js";
import { stepButtons } from "./steps.js";
import { dressFunction } from "./tree.js";
import { kernelSelves, weights } from "./weights.js";

/** @typedef {import("./data.js").Row} Row */

/** @param {string} section @param {string} title @param {Row[]} rows @returns {Row[]} */
const sectionRows = (section, title, rows) =>
  rows.length
    ? [
        { id: section, name: title },
        ...rows.map((row) => ({ ...row, section, id: `${section} ${row.func}` })),
      ]
    : [];

const panelRows = remembered(
  () => [weights(), state.selected],
  () => {
    if (!state.selected)
      return sectionRows(
        "hottest",
        "Hottest",
        rowsBy.function().filter(({ self }) => self),
      );
    return [
      ...sectionRows("callers", "Called by", neighbourRows(state.selected, "callers")),
      ...sectionRows("callees", "Calls", neighbourRows(state.selected, "callees")),
    ];
  },
);

/** @param {number} func */
function weightLines(func) {
  const { self, total } = weights().functions();
  const inKernel = kernelSelves()[func];
  return [
    make("p", { id: "self" }, `self ${shareText(self[func])}`),
    make("p", { id: "total" }, `total ${shareText(total[func])}`),
    inKernel
      ? make("p", {}, `kernel ${share(inKernel, self[func])} of self (${amount(inKernel)})`)
      : "",
  ];
}

/** @param {number} func */
function summaryLines(func) {
  const { name, module, file, line } = profile.functions[func];
  const place = joined(" · ", fileName(module), file && joined(":", fileName(file), line));
  const change = profile.changes && changeOf(func);
  return [
    make("h2", { id: "name", title: name }, name || "All"),
    make("p", { className: "dim", title: joined("\n", module, file) }, place),
    ...(change ? changeLines(change).map((text) => make("p", {}, text)) : weightLines(func)),
  ];
}

const showPanelGrid = createGrid("neighbours", "Callers and callees");

export function showDetails() {
  const func = state.selected;
  byId("summary").replaceChildren(...(func || profile.changes ? summaryLines(func) : []));
  const hasSource = profile.functions[func].file && state.tab !== "source";
  const source = button("to-source", "Source", () => update({ tab: "source" }));
  byId("actions").replaceChildren(...stepButtons(), ...(hasSource ? [source] : []));
  if (profile.changes) return;
  const rows = panelRows();
  showPanelGrid(byId("related"), {
    columns: [
      shareColumn("total"),
      shareColumn("self"),
      { key: "name", heading: "", grow: 1, look: "name" },
    ],
    rows,
    cursor: rows.findIndex(({ id }) => id === state.neighbour),
    cursorKey: state.neighbour,
    remark: func && rows.length ? "self: the callee's own code, as in Bottom-up" : "",
    moveTo: ({ id }) => update({ neighbour: id }, "move"),
    open: (row) => row.func && update(selecting(row.func)),
    dress(row, element) {
      dressFunction(row, element);
      element.dataset.section = row.section ?? "";
    },
  });
}
