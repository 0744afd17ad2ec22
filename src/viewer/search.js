// What the search matches.
import { remembered } from "./basics.js";
import { profile } from "./data.js";
import { heaviestPath } from "./items.js";
import { shape } from "./shape.js";
import { selecting, state } from "./state.js";
import { keysTo, sumByGroup } from "./trees.js";
import { weights } from "./weights.js";

/** @typedef {() => import("./state.js").Changes} Match It gives the changes that lead to it. */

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

/** The weight of the stacks that hold a match. */
export function matchedWeight() {
  const { calls } = shape();
  const matched = matchedFunctions();
  return sumByGroup(
    calls,
    weights().calls,
    2,
    calls.key.map((func) => matched[func]),
  ).total[1];
}

/** The paths of the matches in a tree, the heaviest first. A recursion is one match. @param {boolean} rises */
export function matchedPaths(rises) {
  const matched = matchedFunctions();
  if (rises) return heaviestMatches().map((func) => () => heaviestPath(func, true));
  const { calls } = shape();
  const { total } = weights().calls;
  /** @type {number[]} */
  const found = [];
  /** By call: the function of the nearest match at it or above it. */
  const nearest = new Uint32Array(total.length);
  for (let call = 1; call < total.length; call++) {
    const [func, above] = [calls.key[call], nearest[calls.parent[call]]];
    nearest[call] = matched[func] ? func : above;
    if (matched[func] && func !== above && total[call]) found.push(call);
  }
  return found.sort((a, b) => total[b] - total[a]).map((call) => () => keysTo(calls, call));
}

function heaviestMatches() {
  const { total } = weights().functions();
  const matched = matchedFunctions();
  return [...matched.keys()]
    .filter((id) => matched[id] && total[id])
    .sort((a, b) => total[b] - total[a]);
}

/** @returns {Match[]} */
export const functionMatches = () => heaviestMatches().map((func) => () => selecting(func));
