// The table of the longest scopes, frames and calls, by the rules of profile/slowest.c.
import { entryOf, greatest, once, remembered } from "./basics.js";
import { endOf, labelOf, processOf, profile } from "./data.js";
import { isAdmitted, isScope } from "./event_rows.js";
import { duration } from "./format.js";
import { DROPPED } from "./reshape.js";
import { addByStack, seriesOf } from "./samples.js";
import { callTree } from "./shape.js";
import { state } from "./state.js";
import { weights } from "./weights.js";

const MOST_SLOWEST = 1000;

/** A wait is at the runtime's system call, which would not say what for. @param {number} leaf */
function ownCall(leaf) {
  const { parent, key } = callTree();
  for (let call = leaf; call; call = parent[call])
    if (["own", "interpreted"].includes(profile.functions[key[call]].origin)) return call;
  return leaf;
}

/** What its thread did most during a span. @param {number} event */
function hottestText(event) {
  const { start, length, thread } = profile.events;
  const { leaves, key } = callTree();
  /** @type {Map<string, {sum: number}>} */
  const parts = new Map();
  for (const series of profile.counter ? [] : seriesOf([thread[event]])) {
    const sums = new Float64Array(leaves.length);
    addByStack(sums, series, start[event], endOf(event));
    const doing = { wait: "waiting ", runnable: "runnable " }[series.kind] ?? "";
    sums.forEach((sum, stack) => {
      if (!sum || leaves[stack] === DROPPED) return;
      const call = series.kind === "wait" ? ownCall(leaves[stack]) : leaves[stack];
      const text = `${doing}in ${profile.functions[key[call]].name}`;
      entryOf(parts, text, () => ({ sum: 0 })).sum += sum;
    });
  }
  const best = greatest(parts, ([, { sum }]) => sum);
  return best ? `${Math.round(100 * Math.min(1, best[1].sum / length[event]))}% ${best[0]}` : "";
}

const longestFirst = once(() => {
  const { start, length } = profile.events;
  return [...start.keys()]
    .filter((event) => isScope(event) && length[event])
    .sort((a, b) => length[b] - length[a] || start[a] - start[b]);
});

/** @param {number} event */
function slowRow(event) {
  const { start, length, thread, isUnfinished } = profile.events;
  return {
    ...labelOf(event),
    serial: event,
    duration_ns: length[event],
    start_ns: start[event],
    tid: profile.threads[thread[event]].tid,
    pid: processOf(thread[event]).pid,
    unfinished: isUnfinished[event],
    range: [start[event], endOf(event)],
    /** It is worked out only for the rows in sight. */
    hottest: once(() => hottestText(event)),
  };
}

export const slowestTable = {
  key: "slowest",
  title: "the longest scopes, frames and calls",
  count: 0,
  rows: [],
  columns: [
    { key: "duration_ns", heading: "length", type: "time" },
    { key: "start_ns", heading: "start", type: "time" },
    { key: "tid", heading: "thread", type: "count" },
    ...["name", "kind", "detail"].map((key) => ({ key, heading: key, type: "text" })),
    { key: "hottest", heading: "hottest", type: "lazy" },
  ],
  part: remembered(
    () => [weights()],
    () => ({
      rows: longestFirst().filter(isAdmitted).slice(0, MOST_SLOWEST).map(slowRow),
      remark:
        profile.shortestSpan && (state.range.length || state.threads.length)
          ? `of those that last ${duration(profile.shortestSpan)} or more`
          : "",
    }),
  ),
};
