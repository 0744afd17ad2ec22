// What the search matches.
import { once, remembered } from "./basics.js";
import { profile } from "./data.js";
import { heaviestPath, itemAt, rootItem } from "./items.js";
import { callTree } from "./shape.js";
import { selecting, state } from "./state.js";
import { keysTo } from "./trees.js";
import { weights } from "./weights.js";

/**
 * @typedef {import("./state.js").Changes} Changes
 * @typedef {object} Matches There can be so many that each is worked out only when it is wanted.
 * @property {number} count
 * @property {(index: number) => Changes} at The changes that lead to one.
 */

/** @template Item @param {Item[]} items @param {(item: Item) => Changes} choosing @returns {Matches} */
export const matchesOf = (items, choosing) => ({
  count: items.length,
  at: (index) => choosing(items[index]),
});

/** @param {string} text */
function patternOf(text) {
  try {
    return new RegExp(text, "gi");
  } catch {
    return null;
  }
}

/**
 * Tests a name. The search is plain text if some function holds it, as with "operator()"; and
 * otherwise also a regular expression, of which an empty match does not count.
 */
export const searchTest = remembered(
  () => [state.search],
  () => {
    const text = state.search.toLowerCase();
    const holdsText = (/** @type {string} */ name) => !!text && name.toLowerCase().includes(text);
    const isPlain = !text || profile.functions.some(({ name }) => holdsText(name));
    const pattern = isPlain ? null : patternOf(state.search);
    return (/** @type {string} */ name) =>
      holdsText(name) || !!(pattern && name.match(pattern)?.some(Boolean));
  },
);

export const isBadPattern = () => !patternOf(state.search);

/** By function: 1 for a match, or 0. */
export const matchedFunctions = remembered(
  () => [state.search],
  () => Uint8Array.from(profile.functions, ({ name }) => +searchTest()(name)),
);

export const matchesAnyFunction = remembered(
  () => [state.search],
  () => matchedFunctions().includes(1),
);

/** The calls that match, of which a recursion is one; and the weight of the stacks that hold any. */
const matchedCalls = remembered(
  () => [weights(), state.search],
  () => {
    const matched = matchedFunctions();
    const { parent, key } = callTree();
    const { total } = weights().calls;
    /** @type {number[]} */
    const calls = [];
    let weight = 0;
    /** By call: the function of the nearest match at it or above it. */
    const nearest = new Uint32Array(total.length);
    for (let call = 1; call < total.length; call++) {
      const func = key[call];
      const above = nearest[parent[call]];
      nearest[call] = matched[func] ? func : above;
      if (!matched[func] || !total[call]) continue;
      if (func !== above) calls.push(call);
      if (!above) weight += total[call];
    }
    const heaviestFirst = once(() => calls.sort((a, b) => total[b] - total[a]));
    return { count: calls.length, heaviestFirst, weight };
  },
);

export const matchedWeight = () => matchedCalls().weight;

/**
 * The matches in a tree, the heaviest first.
 * @param {boolean} rises @param {(item: import("./items.js").Item) => Changes} choosing
 * @returns {Matches}
 */
export function treeMatches(rises, choosing) {
  const choosingPath = (/** @type {number[]} */ path) => choosing(itemAt(rootItem(rises), path));
  if (rises) return matchesOf(heaviestMatches(), (func) => choosingPath(heaviestPath(func, true)));
  const { count, heaviestFirst } = matchedCalls();
  return { count, at: (index) => choosingPath(keysTo(callTree(), heaviestFirst()[index])) };
}

function heaviestMatches() {
  const { total } = weights().functions();
  const matched = matchedFunctions();
  return [...matched.keys()]
    .filter((id) => matched[id] && total[id])
    .sort((a, b) => total[b] - total[a]);
}

export const functionMatches = () => matchesOf(heaviestMatches(), (func) => selecting(func));
