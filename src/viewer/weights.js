// Adds up the samples that the range, the threads and the kind of time admit.
import { remembered, searchTest, state } from "./state.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Tree} Tree
 * @typedef {{self: Float64Array, total: Float64Array}} Sums
 * @typedef {ReturnType<typeof createModel>} Model
 */

/** @param {Tree} tree @param {Float64Array} self @returns {Sums} */
function withTotals(tree, self) {
  const total = self.slice();
  for (let id = total.length - 1; id > 0; id--) total[tree.parent[id]] += total[id];
  return { self, total };
}

/**
 * Sums a tree's entries by a key. A total counts recursion once.
 * @param {Tree} tree @param {Sums} sums @param {ArrayLike<number>} keys @param {number} keyCount
 * @returns {Sums}
 */
export function sumByKey(tree, sums, keys, keyCount) {
  const self = new Float64Array(keyCount);
  const total = new Float64Array(keyCount);
  const onPath = new Uint32Array(keyCount);
  for (let id = tree.firstChild[0]; id;) {
    self[keys[id]] += sums.self[id];
    if (!onPath[keys[id]]++) total[keys[id]] += sums.total[id];
    let next = sums.total[id] ? tree.firstChild[id] : 0;
    for (; !next && id; id = tree.parent[id]) {
      onPath[keys[id]]--;
      next = tree.nextSibling[id];
    }
    id = next;
  }
  return { self, total };
}

/** @param {Profile} profile @param {number[]} threads all of them, if it is empty */
function weigh(profile, threads) {
  const { sampleEnd, sampleWeight, sampleNode } = profile;
  const [from = -Infinity, to = Infinity] = state.range;
  const isWhole = !state.range.length;
  const waits = state.time === "wait";
  const picked = new Set(threads);
  const nodeSelf = new Float64Array(profile.nodeFunction.length);
  profile.threads.forEach((thread, id) => {
    if (picked.size && !picked.has(id)) return;
    for (let i = id ? profile.threads[id - 1].end : 0; i < thread.end; i++) {
      const weight = sampleWeight[i];
      if (weight < 0 !== waits) continue;
      const end = sampleEnd[i];
      if (isWhole) nodeSelf[sampleNode[i]] += Math.abs(weight);
      else if (waits)
        nodeSelf[sampleNode[i]] += Math.max(0, Math.min(end, to) - Math.max(end + weight, from));
      else if (end >= from && end < to) nodeSelf[sampleNode[i]] += weight;
    }
  });
  const callSelf = new Float64Array(profile.callFunction.length);
  for (let node = 1; node < nodeSelf.length; node++)
    callSelf[profile.callOfNode[node]] += nodeSelf[node];
  const calls = withTotals(profile.calls, callSelf);
  return {
    whole: calls.total[0],
    calls,
    nodes: withTotals(profile.nodes, nodeSelf),
    functions: sumByKey(profile.calls, calls, profile.callFunction, profile.functions.length),
  };
}

export const filterKey = () => [state.time, state.range, state.threads];

/** @param {Profile} profile */
export function createModel(profile) {
  const weights = remembered(filterKey, () => weigh(profile, state.threads));
  const matches = remembered(
    () => [state.search],
    () => {
      const test = searchTest();
      return Uint8Array.from(
        profile.functions,
        ({ name }, id) => +Boolean(id && state.search && test(name)),
      );
    },
  );
  return {
    profile,
    weights,
    matches,
    /** In a comparison, the weights of the later profile alone. */
    after: remembered(
      () => [],
      () => (profile.changes ? weigh(profile, [1]) : null),
    ),
    /** The time in stacks that hold a match. */
    matchedTime() {
      const found = matches();
      const keys = profile.callFunction.map((id) => found[id]);
      return sumByKey(profile.calls, weights().calls, keys, 2).total[1];
    },
  };
}
