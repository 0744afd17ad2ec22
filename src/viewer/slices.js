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

/**
 * The longest gap over which a call goes on, if it is on both sides. A thread's states are
 * estimates, and leave gaps; a counter's samples are joined only so that their names can be read.
 * @param {number} pixel its length in time
 */
const longestBridge = (pixel) => (profile.counter ? 4 * pixel : 20 * profile.period);

/**
 * The sample that holds the middle of a span. One of a counter has no length, and need only lie in it.
 * @param {Series[]} list @param {number} from @param {number} to
 */
function sampleFor(list, from, to) {
  const time = profile.counter ? from : (from + to) / 2;
  let found;
  for (const series of list) {
    const sample = sampleAt(series, time);
    const end = series.ends[sample];
    const reach = sampleValue(series, sample) * (series.isInterval ? 1 : JITTER);
    const holds = profile.counter ? end < to : end - reach <= time;
    if (holds && !(found && found.end <= end)) found = { series, sample, end };
  }
  return found;
}

/** From the root. @param {Series} series @param {number} sample */
function stackOf({ stacks, isInterval, kind }, sample) {
  const { parent, leaves } = callTree();
  const leaf = leaves[stacks[sample]];
  if (leaf === DROPPED) return [];
  const stack = isInterval ? [{ call: leaf, kind }] : [];
  for (let call = leaf; call; call = parent[call]) stack.push({ call, kind: "" });
  return stack.reverse();
}

/** Each column of pixels shows one stack. @param {Series[]} list @param {number} from @param {number} to @param {number} width */
export function findSlices(list, from, to, width) {
  const pixel = (to - from) / width;
  /** @type {Slice[]} */
  const slices = [];
  /** Those of the last column that had a sample. @type {Slice[]} */
  let open = [];
  let gap = 0;
  for (let x = 0; x < width; x++) {
    const found = sampleFor(list, from + x * pixel, from + (x + 1) * pixel);
    if (!found) {
      gap += pixel;
      continue;
    }
    const goesOn = gap <= longestBridge(pixel);
    open = stackOf(found.series, found.sample).map(({ call, kind }, depth) => {
      const last = open[depth];
      if (goesOn && last?.call === call && last.kind === kind)
        return Object.assign(last, { width: x + 1 - last.x });
      const slice = { x, width: 1, depth, call, kind };
      slices.push(slice);
      return slice;
    });
    gap = 0;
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
