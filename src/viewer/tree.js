// The call tree as a table, from the top or from the bottom.
import { byId, fileName } from "./dom.js";
import { choosable, grid, indent, valueColumns } from "./grid.js";
import { bottomUp, topDown } from "./items.js";
import { remembered, update } from "./state.js";
import { filterKey } from "./weights.js";

/** @typedef {import("./items.js").Item} Item */

/** @param {import("./weights.js").Model} model @param {boolean} rises */
export function treeView(model, rises) {
  const root = remembered(filterKey, () => (rises ? bottomUp(model) : topDown(model)));
  /** What the user has opened or closed, by path. @type {Map<string, boolean>} */
  const opened = new Map();
  let chosen = "";
  const heading = rises ? "function, then its callers" : "function";

  /** The hot paths start open. */
  function visibleRows() {
    const rows = [];
    const pending = [{ item: root(), depth: -1, path: "tree" }];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { item, depth, path } = next;
      const isOpen =
        depth < 0 ||
        (opened.get(path) ?? (!rises && depth < 200 && item.total >= root().total / 10));
      if (depth >= 0)
        rows.push({ ...item, ...model.profile.functions[item.id], depth, path, isOpen });
      for (const child of isOpen ? item.children().toReversed() : [])
        pending.push({ item: child, depth: depth + 1, path: `${path}-${child.id}` });
    }
    return rows;
  }

  /** @param {import("./data.js").Row} row @param {HTMLElement} element */
  function dress(row, element) {
    const choose = (isOpen = !row.isOpen) => {
      chosen = row.path;
      opened.set(chosen, isOpen);
      update({ selected: row.id, file: 0 });
    };
    choosable(element, row.path, row.path === chosen, () => choose());
    if (row.children().length) element.ariaExpanded = `${row.isOpen}`;
    else element.classList.add("leaf");
    element.classList.toggle("match", !!model.matches()[row.id]);
    element.classList.toggle("in-kernel", row.isKernel);
    element.onkeydown = ({ key }) => {
      if (key === "ArrowRight" || (key === "ArrowLeft" && row.isOpen)) choose(key === "ArrowRight");
      else if (key === "ArrowLeft") document.getElementById(row.path.replace(/-\d+$/, ""))?.focus();
    };
  }

  return () => {
    const weights = model.weights();
    /** @type {import("./grid.js").Column[]} */
    const columns = [
      ...valueColumns("total", weights),
      ...valueColumns("self", weights),
      { key: "name", heading, look: "text wide", dress: indent },
      { key: "module", heading: "module", look: "dim", text: (row) => fileName(row.module) },
    ];
    const rows = visibleRows();
    const limit = Math.max(200, rows.findIndex((row) => row.path === chosen) + 100);
    byId("pane").replaceChildren(grid(columns, rows, { dress, limit }));
    return [];
  };
}
