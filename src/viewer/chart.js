// The flame chart: one thread's stacks in order of time.
import { greatest, remembered } from "./basics.js";
import { createBoard, functionColor, originLegend } from "./board.js";
import { color } from "./canvas.js";
import { profile, threadText } from "./data.js";
import { menu, showEmpty } from "./dom.js";
import { duration, joined } from "./format.js";
import { KIND_NAMES } from "./lane_activity.js";
import { ticksOf } from "./ruler.js";
import { seriesOf, seriesStart } from "./samples.js";
import { callTree } from "./shape.js";
import { findSlices, sliceNeighbours } from "./slices.js";
import { selecting, state, update } from "./state.js";
import { allThreads, processTitle } from "./tasks.js";
import { keysTo } from "./trees.js";
import { isPicked, measuredSum } from "./weights.js";

/**
 * @typedef {import("./samples.js").Series} Series
 * @typedef {import("./slices.js").Slice} Slice
 * @typedef {(x: number) => number} Clock It gives the time at a pixel.
 */

/** @param {number[]} threads */
const chartedSeries = (threads) =>
  seriesOf(threads).filter(({ isIdle }) => !(isIdle && state.ignoreIdle));

/** The picked threads that have samples, the busiest first. */
const chartThreads = remembered(
  () => [state.threads, state.time, state.range, state.ignoreIdle],
  () =>
    allThreads
      .filter(({ ids }) => ids.some(isPicked) && chartedSeries(ids).length)
      .map((thread) => ({ thread, sum: measuredSum(seriesOf(thread.ids)) }))
      .sort((a, b) => b.sum - a.sum)
      .map(({ thread }) => thread),
);

/** @param {Series[]} list */
const lifeOf = (list) => [
  Math.min(...list.map(seriesStart)),
  Math.max(...list.map(({ ends }) => ends[ends.length - 1] + 1)),
];

/** The state's row is a moment that tells the slice from others of its function. @param {Slice} slice @param {Clock} timeAt */
const choosingSlice = ({ call, x, width }, timeAt) => ({
  ...selecting(callTree().key[call], keysTo(callTree(), call)),
  row: `${timeAt(x + width / 2)}`,
});

/** @param {Slice} slice @param {Clock} timeAt */
function zoomToSlice(slice, timeAt) {
  const from = timeAt(slice.x);
  const to = Math.max(timeAt(slice.x + slice.width), from + 1);
  update({ ...choosingSlice(slice, timeAt), range: [from, to] });
}

/** The one that was chosen, or else the widest of the selected function. @param {Slice[]} slices @param {Clock} timeAt */
function selectedSlice(slices, timeAt) {
  const own = slices.filter(({ call, kind }) => !kind && callTree().key[call] === state.selected);
  const isChosen = (/** @type {Slice} */ { x, width, depth }) =>
    depth + 1 === state.path.length && timeAt(x) <= +state.row && +state.row < timeAt(x + width);
  return own.find(isChosen) ?? greatest(own, ({ width }) => width);
}

/** @param {Slice} slice @param {Clock} timeAt @returns {import("./board.js").Box} */
function sliceBox(slice, timeAt) {
  const { x, width, depth, call, kind } = slice;
  const func = kind ? 0 : callTree().key[call];
  const text = kind ? `[${KIND_NAMES[kind]}]` : profile.functions[func].name;
  const [from, to] = [timeAt(x), timeAt(x + width)];
  const when = profile.counter
    ? `in samples between ${duration(from)} and ${duration(to)}`
    : `about ${duration(to - from)}, from ${duration(from)}`;
  return {
    x,
    width,
    depth: depth + 1,
    text,
    func,
    fill: kind ? color(kind) : functionColor(func),
    describe: () => `${text}\n${when}\nA double click zooms to it.`,
    click: ({ detail }) =>
      detail > 1 ? zoomToSlice(slice, timeAt) : update(choosingSlice(slice, timeAt)),
  };
}

/** The first row. @param {number} from @param {number} to @param {number} width */
const rulerBoxes = (from, to, width) =>
  ticksOf(from, to, width).map(({ x, room, text }) => ({
    x,
    width: room,
    depth: 0,
    text,
    fill: color("panel"),
    describe: () => "",
  }));

/** @param {Series[]} list @param {number} width @returns {import("./board.js").Picture} */
function chartPicture(list, width) {
  const [from, to] = state.range.length ? state.range : lifeOf(list);
  /** @type {Clock} */
  const timeAt = (x) => Math.round(from + (x * (to - from)) / width);
  const slices = findSlices(list, from, to, width);
  const cursor = selectedSlice(slices, timeAt);
  const boxes = slices.map((slice) => ({ ...sliceBox(slice, timeAt), isCursor: slice === cursor }));
  const moves = Object.entries(sliceNeighbours(slices, cursor)).map(([key, slice]) => [
    key,
    () => slice && update(choosingSlice(slice, timeAt), "move"),
  ]);
  return {
    layOut: () => [...rulerBoxes(from, to, width), ...boxes],
    cursorDepth: cursor ? cursor.depth + 1 : 0,
    cursorKey: `${state.selected} ${state.path}`,
    keys: () => ({
      ...Object.fromEntries(moves),
      Enter: () => cursor && zoomToSlice(cursor, timeAt),
    }),
  };
}

const showChartBoard = createBoard("chart", "Flame chart");

/** @type {import("./tabs.js").View} */
export const chartView = {
  show(pane) {
    const threads = chartThreads();
    const thread = threads.find(({ ids }) => ids.includes(state.chart)) ?? threads[0];
    if (!thread) {
      showEmpty(pane, "These threads have no samples.");
      return [];
    }
    showChartBoard(pane, chartPicture(chartedSeries(thread.ids), pane.clientWidth));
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
