// Adds up the samples that the state admits. Every number about a function comes from here.
import { once, remembered, sumOf } from "./basics.js";
import { profile } from "./data.js";
import { DROPPED } from "./reshape.js";
import { addByStack, allSeries, overlap, sampleAt, sampleValue } from "./samples.js";
import { callTree, nodeTree } from "./shape.js";
import { countedRange, state } from "./state.js";
import { addByGroup, sumByGroup, withTotals } from "./trees.js";

/** @typedef {import("./samples.js").Series} Series */

export const chosenMeasure = () =>
  profile.measures.find(({ key }) => key === state.time) ?? profile.measures[0];

const pickedThreads = remembered(
  () => [state.threads],
  () => new Set(state.threads),
);

/** @param {number} thread */
export const isPicked = (thread) => !state.threads.length || pickedThreads().has(thread);

/** Whether it is a part of the measure, whichever threads are picked. @param {Series} series */
export const isMeasured = ({ kind, isIdle }) =>
  chosenMeasure().kinds.includes(kind) && !(isIdle && state.ignoreIdle);

/** What some series add to the measure in the range, before any step. @param {Series[]} list */
export function measuredSum(list) {
  const [from, to] = countedRange();
  return sumOf(list.filter(isMeasured), (series) => {
    const { ends, before, isInterval, longest } = series;
    // Only the intervals near the ends of the range can be cut.
    const reach = isInterval ? longest : 0;
    const [first, last] = [sampleAt(series, from), sampleAt(series, to + reach)];
    const innerEnd = sampleAt(series, to);
    const innerStart = Math.min(sampleAt(series, from + reach), innerEnd);
    let sum = before[innerEnd] - before[innerStart];
    for (const [start, end] of [
      [first, innerStart],
      [innerEnd, last],
    ])
      for (let i = start; i < end; i++)
        sum += overlap(ends[i] - sampleValue(series, i), ends[i], from, to);
    return sum;
  });
}

/** @param {import("./reshape.js").Stacks} tree @param {Float64Array} byStack */
function sumsOf(tree, byStack) {
  const { leaves } = tree;
  const self = new Float64Array(tree.parent.length);
  for (let stack = 0; stack < leaves.length; stack++)
    if (leaves[stack] !== DROPPED) self[leaves[stack]] += byStack[stack];
  return withTotals(tree, self);
}

/** @param {Float64Array} byStack */
function weigh(byStack) {
  const calls = callTree();
  const callSums = sumsOf(calls, byStack);
  return {
    whole: callSums.total[0],
    calls: callSums,
    nodes: once(() => sumsOf(nodeTree(), byStack)),
    functions: once(() => sumByGroup(calls, callSums, profile.functions.length, calls.key)),
  };
}

/** The weights of a part of what is counted. @param {(series: Series) => boolean} isInPart */
function weightsOf(isInPart) {
  const byStack = remembered(
    () => [state.time, state.range, state.threads, state.ignoreIdle],
    () => {
      const sums = new Float64Array(profile.stackLeaf.length);
      const [from, to] = countedRange();
      for (const series of allSeries)
        if (isMeasured(series) && isPicked(series.thread) && isInPart(series))
          addByStack(sums, series, from, to);
      return sums;
    },
  );
  return remembered(
    () => [byStack(), callTree()],
    () => weigh(byStack()),
  );
}

export const weights = weightsOf(() => true);

/** For a view to say, if there is nothing in it. */
export const emptyRemark = () =>
  weights().whole ? "" : "There is no sample of this kind in this selection.";

/** Whether the file tells the kernel's time from the user's. */
export const knowsKernelTime = profile.measures.some(({ key }) => key === "kernel");

/** Whether the measure has a known part in the kernel, and is more than that. */
export const tellsKernelPart = () =>
  knowsKernelTime && chosenMeasure().key !== "kernel" && chosenMeasure().kinds.includes("kernel");

export const kernelWeights = weightsOf(({ kind }) => kind === "kernel" && tellsKernelPart());

/** By function, the kernel's part of its own time. */
export const kernelSelves = remembered(
  () => [kernelWeights()],
  () => addByGroup(kernelWeights().calls.self, profile.functions.length, callTree().key),
);

/** In a comparison, the weights of the later profile alone. */
export const laterWeights = weightsOf(({ thread }) => thread === 1);
