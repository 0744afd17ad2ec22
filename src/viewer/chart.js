// The flame chart: one thread's stacks in order of time.
import { greatest, remembered } from "./basics.js";
import { createBoard, functionColor, originLegend } from "./board.js";
import { color } from "./canvas.js";
import { profile, threadText } from "./data.js";
import { make, menu } from "./dom.js";
import { duration, joined } from "./format.js";
import { KIND_NAMES } from "./lane_activity.js";
import { ticksOf } from "./ruler.js";
import { sampleAt, sampleValue, seriesOf, seriesStart } from "./samples.js";
import { DROPPED, shape } from "./shape.js";
import { selecting, state, update } from "./state.js";
import { allThreads, processTitle } from "./tasks.js";
import { keysTo } from "./trees.js";
import { isPicked, measuredSum } from "./weights.js";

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
function findSlices(list, from, to, width) {
  const { calls, callOfNode, leaves } = shape();
  /** @type {Slice[]} */
  const slices = [];
  /** @type {Slice[]} */
  const open = [];
  for (let x = 0; x < width; x++) {
    const found = sampleHolding(list, from + ((x + 0.5) * (to - from)) / width);
    const leaf = found ? leaves[found.series.stacks[found.sample]] : DROPPED;
    const stack = [];
    if (found?.series.isInterval && leaf !== DROPPED)
      stack.push({ call: callOfNode[leaf], kind: found.series.kind });
    for (let call = callOfNode[leaf]; call; call = calls.parent[call])
      stack.push({ call, kind: "" });
    stack.reverse().forEach(({ call, kind }, depth) => {
      const last = open[depth];
      if (last?.call === call && last.kind === kind && last.x + last.width === x) last.width++;
      else slices.push((open[depth] = { x, width: 1, depth, call, kind }));
    });
  }
  return slices;
}

/** The picked threads that have samples, the busiest first. */
const chartThreads = remembered(
  () => [state.threads, state.time, state.range],
  () =>
    allThreads
      .filter(({ ids }) => ids.some(isPicked) && seriesOf(ids).length)
      .map((thread) => ({ thread, sum: measuredSum(seriesOf(thread.ids)) }))
      .sort((a, b) => b.sum - a.sum)
      .map(({ thread }) => thread),
);

/** @param {Series[]} list */
const lifeOf = (list) => [
  Math.min(...list.map(seriesStart)),
  Math.max(...list.map(({ ends }) => ends[ends.length - 1] + 1)),
];

/** @param {Slice} slice */
const slicePath = ({ call }) => keysTo(shape().calls, call);

/** @param {Slice} slice @param {number} start */
const choosingSlice = (slice, start) => ({
  ...selecting(shape().calls.key[slice.call], slicePath(slice)),
  row: `${start}`,
});

/** @param {Slice[]} slices @param {Slice | undefined} cursor */
function sliceNeighbours(slices, cursor) {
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

/** The first row is a ruler. @param {Series[]} list @param {number} width @returns {Omit<import("./board.js").Picture, "cursorKey">} */
function chartPicture(list, width) {
  const [from, to] = state.range.length ? state.range : lifeOf(list);
  const timeAt = (/** @type {number} */ x) => Math.round(from + (x * (to - from)) / width);
  const slices = findSlices(list, from, to, width);
  const { key } = shape().calls;
  const selected = slices.filter(({ call, kind }) => !kind && key[call] === state.selected);
  const atRow = selected.filter(
    ({ x, width }) => timeAt(x) <= +state.row && +state.row < timeAt(x + width),
  );
  const cursor =
    atRow.find(({ depth }) => depth + 1 === state.path.length) ??
    greatest(selected, (slice) => slice.width);
  const choose = (/** @type {Slice} */ slice) =>
    choosingSlice(slice, timeAt(slice.x + slice.width / 2));
  const zoomTo = (/** @type {Slice} */ slice) =>
    update({
      ...choose(slice),
      range: [timeAt(slice.x), Math.max(timeAt(slice.x + slice.width), timeAt(slice.x) + 1)],
    });
  const boxes = slices.map((slice) => {
    const { x, width, depth, call, kind } = slice;
    const text = kind ? `[${KIND_NAMES[kind]}]` : profile.functions[key[call]].name;
    return {
      x,
      width,
      depth: depth + 1,
      text,
      func: kind ? 0 : key[call],
      fill: kind ? color(kind) : functionColor(key[call]),
      isCursor: slice === cursor,
      describe: () =>
        `${text}\nabout ${duration(timeAt(x + width) - timeAt(x))}, from ${duration(timeAt(x))}\nA double click zooms to it.`,
      click: (/** @type {MouseEvent} */ event) =>
        event.detail > 1 ? zoomTo(slice) : update(choose(slice)),
    };
  });
  const ticks = ticksOf(from, to, width).map(({ x, room, text }) => ({
    x,
    width: room,
    depth: 0,
    text,
    fill: color("panel"),
    describe: () => "",
  }));
  const moves = Object.entries(sliceNeighbours(slices, cursor)).map(([name, slice]) => [
    name,
    () => slice && update(choose(slice), "move"),
  ]);
  return {
    layOut: () => [...ticks, ...boxes],
    cursorDepth: cursor ? cursor.depth + 1 : 0,
    keys: () => ({ ...Object.fromEntries(moves), Enter: () => cursor && zoomTo(cursor) }),
  };
}

const showChartBoard = createBoard("chart", "Flame chart");

/** @type {import("./tabs.js").View} */
export const chartView = {
  show(pane) {
    const threads = chartThreads();
    const thread = threads.find(({ ids }) => ids.includes(state.chart)) ?? threads[0];
    if (!thread) {
      pane.replaceChildren(make("p", { className: "empty" }, "These threads have no samples."));
      return [];
    }
    const list = seriesOf(thread.ids).filter(({ isIdle }) => !(isIdle && state.ignoreIdle));
    showChartBoard(pane, {
      ...chartPicture(list, pane.clientWidth),
      cursorKey: `${state.selected} ${state.path}`,
    });
    /** @type {[number, string][]} */
    const choices = threads.map(({ ids, id, process }) => [
      ids[0],
      joined(" · ", threadText(id), processTitle(process)),
    ]);
    return [
      originLegend(),
      menu("charted", "Thread", choices, thread.ids[0], (chart) => update({ chart })),
    ];
  },
};
