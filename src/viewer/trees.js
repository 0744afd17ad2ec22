// Trees as arrays. Entry 0 is the root, and parents come before their children.

/**
 * @typedef {{parent: Uint32Array, key: Uint32Array}} Tree
 * @typedef {Tree & {firstChild: Uint32Array, nextSibling: Uint32Array}} LinkedTree
 * @typedef {{self: Float64Array, total: Float64Array}} Sums
 */

/** No two children of an entry get the same key. @param {number} most entries, with the root */
export function treeBuilder(most) {
  const parent = new Uint32Array(most);
  const key = new Uint32Array(most);
  const bits = 33 - Math.clz32(most);
  const slots = new Uint32Array(2 ** bits);
  let count = 1;
  return {
    parent,
    key,
    /** Finds a child, or adds it. @param {number} above @param {number} wanted */
    child(above, wanted) {
      let slot = Math.imul(Math.imul(above, 0x85ebca6b) ^ wanted, 0x9e3779b1) >>> (32 - bits);
      for (; slots[slot]; slot = (slot + 1) & (slots.length - 1))
        if (parent[slots[slot]] === above && key[slots[slot]] === wanted) return slots[slot];
      parent[count] = above;
      key[count] = wanted;
      return (slots[slot] = count++);
    },
    /** @returns {Tree} */
    finish: () => ({ parent: parent.subarray(0, count), key: key.subarray(0, count) }),
  };
}

/** @param {Tree} tree @returns {LinkedTree} */
export function linkTree({ parent, key }) {
  const firstChild = new Uint32Array(parent.length);
  const nextSibling = new Uint32Array(parent.length);
  for (let id = parent.length - 1; id > 0; id--) {
    nextSibling[id] = firstChild[parent[id]];
    firstChild[parent[id]] = id;
  }
  return { parent, key, firstChild, nextSibling };
}

/** The keys from the root down to an entry. @param {Tree} tree @param {number} id */
export function keysTo({ parent, key }, id) {
  const keys = [];
  for (; id; id = parent[id]) keys.push(key[id]);
  return keys.reverse();
}

/** @param {Tree} tree @param {number} wanted a key */
export function entriesWith({ key }, wanted) {
  const ids = [];
  for (let id = key.indexOf(wanted); id >= 0; id = key.indexOf(wanted, id + 1)) ids.push(id);
  return ids;
}

/** @param {Tree} tree @param {Float64Array} self @returns {Sums} */
export function withTotals({ parent }, self) {
  const total = self.slice();
  for (let id = total.length - 1; id > 0; id--) total[parent[id]] += total[id];
  return { self, total };
}

/** @param {Float64Array} values by entry @param {number} groupCount @param {ArrayLike<number>} groups by entry */
export function addByGroup(values, groupCount, groups) {
  const sums = new Float64Array(groupCount);
  for (let id = 1; id < values.length; id++) sums[groups[id]] += values[id];
  return sums;
}

/**
 * Sums a tree's entries by group. A total counts recursion once.
 * @param {LinkedTree} tree @param {Sums} sums @param {number} groupCount
 * @param {ArrayLike<number>} groups by entry
 * @returns {Sums}
 */
export function sumByGroup({ parent, firstChild, nextSibling }, sums, groupCount, groups) {
  const self = new Float64Array(groupCount);
  const total = new Float64Array(groupCount);
  const onPath = new Uint32Array(groupCount);
  for (let id = firstChild[0]; id;) {
    self[groups[id]] += sums.self[id];
    if (!onPath[groups[id]]) total[groups[id]] += sums.total[id];
    onPath[groups[id]]++;
    let next = sums.total[id] ? firstChild[id] : 0;
    for (; !next && id; id = parent[id]) {
      onPath[groups[id]]--;
      next = nextSibling[id];
    }
    id = next;
  }
  return { self, total };
}
