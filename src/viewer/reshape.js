// The ways to change a tree of stacks. They work alike on a tree of sites and on one of functions.
import { profile } from "./data.js";
import { filteredOut, libraryOf, shortOf, shortSites, standInSites } from "./stand_ins.js";
import { treeBuilder } from "./trees.js";

/**
 * @typedef {object} Keys What the keys of a tree stand for.
 * @property {Uint32Array} functions by key
 * @property {(func: number) => number} ofStandIn
 *
 * @typedef {import("./trees.js").Tree & {leaves: Int32Array, keys: Keys}} Stacks `leaves` has the
 *   entry in which each stack ends.
 * @typedef {import("./trees.js").LinkedTree & Stacks} LinkedStacks
 * @typedef {ReturnType<typeof treeBuilder>} Builder
 */

export const DROPPED = -1;

/** @type {Keys} */
export const siteKeys = {
  functions: Uint32Array.from(profile.sites, ({ func }) => func),
  ofStandIn: (func) => standInSites.get(func) ?? 0,
};

/** @type {Keys} */
const functionKeys = {
  functions: Uint32Array.from(profile.functions.keys()),
  ofStandIn: (func) => func,
};

/** By key: 1 if its function passes the test. @param {Keys} keys @param {(func: import("./data.js").Func, id: number) => boolean} test */
function keysWhere({ functions }, test) {
  const passes = profile.functions.map(test);
  return functions.map((func) => +passes[func]);
}

/** A step holds whether names are full or short. @param {Stacks} stacks @param {number} id */
const keysOf = ({ keys }, id) =>
  keysWhere(keys, (_, func) => func === id || shortOf(func) === id || func === shortOf(id));

/**
 * @param {Stacks} stacks @param {number} root what the root becomes: 0, or DROPPED
 * @param {(builder: Builder, above: number, key: number, entry: number) => number} place gives
 *   what an entry becomes, where its parent has become `above`
 * @param {(builder: Builder, placed: number, entry: number) => number} placeLeaf
 * @returns {LinkedStacks}
 */
function rebuilt({ parent, key, leaves, keys }, root, place, placeLeaf = (_, placed) => placed) {
  const builder = treeBuilder(parent.length + 2);
  const placed = new Int32Array(parent.length).fill(root);
  for (let entry = 1; entry < parent.length; entry++)
    placed[entry] = place(builder, placed[parent[entry]], key[entry], entry);
  const moved = leaves.slice();
  for (let stack = 0; stack < moved.length; stack++)
    if (leaves[stack] !== DROPPED)
      moved[stack] = placeLeaf(builder, placed[leaves[stack]], leaves[stack]);
  return { ...builder.finish(), leaves: moved, keys };
}

/** @param {Stacks} stacks of sites */
export const withShortNames = (stacks) =>
  rebuilt(stacks, 0, (builder, above, site) => builder.child(above, shortSites[site]));

/** Makes a tree of functions from one of sites. @param {Stacks} stacks @returns {LinkedStacks} */
export const byFunction = (stacks) => ({
  ...rebuilt(stacks, 0, (builder, above, site) => builder.child(above, siteKeys.functions[site])),
  keys: functionKeys,
});

/**
 * Gives the time of some keys to their callers. As in view_tree.c, time that has no caller left
 * goes to [filtered out].
 * @param {Stacks} stacks @param {ArrayLike<number | boolean>} isHidden by key
 */
export function without(stacks, isHidden) {
  const { parent, key, keys } = stacks;
  const isKernel = keysWhere(keys, ({ origin }) => origin === "kernel");
  const isCut = keysWhere(keys, ({ name }) => name === "[truncated]");
  /** @param {Builder} builder @param {number} placed @param {number} entry */
  function placeLeaf(builder, placed, entry) {
    const isLost = isHidden[key[entry]] && (!placed || isCut[builder.key[placed]]);
    return isLost ? builder.child(placed, keys.ofStandIn(filteredOut)) : placed;
  }
  /** @type {Parameters<typeof rebuilt>[2]} */
  function place(builder, above, own, entry) {
    if (isHidden[own]) return above;
    const entersKernel = isKernel[own] && !isKernel[key[parent[entry]]];
    return builder.child(entersKernel ? placeLeaf(builder, above, parent[entry]) : above, own);
  }
  return rebuilt(stacks, 0, place, placeLeaf);
}

/** @param {Stacks} stacks */
export const withoutRuntime = (stacks) =>
  without(
    stacks,
    keysWhere(stacks.keys, ({ origin }) => origin === "runtime"),
  );

/** What each kind of step does, given a function. @type {Record<string, (stacks: Stacks, id: number) => LinkedStacks>} */
export const reshapers = {
  focus(stacks, id) {
    const isCall = keysOf(stacks, id);
    return rebuilt(stacks, DROPPED, (builder, above, key) =>
      above === DROPPED && !isCall[key] ? DROPPED : builder.child(Math.max(above, 0), key),
    );
  },
  drop(stacks, id) {
    const isCall = keysOf(stacks, id);
    return rebuilt(stacks, 0, (builder, above, key) =>
      above === DROPPED || isCall[key] ? DROPPED : builder.child(above, key),
    );
  },
  merge: (stacks, id) => without(stacks, keysOf(stacks, id)),
  library(stacks, id) {
    const { module } = profile.functions[id];
    const isInside = keysWhere(stacks.keys, (func) => !!module && func.module === module);
    const standIn = stacks.keys.ofStandIn(libraryOf(id));
    return rebuilt(stacks, 0, (builder, above, key) => {
      if (!isInside[key]) return builder.child(above, key);
      return builder.key[above] === standIn ? above : builder.child(above, standIn);
    });
  },
  recursion(stacks, id) {
    const isCall = keysOf(stacks, id);
    /** By entry: what the caller of the outermost call has become, plus one. */
    const callers = new Uint32Array(stacks.parent.length);
    return rebuilt(stacks, 0, (builder, above, key, entry) => {
      callers[entry] = callers[stacks.parent[entry]] || (isCall[key] ? above + 1 : 0);
      return builder.child(isCall[key] ? callers[entry] - 1 : above, key);
    });
  },
};
