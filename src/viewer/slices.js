// Cuts one thread's samples into the slices of a flame chart.
import { greatest } from "./basics.js";
import { profile } from "./data.js";
import { DROPPED } from "./reshape.js";
import { sampleAt, sampleValue } from "./samples.js";
import { callTree } from "./shape.js";

/**
 * @typedef {import("./samples.js").Series} Series
 * @typedef {object} Slice
 * @property {number} x
 * @property {number} width
 * @property {number} depth
 * @property {number} call
 * @property {string} kind Empty for a call; otherwise the slice marks that state, below the call.
 */

/** A running sample is drawn this much longer, so that the timer's jitter leaves no gaps. */
const JITTER = 1.5;

/** The sample that holds a moment. @param {Series[]} list @param {number} time */
function sampleHolding(list, time) {
  let found;
  for (const series of list) {
    const sample = sampleAt(series, time);
    const end = series.ends[sample];
    const reach = sampleValue(series, sample) * (series.isInterval ? 1 : JITTER);
    // A counter's sample stands for the events since the last one.
    const holds = profile.counter ? sample < series.count : end - reach <= time;
    if (holds && !(found && found.end <= end)) found = { series, sample, end };
  }
  return found;
}

/** Each column of pixels shows the stack at its middle. @param {Series[]} list @param {number} from @param {number} to @param {number} width */
export function findSlices(list, from, to, width) {
  const { parent, leaves } = callTree();
  /** @type {Slice[]} */
  const slices = [];
  /** @type {Slice[]} */
  const open = [];
  for (let x = 0; x < width; x++) {
    const found = sampleHolding(list, from + ((x + 0.5) * (to - from)) / width);
    const leaf = found ? leaves[found.series.stacks[found.sample]] : DROPPED;
    const stack = [];
    if (found?.series.isInterval && leaf !== DROPPED)
      stack.push({ call: leaf, kind: found.series.kind });
    for (let call = leaf; call > 0; call = parent[call]) stack.push({ call, kind: "" });
    stack.reverse().forEach(({ call, kind }, depth) => {
      const last = open[depth];
      if (last?.call === call && last.kind === kind && last.x + last.width === x) last.width++;
      else slices.push((open[depth] = { x, width: 1, depth, call, kind }));
    });
  }
  return slices;
}

/** @param {Slice[]} slices @param {Slice | undefined} cursor */
export function sliceNeighbours(slices, cursor) {
  const calls = slices.filter(({ kind }) => !kind);
  if (!cursor) return { ArrowDown: calls[0], ArrowRight: calls[0] };
  const { x, width, depth } = cursor;
  const row = (/** @type {number} */ at) => calls.filter((slice) => slice.depth === at);
  const inside = row(depth + 1).filter((slice) => slice.x >= x && slice.x < x + width);
  return {
    ArrowUp: row(depth - 1).findLast((slice) => slice.x <= x),
    ArrowDown: greatest(inside, (slice) => slice.width),
    ArrowLeft: row(depth).findLast((slice) => slice.x < x),
    ArrowRight: row(depth).find((slice) => slice.x > x),
  };
}
