// Adds up the samples that the range, the threads and the kind of value admit.
import { count, duration } from "./dom.js";
import { remembered, searchTest, state } from "./state.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Tree} Tree
 * @typedef {import("./data.js").Measure} Measure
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
    if (!onPath[keys[id]]) total[keys[id]] += sums.total[id];
    onPath[keys[id]]++;
    let next = sums.total[id] ? tree.firstChild[id] : 0;
    for (; !next && id; id = tree.parent[id]) {
      onPath[keys[id]]--;
      next = tree.nextSibling[id];
    }
    id = next;
  }
  return { self, total };
}

/** How the values of a comparison's rows are written. @param {Profile} profile */
export const changeFormat = ({ counter }) =>
  counter ? count : (/** @type {number} */ ns) => duration(ns / 1e6);

/** What a growth and a fall are called. @param {Profile} profile */
export const changeWords = ({ counter }) => (counter ? ["more", "fewer"] : ["slower", "faster"]);

/** @param {Profile} profile */
const chosenMeasure = ({ measures }) =>
  measures.find(({ key }) => key === state.time) ?? measures[0];

/** @param {Profile} profile @param {Measure} measure */
export const kindsOf = (profile, measure) =>
  profile.kinds.filter((_, place) => measure.kinds & (1 << place));

/**
 * @param {Float64Array} nodeSelf @param {import("./data.js").Kind} kind
 * @param {number[]} threads all of them, if it is empty
 */
function addSamples(nodeSelf, kind, threads) {
  const { firstOf, ends, values, nodes, isInterval } = kind;
  const [from, to] = state.range;
  const isWhole = !state.range.length;
  const picked = new Set(threads);
  for (let thread = 0; thread < firstOf.length - 1; thread++) {
    if (picked.size && !picked.has(thread)) continue;
    for (let i = firstOf[thread]; i < firstOf[thread + 1]; i++) {
      const end = ends[i];
      if (isWhole) nodeSelf[nodes[i]] += values[i];
      else if (isInterval)
        nodeSelf[nodes[i]] += Math.max(0, Math.min(end, to) - Math.max(end - values[i], from));
      else if (end >= from && end < to) nodeSelf[nodes[i]] += values[i];
    }
  }
}

/** @param {Profile} profile */
export const showsKernel = (profile) =>
  state.kernel ? state.kernel === "on" : !!profile.startsWithKernel;

/** @param {Profile} profile @param {Float64Array} nodeSelf */
function foldKernelFrames({ nodeUserLeaf }, nodeSelf) {
  nodeUserLeaf.forEach((leaf, node) => {
    if (leaf === node) return;
    nodeSelf[leaf] += nodeSelf[node];
    nodeSelf[node] = 0;
  });
}

/** @param {Profile} profile @param {Measure} measure @param {number[]} threads */
function weigh(profile, measure, threads) {
  const nodeSelf = new Float64Array(profile.nodeFunction.length);
  for (const kind of kindsOf(profile, measure)) addSamples(nodeSelf, kind, threads);
  if (!showsKernel(profile)) foldKernelFrames(profile, nodeSelf);
  const callSelf = new Float64Array(profile.callFunction.length);
  for (let node = 1; node < nodeSelf.length; node++)
    callSelf[profile.callOfNode[node]] += nodeSelf[node];
  const calls = withTotals(profile.calls, callSelf);
  return {
    measure,
    format: profile.counter ? count : duration,
    whole: calls.total[0],
    calls,
    nodes: withTotals(profile.nodes, nodeSelf),
    functions: sumByKey(profile.calls, calls, profile.callFunction, profile.functions.length),
  };
}

export const filterKey = () => [state.time, state.range, state.threads, state.kernel];

/** @param {Profile} profile */
export function createModel(profile) {
  const weights = remembered(filterKey, () =>
    weigh(profile, chosenMeasure(profile), state.threads),
  );
  const kernel = profile.measures.find(({ key }) => key === "kernel");
  const matches = remembered(
    () => [state.search],
    () => {
      const test = searchTest();
      return profile.functions.map(({ name }, id) => (id && state.search && test(name) ? 1 : 0));
    },
  );
  return {
    profile,
    weights,
    matches,
    /** The weights of the kernel's part, if the measure has one and is more than that. */
    kernelPart: remembered(filterKey, () => {
      const { measure } = weights();
      const isPart = kernel && measure !== kernel && measure.kinds & kernel.kinds;
      return isPart ? weigh(profile, kernel, state.threads) : null;
    }),
    /** In a comparison, the weights of the later profile alone. */
    after: remembered(
      () => [],
      () => (profile.changes ? weigh(profile, profile.measures[0], [1]) : null),
    ),
    /** The time in stacks that hold a match. */
    matchedTime() {
      const found = matches();
      const keys = profile.callFunction.map((id) => found[id]);
      return sumByKey(profile.calls, weights().calls, keys, 2).total[1];
    },
  };
}
