// Which lanes the timeline has, as a tree. A lane stands for all the threads below it.
import { groupBy, once } from "./basics.js";
import { endOf, labelOf, processOf, profile } from "./data.js";
import { counted, joined } from "./format.js";
import { activityPainter } from "./lane_activity.js";
import { counterPainter, framePainter, spanPainter } from "./lane_events.js";
import { allThreads, processTitle, rootProcesses, threadsUnder } from "./tasks.js";

/**
 * @typedef {{width: number, from: number, scale: number}} Stage The scale is in pixels a nanosecond.
 * @typedef {object} Painter
 * @property {number} height
 * @property {(pen: CanvasRenderingContext2D, stage: Stage) => void} draw
 * @property {(x: number, stage: Stage) => string} describe
 * @property {string} [remark]
 * @property {number[]} [events] Those whose ranges can be selected.
 * @property {(x: number, stage: Stage) => number | undefined} [eventAt]
 *
 * @typedef {object} LanePlan
 * @property {string} name
 * @property {string} [title] For a tip, and for the search.
 * @property {number[]} [threads] Those that picking it picks.
 * @property {Painter} [painter]
 * @property {LanePlan[]} [below]
 * @property {boolean} [startsOpen]
 *
 * @typedef {LanePlan & {key: number, depth: number, parent?: Lane, children: Lane[]}} Lane
 */

const OPEN_SPAN_ROWS = 8;
const OPEN_COUNTERS = 8;
const OPEN_SIBLINGS = 6;

const SPAN_LANE_NAMES = {
  scope: "scopes",
  call: "calls",
  complete: "spans",
  async: "async spans",
  hold: "lock holders",
};

/** By kind, and then by thread; each in order of start, with the longer first. */
const eventGroups = once(() => {
  const { start, length, thread } = profile.events;
  const all = profile.isMerged
    ? []
    : [...start.keys()].filter((event) => labelOf(event).kind !== "object");
  all.sort((a, b) => start[a] - start[b] || length[b] - length[a]);
  const threadOf = new Map(allThreads.flatMap(({ id, ids }) => ids.map((record) => [record, id])));
  const byKind = groupBy(all, (event) => labelOf(event).kind);
  return new Map(
    [...byKind].map(([kind, all]) => [
      kind,
      { all, byThread: groupBy(all, (event) => threadOf.get(thread[event])) },
    ]),
  );
});

/** @param {string} kind */
const eventsOfKind = (kind) => eventGroups().get(kind)?.all ?? [];

/** Each span goes in the first row that is free. The deep rows start out folded. @param {string} name @param {number[]} events @returns {LanePlan[]} */
function spanLanes(name, events) {
  /** @type {number[][]} */
  const rows = [];
  for (const event of events) {
    const row = rows.find((list) => endOf(list[list.length - 1]) <= profile.events.start[event]);
    if (row) row.push(event);
    else rows.push([event]);
  }
  const lanes = rows.map((row, depth) => ({ name: depth ? "" : name, painter: spanPainter(row) }));
  const below = lanes.splice(OPEN_SPAN_ROWS);
  return below.length ? [...lanes, { name: counted(below.length, "deeper row"), below }] : lanes;
}

/** @param {import("./tasks.js").ThreadNode} thread @param {boolean} hasFewSiblings @returns {LanePlan} */
function threadLane({ id, ids }, hasFewSiblings) {
  const ownEvents = (/** @type {string} */ kind) => eventGroups().get(kind)?.byThread.get(id) ?? [];
  const notable = Object.entries(SPAN_LANE_NAMES).flatMap(([kind, name]) =>
    spanLanes(name, ownEvents(kind)),
  );
  const wakes = ownEvents("wake");
  const { name, tid } = profile.threads[id];
  return {
    name: joined(" ", name, tid),
    title: joined(" ", name, tid && `(thread ${tid})`),
    threads: ids,
    painter: activityPainter(ids),
    below: [...notable, ...(wakes.length ? [{ name: "wakers", painter: spanPainter(wakes) }] : [])],
    startsOpen: hasFewSiblings && notable.length > 0,
  };
}

/** @param {import("./tasks.js").ProcessNode[]} processes @returns {LanePlan[]} */
function processLanes(processes) {
  const shown = processes.filter((process) => threadsUnder(process).length);
  const isFew = shown.length <= OPEN_SIBLINGS;
  return shown.map((process) => {
    const own = process.threads.map((thread) =>
      threadLane(thread, isFew && process.threads.length <= OPEN_SIBLINGS),
    );
    const children = processLanes(process.children);
    const names = {
      name: processTitle(process),
      title: `${process.name} (process ${process.pid})\n${process.command}`,
    };
    if (own.length === 1 && !children.length) return { ...own[0], ...names };
    const threads = threadsUnder(process).flatMap(({ ids }) => ids);
    return {
      ...names,
      threads,
      painter: activityPainter(threads),
      below: [...own, ...children],
      startsOpen: isFew,
    };
  });
}

/** A lane for each name in each process. @param {number[]} events @param {(events: number[]) => Painter} painterOf */
function namedLanes(events, painterOf) {
  const pidOf = (/** @type {number} */ event) => processOf(profile.events.thread[event]).pid;
  return [...groupBy(events, (event) => `${pidOf(event)} ${labelOf(event).name}`).values()].map(
    (own) => {
      const { name } = labelOf(own[0]);
      return {
        name,
        title: joined(" ", name, pidOf(own[0]) && `(process ${pidOf(own[0])})`),
        painter: painterOf(own),
      };
    },
  );
}

/** @returns {LanePlan[]} */
function planLanes() {
  const frames = eventsOfKind("frame").filter((event) => profile.events.length[event]);
  const counters = namedLanes(eventsOfKind("counter"), counterPainter);
  return [
    ...spanLanes("not sampled", eventsOfKind("gap")),
    ...namedLanes(frames, framePainter),
    ...spanLanes("markers", eventsOfKind("mark")),
    ...processLanes(rootProcesses),
    ...(counters.length > OPEN_COUNTERS
      ? [{ name: counted(counters.length, "counter"), below: counters }]
      : counters),
  ];
}

/** In reading order. The keys count from 1. */
export const allLanes = once(() => {
  /** @type {Lane[]} */
  const lanes = [];
  /** @param {LanePlan} plan @param {Lane} [parent] */
  function add(plan, parent) {
    /** @type {Lane} */
    const lane = {
      ...plan,
      key: lanes.length + 1,
      depth: parent ? parent.depth + 1 : 0,
      parent,
      children: [],
    };
    lanes.push(lane);
    lane.children = (plan.below ?? []).map((child) => add(child, lane));
    return lane;
  }
  for (const plan of planLanes()) add(plan);
  return lanes;
});
