// The flame graph, with its root at the top.
import { sumOf } from "./basics.js";
import { createBoard, functionColor, originLegend } from "./board.js";
import { color } from "./canvas.js";
import { changeColor, changeLegend, changeLine, changeLines, changeOf } from "./changes.js";
import { amount, profile } from "./data.js";
import { button, legend, showEmpty } from "./dom.js";
import { counted, fileName, joined, share } from "./format.js";
import { itemAt, lineage, pathOf, rootItem, selectedItem } from "./items.js";
import { treeMatches } from "./search.js";
import { selecting, state, update } from "./state.js";
import { emptyRemark, kernelWeights, weights } from "./weights.js";

/**
 * @typedef {import("./items.js").Item} Item
 * @typedef {import("./board.js").Box} Box
 */

const THINNEST_BOX = 1;

/** @param {number} value */
export const shareText = (value) => `${share(value, weights().whole)} (${amount(value)})`;

/** @param {Item} item */
function itemText({ func, total, self, later, kernel }) {
  const { name, module } = profile.functions[func];
  const numbers = profile.changes
    ? [changeLine("on this path", total - later, later), ...changeLines(changeOf(func))]
    : [`total ${shareText(total)}`, `self ${shareText(self)}`];
  const inKernel = kernel && `kernel ${share(kernel, total)} of total (${amount(kernel)})`;
  return joined("\n", name || "all", ...numbers, inKernel, fileName(module));
}

/** @param {Item} item @param {Item} zoomed */
const choosingBox = (item, zoomed) => ({
  ...selecting(item.func, pathOf(item)),
  zoom: pathOf(zoomed),
});

/** @param {Item} item @param {number} x @param {number} width @param {Item} cursor @returns {Box} */
const itemBox = (item, x, width, cursor) => ({
  x,
  width,
  depth: item.depth,
  func: item.func,
  text: profile.functions[item.func].name || "all",
  fill:
    profile.changes && !state.search ? changeColor(changeOf(item.func)) : functionColor(item.func),
  kernelShare: state.kernel ? 0 : item.kernel / (item.total || 1),
  isCursor: item === cursor && item.depth > 0,
  describe: () => itemText(item),
  click: () => update(choosingBox(item, item)),
});

/** One box for those that are too thin to draw. @param {Item[]} items @param {number} x @param {number} scale @returns {Box} */
function restBox(items, x, scale) {
  const total = sumOf(items, (item) => item.total);
  const text = counted(items.length, "smaller function");
  return {
    x,
    width: total * scale,
    depth: items[0].depth,
    text,
    fill: color("rest"),
    describe: () => joined("\n", text, !profile.changes && `total ${shareText(total)}`),
    click: () => update(choosingBox(items[0], items[0])),
  };
}

/** @param {Item} zoomed @param {Item} cursor @param {number} width @param {number} lastDepth */
function flameBoxes(zoomed, cursor, width, lastDepth) {
  const scale = width / zoomed.total;
  const boxes = [itemBox(zoomed, 0, width, cursor)];
  const placed = [{ item: zoomed, x: 0 }];
  for (let { item, x } of placed) {
    const children = item.depth < lastDepth ? item.children() : [];
    const wide = children.filter(({ total }) => total * scale >= THINNEST_BOX);
    for (const child of wide) {
      boxes.push(itemBox(child, x, child.total * scale, cursor));
      placed.push({ item: child, x });
      x += child.total * scale;
    }
    if (wide.length < children.length) boxes.push(restBox(children.slice(wide.length), x, scale));
  }
  for (let item = zoomed.parent; item; item = item.parent)
    boxes.push({ ...itemBox(item, 0, width, cursor), isFaded: true });
  return boxes;
}

/** The zoom of the state, or as far out from that as it takes to hold an item. @param {Item} item */
function zoomAround(item) {
  const path = pathOf(item);
  const fork = state.zoom.findIndex((func, depth) => depth < path.length && func !== path[depth]);
  return itemAt(rootItem(state.inverted), fork < 0 ? state.zoom : state.zoom.slice(0, fork));
}

/** Selects an item, and zooms in until it can be read. @param {Item} item */
function revealingBox(item) {
  const around = zoomAround(item);
  const isReadable = (/** @type {Item} */ zoomed) => item.total >= zoomed.total / 50;
  return choosingBox(item, isReadable(around) ? around : (lineage(item).find(isReadable) ?? item));
}

/** @param {Item} cursor */
function flameKeys(cursor) {
  const siblings = cursor.parent?.children() ?? [];
  const at = siblings.indexOf(cursor);
  const moving = (/** @type {Item | null | undefined} */ item) => () =>
    item && update(revealingBox(item), "move");
  return {
    ArrowUp: moving(cursor.parent),
    ArrowDown: moving(cursor.children()[0]),
    ArrowLeft: moving(siblings[at - 1]),
    ArrowRight: moving(siblings[at + 1]),
    Enter: () => update(choosingBox(cursor, cursor)),
  };
}

export const invertFlame = () => update({ tab: "flame", inverted: !state.inverted, zoom: [] });

const showFlameBoard = createBoard("flame", "Flame graph");

/** @type {import("./tabs.js").View} */
export const flameView = {
  show(pane) {
    if (emptyRemark()) {
      showEmpty(pane, emptyRemark());
      return [];
    }
    const cursor = selectedItem(state.inverted);
    const zoomed = zoomAround(cursor);
    showFlameBoard(pane, {
      layOut: (width, lastDepth) => flameBoxes(zoomed, cursor, width, lastDepth),
      cursorDepth: (state.selected ? cursor : zoomed).depth,
      cursorKey: `${cursor.key} ${zoomed.key}`,
      keys: () => flameKeys(cursor),
    });
    const isUnderlined = kernelWeights().whole && !state.kernel;
    return [
      profile.changes ? changeLegend() : originLegend(),
      isUnderlined ? legend([[color("kernel"), "underlined: in the kernel"]]) : "",
      zoomed.depth ? button("unzoom", "Reset zoom", () => update({ zoom: [] })) : "",
      button("invert", "Invert", invertFlame, { pressed: state.inverted }),
    ];
  },
  matches: () => treeMatches(state.inverted, revealingBox),
};
