// The trees of stacks, as the switches and the steps have changed them. A node is a site reached by
// one path; a call is the same with functions for sites.
import { remembered } from "./basics.js";
import { profile } from "./data.js";
import {
  byFunction,
  reshapers,
  siteKeys,
  without,
  withoutRuntime,
  withShortNames,
} from "./reshape.js";
import { hasFullNames } from "./stand_ins.js";
import { state } from "./state.js";
import { linkTree } from "./trees.js";

/** @typedef {import("./reshape.js").LinkedStacks} LinkedStacks */

/** Those of the state's that make sense. */
export const validSteps = () =>
  state.steps
    .map((text) => ({ text, verb: text.split(".")[0], id: Number(text.split(".")[1]) }))
    .filter(({ verb, id }) => Object.hasOwn(reshapers, verb) && id && profile.functions[id])
    .filter(() => !profile.changes);

const foldedNodes = remembered(
  () => [state.kernel, state.fullNames, state.foldInlines],
  () => {
    /** @type {LinkedStacks} */
    let nodes = {
      ...linkTree({ parent: profile.nodeParent, key: profile.nodeSite }),
      leaves: new Int32Array(state.kernel ? profile.stackLeaf : profile.stackUserLeaf),
      keys: siteKeys,
    };
    if (hasFullNames && !state.fullNames) nodes = withShortNames(nodes);
    if (!state.foldInlines) return nodes;
    return without(
      nodes,
      profile.sites.map(({ isInlined }) => isInlined),
    );
  },
);

/** Each step's tree is kept, so that one more, or one fewer, is quick. @param {() => LinkedStacks} folded */
function shaped(folded) {
  const start = remembered(
    () => [folded(), state.hideRuntime],
    () => ({
      tree: state.hideRuntime ? withoutRuntime(folded()) : folded(),
      taken: /** @type {{text: string, tree: LinkedStacks}[]} */ ([]),
    }),
  );
  return remembered(
    () => [start(), state.steps],
    () => {
      const { taken } = start();
      return validSteps().reduce((tree, { text, verb, id }, place) => {
        if (taken[place]?.text !== text)
          taken.splice(place, Infinity, { text, tree: reshapers[verb](tree, id) });
        return taken[place].tree;
      }, start().tree);
    },
  );
}

/** Only the views of lines, files and modules need it. */
export const nodeTree = shaped(foldedNodes);

export const callTree = shaped(
  remembered(
    () => [foldedNodes()],
    () => byFunction(foldedNodes()),
  ),
);
