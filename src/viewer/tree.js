// The call tree as a table, from the top or from the bottom.
import { profile } from "./data.js";
import { fileName } from "./format.js";
import { createGrid, indent, valueColumns } from "./grid.js";
import { lineage, pathOf, rootItem, selectedItem } from "./items.js";
import { matchedFunctions, treeMatches } from "./search.js";
import { isOpened, opening, selecting, update } from "./state.js";
import { emptyRemark, weights } from "./weights.js";

/**
 * @typedef {import("./items.js").Item} Item
 * @typedef {import("./data.js").Row} Row
 */

/** Colours a function's row by its origin, and marks a match. @param {Row} row @param {HTMLElement} element */
export function dressFunction({ func = 0 }, element) {
  element.dataset.origin = profile.functions[func].origin;
  element.classList.toggle("match", !!matchedFunctions()[func]);
}

/** @param {boolean} rises @returns {import("./tabs.js").View} */
export function treeView(rises) {
  const heading = rises ? "function's own code, then the callers that led to it" : "function";
  const showGrid = createGrid(rises ? "bottom-up" : "top-down", heading, "treegrid");

  /** The hot paths start open. @param {Item} item */
  const isOpenItem = ({ key, depth, total }) =>
    isOpened(key, !rises && depth <= 200 && total >= weights().whole / 10);

  /** @param {Item} cursor */
  function visibleRows(cursor) {
    const aboveCursor = new Set(lineage(cursor).slice(0, -1));
    const rows = [];
    const pending = rootItem(rises).children().toReversed();
    for (let item = pending.pop(); item; item = pending.pop()) {
      const isOpen = aboveCursor.has(item) || isOpenItem(item);
      const { func, depth, self, total } = item;
      rows.push({ item, func, depth, self, total, isOpen });
      for (const child of isOpen ? item.children().toReversed() : []) pending.push(child);
    }
    return rows;
  }

  /** What is open only for the cursor's sake stays open when that moves. @param {Item} item @param {boolean} [isOpen] */
  function choosing(item, isOpen) {
    const above = [item, selectedItem(rises)].flatMap((at) => lineage(at).slice(0, -1));
    const wishes = new Map(above.filter((at) => !isOpenItem(at)).map(({ key }) => [key, true]));
    if (isOpen !== undefined && item.children().length) wishes.set(item.key, isOpen);
    return { ...selecting(item.func, pathOf(item)), ...opening(wishes) };
  }

  /** @param {Item} item @param {boolean} isOpen */
  const setOpen = (item, isOpen) => update(choosing(item, isOpen), "move");

  /** @param {Item | null | undefined} item */
  const moveTo = (item) => item?.depth && update(choosing(item), "move");

  /** @type {import("./grid.js").Column[]} */
  const columns = [
    ...valueColumns("total"),
    ...valueColumns("self"),
    {
      key: "name",
      heading,
      grow: 5,
      width: 24,
      look: "name",
      text: ({ func }) => profile.functions[func].name,
      dress: indent,
    },
    {
      key: "module",
      heading: "module",
      grow: 1,
      width: 6,
      look: "dim",
      text: ({ func }) => fileName(profile.functions[func].module),
    },
  ];

  return {
    show(pane) {
      const cursor = selectedItem(rises);
      const rows = visibleRows(cursor);
      showGrid(pane, {
        columns,
        rows,
        remark: emptyRemark(),
        cursor: rows.findIndex(({ item }) => item === cursor),
        cursorKey: cursor.key,
        moveTo: ({ item }) => moveTo(item),
        open: ({ item, isOpen }) => update(choosing(item, !isOpen)),
        keys: ({ item, isOpen }) => ({
          ArrowRight: () => (isOpen ? moveTo(item.children()[0]) : setOpen(item, true)),
          ArrowLeft: () =>
            isOpen && item.children().length ? setOpen(item, false) : moveTo(item.parent),
        }),
        dress(row, element) {
          dressFunction(row, element);
          element.ariaLevel = row.depth;
          element.ariaExpanded = row.item.children().length ? `${row.isOpen}` : null;
        },
      });
      return [];
    },
    matches: () => treeMatches(rises, choosing),
  };
}
