// The tree of stacks, as the switches and the steps have changed it. A node is a site reached by
// one path; a call is the same with functions for sites.
import { groupBy, remembered } from "./basics.js";
import { profile } from "./data.js";
import { fileName } from "./format.js";
import { state } from "./state.js";
import { linkTree, treeBuilder } from "./trees.js";

/**
 * @typedef {import("./trees.js").Tree & {leaves: Int32Array}} Stacks The keys are sites, and
 *   `leaves` has the node of each stack.
 * @typedef {ReturnType<typeof treeBuilder>} Builder
 */

export const DROPPED = -1;

/** Gives the site of a function that the page makes up. @param {string} name @param {string} module @param {import("./data.js").Origin} origin */
function addStandIn(name, module, origin) {
  const { functions, sites } = profile;
  let func = module ? -1 : functions.findIndex((known) => known.name === name && !known.module);
  if (func < 0) func = functions.push({ name, module, file: "", line: 0, origin }) - 1;
  const site = sites.findIndex((known) => !module && known.func === func);
  return site < 0 ? sites.push({ func, file: 0, line: 0, column: 0, isInlined: false }) - 1 : site;
}

const librarySites = new Map(
  [...groupBy(profile.functions, ({ module }) => module)]
    .filter(([module]) => module)
    .map(([module, [first]]) => [
      module,
      addStandIn(`all of ${fileName(module)}`, module, first.origin),
    ]),
);
const filteredOutSite = addStandIn("[filtered out]", "", "marker");

/** @param {number} site */
export const functionAt = (site) => profile.functions[profile.sites[site].func];

/**
 * @param {Stacks} stacks @param {number} root what the root becomes: 0, or DROPPED
 * @param {(builder: Builder, above: number, site: number, node: number) => number} place gives
 *   what a node becomes, where its parent has become `above`
 * @param {(builder: Builder, placed: number, node: number) => number} placeLeaf
 * @returns {Stacks}
 */
function rebuilt({ parent, key, leaves }, root, place, placeLeaf = (_, placed) => placed) {
  const builder = treeBuilder(parent.length + 2);
  const placed = new Int32Array(parent.length).fill(root);
  for (let node = 1; node < parent.length; node++)
    placed[node] = place(builder, placed[parent[node]], key[node], node);
  const moved = leaves.map((node) =>
    node === DROPPED ? node : placeLeaf(builder, placed[node], node),
  );
  return { ...builder.finish(), leaves: moved };
}

/**
 * Gives the time of some sites to their callers. As in view_tree.c, time that has no caller left
 * goes to [filtered out].
 * @param {Stacks} stacks @param {(site: import("./data.js").Site) => boolean} test
 */
function without(stacks, test) {
  const isHidden = profile.sites.map(test);
  /** @param {Builder} builder @param {number} placed @param {number} node */
  function placeLeaf(builder, placed, node) {
    const isBare = !placed || functionAt(builder.key[placed]).name === "[truncated]";
    return isBare && isHidden[stacks.key[node]] ? builder.child(placed, filteredOutSite) : placed;
  }
  /** @type {Parameters<typeof rebuilt>[2]} */
  function place(builder, above, site, node) {
    if (isHidden[site]) return above;
    const caller = stacks.parent[node];
    const entersKernel =
      functionAt(site).origin === "kernel" && functionAt(stacks.key[caller]).origin !== "kernel";
    return builder.child(entersKernel ? placeLeaf(builder, above, caller) : above, site);
  }
  return rebuilt(stacks, 0, place, placeLeaf);
}

/** What each kind of step does, given a function. @type {Record<string, (stacks: Stacks, id: number) => Stacks>} */
const reshapers = {
  focus: (stacks, id) =>
    rebuilt(stacks, DROPPED, (builder, above, site) =>
      above === DROPPED && profile.sites[site].func !== id
        ? DROPPED
        : builder.child(Math.max(above, 0), site),
    ),
  drop: (stacks, id) =>
    rebuilt(stacks, 0, (builder, above, site) =>
      above === DROPPED || profile.sites[site].func === id ? DROPPED : builder.child(above, site),
    ),
  merge: (stacks, id) => without(stacks, ({ func }) => func === id),
  library(stacks, id) {
    const { module } = profile.functions[id];
    const standIn = librarySites.get(module);
    return rebuilt(stacks, 0, (builder, above, site) => {
      if (!standIn || functionAt(site).module !== module) return builder.child(above, site);
      return builder.key[above] === standIn ? above : builder.child(above, standIn);
    });
  },
  recursion(stacks, id) {
    /** By node: what the caller of the outermost call has become, plus one. */
    const callers = new Uint32Array(stacks.parent.length);
    return rebuilt(stacks, 0, (builder, above, site, node) => {
      const isCall = profile.sites[site].func === id;
      callers[node] = callers[stacks.parent[node]] || (isCall ? above + 1 : 0);
      return builder.child(isCall ? callers[node] - 1 : above, site);
    });
  },
};

/** Those of the state's that make sense. */
export const validSteps = () =>
  state.steps
    .map((text) => ({ text, verb: text.split(".")[0], id: Number(text.split(".")[1]) }))
    .filter(({ verb, id }) => Object.hasOwn(reshapers, verb) && id && profile.functions[id])
    .filter(() => !profile.changes);

const switchedStacks = remembered(
  () => [state.kernel, state.hideRuntime, state.foldInlines],
  () => {
    const leaves = Int32Array.from(state.kernel ? profile.stackLeaf : profile.stackUserLeaf);
    const stacks = { parent: profile.nodeParent, key: profile.nodeSite, leaves };
    if (!state.hideRuntime && !state.foldInlines) return stacks;
    return without(
      stacks,
      ({ func, isInlined }) =>
        (state.foldInlines && isInlined) ||
        (state.hideRuntime && profile.functions[func].origin === "runtime"),
    );
  },
);

export const shape = remembered(
  () => [switchedStacks(), state.steps],
  () => {
    const stacks = validSteps().reduce(
      (tree, { verb, id }) => reshapers[verb](tree, id),
      /** @type {Stacks} */ (switchedStacks()),
    );
    const { parent, key, leaves } = stacks;
    const builder = treeBuilder(parent.length);
    const callOfNode = new Uint32Array(parent.length);
    for (let node = 1; node < parent.length; node++)
      callOfNode[node] = builder.child(callOfNode[parent[node]], profile.sites[key[node]].func);
    return { nodes: linkTree(stacks), calls: linkTree(builder.finish()), callOfNode, leaves };
  },
);
