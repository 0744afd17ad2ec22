// Trees as arrays. Entry 0 is the root, and parents come before their children.

/**
 * @typedef {{parent: Uint32Array, key: Uint32Array}} Tree
 * @typedef {Tree & {firstChild: Uint32Array, nextSibling: Uint32Array}} LinkedTree
 * @typedef {{self: Float64Array, total: Float64Array}} Sums
 */

/** Most entries have only a few children, and to look through those is quicker than to hash. */
const MOST_LISTED_CHILDREN = 8;

/** No two children of an entry get the same key. @param {number} most entries, with the root */
export function treeBuilder(most) {
  const [parent, key, firstChild, nextSibling] = Array.from(
    { length: 4 },
    () => new Uint32Array(most),
  );
  /** By entry: its children by key, if it has many. @type {Map<number, Map<number, number>>} */
  const families = new Map();
  let count = 1;

  /** @param {number} above */
  function familyOf(above) {
    const family = new Map();
    for (let id = firstChild[above]; id; id = nextSibling[id]) family.set(key[id], id);
    families.set(above, family);
    return family;
  }

  /** Finds a child, or adds it. @param {number} above @param {number} wanted */
  function child(above, wanted) {
    let id = firstChild[above];
    for (let left = MOST_LISTED_CHILDREN; id && left; id = nextSibling[id], left--)
      if (key[id] === wanted) return id;
    if (id) {
      const family = families.get(above) ?? familyOf(above);
      const known = family.get(wanted);
      if (known) return known;
      family.set(wanted, count);
    }
    parent[count] = above;
    key[count] = wanted;
    nextSibling[count] = firstChild[above];
    return (firstChild[above] = count++);
  }

  /** @returns {LinkedTree} */
  const finish = () => ({
    parent: parent.subarray(0, count),
    key: key.subarray(0, count),
    firstChild,
    nextSibling,
  });
  return { key, child, finish };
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
