// The call tree from the top or from the bottom, worked out only as far as it is looked at.

/**
 * @typedef {import("./weights.js").Model} Model
 * @typedef {object} Item
 * @property {number} id Its function.
 * @property {number} total
 * @property {number} self
 * @property {number} after In a comparison, the part of the total that is the later profile's.
 * @property {number} kernel The part of the total that is the kernel's, if that is told apart.
 * @property {Item | null} parent
 * @property {() => Item[]} children The largest first.
 */

/** @param {() => Item[]} find */
function once(find) {
  /** @type {Item[] | undefined} */
  let items;
  return () => (items ??= find().sort((a, b) => b.total - a.total || a.id - b.id));
}

/** @param {Model} model @param {number} call @param {Item | null} parent @returns {Item} */
export function topDown(model, call = 0, parent = null) {
  const { calls, callFunction } = model.profile;
  const sums = model.weights().calls;
  /** @type {Item} */
  const item = {
    id: callFunction[call],
    total: sums.total[call],
    self: sums.self[call],
    after: model.after()?.calls.total[call] ?? 0,
    kernel: model.kernelPart()?.calls.total[call] ?? 0,
    parent,
    children: once(() => {
      const items = [];
      for (let child = calls.firstChild[call]; child; child = calls.nextSibling[child])
        if (sums.total[child]) items.push(topDown(model, child, item));
      return items;
    }),
  };
  return item;
}

/**
 * An item of the bottom-up tree holds the time of some `leaves`, whose stacks go on at `callers`.
 * @param {Model} model @param {number} id @param {number[]} leaves @param {number[]} callers
 * @param {Item | null} parent
 * @returns {Item}
 */
function risingItem(model, id, leaves, callers, parent) {
  const { calls, callFunction } = model.profile;
  /** @param {Float64Array} self */
  const sum = (self) => leaves.reduce((time, leaf) => time + self[leaf], 0);
  const total = sum(model.weights().calls.self);
  const after = model.after();
  const kernel = model.kernelPart();
  /** @type {Item} */
  const item = {
    id,
    total,
    self: parent && !parent.parent ? total : 0,
    after: after ? sum(after.calls.self) : 0,
    kernel: kernel ? sum(kernel.calls.self) : 0,
    parent,
    children: once(() => {
      /** @type {Map<number, [number[], number[]]>} */
      const groups = new Map();
      for (let i = 0; i < callers.length; i++) {
        if (!callers[i]) continue;
        const caller = callFunction[callers[i]];
        const group = groups.get(caller) ?? [[], []];
        groups.set(caller, group);
        group[0].push(leaves[i]);
        group[1].push(calls.parent[callers[i]]);
      }
      return [...groups].map(([caller, group]) => risingItem(model, caller, ...group, item));
    }),
  };
  return item;
}

/** @param {Model} model */
export function bottomUp(model) {
  /** @type {number[]} */
  const leaves = [];
  model.weights().calls.self.forEach((self, call) => self && leaves.push(call));
  return risingItem(model, 0, leaves, leaves, null);
}

/** The functions from the root down to an item. @param {Item} item */
export function pathOf(item) {
  const path = [];
  for (let at = item; at.parent; at = at.parent) path.push(at.id);
  return path.reverse();
}

/** The item at the end of a path, or as far as that goes. @param {Item} root @param {number[]} path */
export function itemAt(root, path) {
  let item = root;
  for (const id of path) {
    const child = item.children().find((candidate) => candidate.id === id);
    if (!child) break;
    item = child;
  }
  return item;
}
