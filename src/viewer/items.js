// The call tree from the top or from the bottom, worked out only as far as it is looked at.
import { entryOf, greatest, once, remembered, sumOf } from "./basics.js";
import { profile } from "./data.js";
import { callTree } from "./shape.js";
import { state } from "./state.js";
import { entriesWith, keysTo } from "./trees.js";
import { kernelWeights, laterWeights, weights } from "./weights.js";

/**
 * @typedef {object} Item
 * @property {number} func
 * @property {number} key It depends on the path alone.
 * @property {number} depth 0 for the root.
 * @property {number} total
 * @property {number} self
 * @property {number} later In a comparison, the part of the total that is the later profile's.
 * @property {number} kernel The part of the total that is the kernel's, if that is told apart.
 * @property {Item | null} parent
 * @property {() => Item[]} children The largest first.
 *
 * @typedef {{leaves: number[], nexts: number[]}} Strands Calls, and where their stacks go on.
 * @typedef {(sums: import("./trees.js").Sums) => number} Reading
 */

/**
 * @param {number} func @param {Item | null} parent @param {Reading} totalOf @param {number} self
 * @param {(item: Item) => Item[]} findChildren
 */
function createItem(func, parent, totalOf, self, findChildren) {
  const mixed = Math.imul((parent?.key ?? 0) ^ func, 0x9e3779b1);
  /** @type {Item} */
  const item = {
    func,
    key: ((mixed ^ (mixed >>> 15)) + 1) >>> 0,
    depth: parent ? parent.depth + 1 : 0,
    total: totalOf(weights().calls),
    self,
    later: profile.changes ? totalOf(laterWeights().calls) : 0,
    kernel: totalOf(kernelWeights().calls),
    parent,
    children: once(() => findChildren(item).sort((a, b) => b.total - a.total || a.func - b.func)),
  };
  return item;
}

/** @param {number} call @param {Item | null} parent @returns {Item} */
function fallingItem(call, parent) {
  const { key, firstChild, nextSibling } = callTree();
  const { self, total } = weights().calls;
  return createItem(
    key[call],
    parent,
    (sums) => sums.total[call],
    self[call],
    (item) => {
      const items = [];
      for (let child = firstChild[call]; child; child = nextSibling[child])
        if (total[child]) items.push(fallingItem(child, item));
      return items;
    },
  );
}

/** @returns {Strands} */
const noStrands = () => ({ leaves: [], nexts: [] });

/**
 * An item of the bottom-up tree holds the own time of some calls.
 * @param {number} func @param {Strands} strands @param {Item | null} parent @returns {Item}
 */
function risingItem(func, { leaves, nexts }, parent) {
  const calls = callTree();
  /** @type {Reading} */
  const totalOf = ({ self }) => sumOf(leaves, (call) => self[call]);
  const self = parent?.depth === 0 ? totalOf(weights().calls) : 0;
  return createItem(func, parent, totalOf, self, (item) => {
    /** @type {Map<number, Strands>} */
    const byCaller = new Map();
    nexts.forEach((next, i) => {
      if (!next) return;
      const strands = entryOf(byCaller, calls.key[next], noStrands);
      strands.leaves.push(leaves[i]);
      strands.nexts.push(calls.parent[next]);
    });
    return [...byCaller].map(([caller, strands]) => risingItem(caller, strands, item));
  });
}

const topDownRoot = remembered(
  () => [weights()],
  () => fallingItem(0, null),
);

const bottomUpRoot = remembered(
  () => [weights()],
  () => {
    /** @type {number[]} */
    const leaves = [];
    weights().calls.self.forEach((self, call) => self && leaves.push(call));
    return Object.assign(risingItem(0, { leaves, nexts: leaves }, null), { key: 2 ** 31 });
  },
);

/** @param {boolean} rises */
export const rootItem = (rises) => (rises ? bottomUpRoot() : topDownRoot());

/** The items from the one below the root down to this one. @param {Item} item */
export function lineage(item) {
  const items = [];
  for (let at = item; at.parent; at = at.parent) items.push(at);
  return items.reverse();
}

/** @param {Item} item */
export const pathOf = (item) => lineage(item).map(({ func }) => func);

/** The item at the end of a path, or as far as that goes. @param {Item} root @param {number[]} path */
export function itemAt(root, path) {
  let item = root;
  for (const func of path) {
    const child = item.children().find((candidate) => candidate.func === func);
    if (!child) break;
    item = child;
  }
  return item;
}

/** The path to the place where a function weighs most. @param {number} func @param {boolean} rises */
export function heaviestPath(func, rises) {
  const calls = callTree();
  const { total } = weights().calls;
  if (rises && weights().functions().self[func]) return [func];
  const call =
    greatest(
      entriesWith(calls, func).filter((id) => total[id]),
      (id) => total[id],
    ) ?? 0;
  if (!call || !rises) return keysTo(calls, call);
  let item = fallingItem(call, null);
  const path = [func];
  while (!item.self) path.unshift((item = item.children()[0]).func);
  return path;
}

/** The item that stands for the selection in a tree; the root if none does. @param {boolean} rises */
export function selectedItem(rises) {
  const root = rootItem(rises);
  const item = itemAt(root, state.path);
  if (!state.selected) return root;
  if (item.func === state.selected && item.depth === state.path.length) return item;
  return itemAt(root, heaviestPath(state.selected, rises));
}
