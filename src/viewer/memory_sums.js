// The tables of objects, the heap and leaks, by the rules of profile/heap.c and heap_tables.c.
// The event of an object or a block is its whole life.
import { groupBy, remembered, sumOf } from "./basics.js";
import { endOf, labelOf, processOf, profile } from "./data.js";
import { eventsOf, isAdmitted, sumColumn } from "./event_rows.js";
import { countedRange, state } from "./state.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./event_rows.js").Summer} Summer
 */

/** @param {string} wanted */
const memoryRows = (wanted) => profile.tables.find(({ key }) => key === wanted)?.rows ?? [];

/** @param {number} event */
function isMadeInRange(event) {
  const [from, to] = countedRange();
  return profile.events.start[event] >= from && profile.events.start[event] < to;
}

/** @param {number} event */
const isLeft = (event) => profile.events.isUnfinished[event] || endOf(event) >= countedRange()[1];

/** A sampled heap block stands for several, and has the size of them all. @param {number} event */
const blocksOf = (event) =>
  labelOf(event).category === "MEMORY" ? profile.events.value[event] : 1;

/** @param {number} event */
const ownSize = (event) => Math.floor(profile.events.bytes[event] / blocksOf(event));

/** The most that was alive at once, and when. @param {number[]} events */
function peakOf(events) {
  const { start, bytes } = profile.events;
  const ends = events.filter((event) => !isLeft(event)).sort((a, b) => endOf(a) - endOf(b));
  let [live, ended] = [0, 0];
  let peak = { size: 0, time: 0 };
  for (const event of events.toSorted((a, b) => start[a] - start[b])) {
    for (
      ;
      ended < ends.length && endOf(ends[ended]) <= start[event] && ends[ended] !== event;
      ended++
    )
      live -= bytes[ends[ended]];
    if (live + ownSize(event) > peak.size)
      peak = { size: live + ownSize(event), time: start[event] };
    live += bytes[event];
  }
  return peak;
}

/** @type {Summer} */
export function sumObjects(events) {
  const made = events.filter(isMadeInRange);
  const left = made.filter(isLeft);
  if (!made.length) return null;
  return {
    count: sumOf(made, blocksOf),
    bytes: sumColumn(made, profile.events.bytes),
    peak_bytes: peakOf(made).size,
    live_count: sumOf(left, blocksOf),
    live_bytes: sumColumn(left, profile.events.bytes),
  };
}

/** @param {number} event */
function heapKey(event) {
  const { pid, name } = processOf(profile.events.thread[event]);
  return `${pid} ${name}`;
}

/** When each process's heap was at its largest, whichever threads are picked. */
const heapPeakTimes = remembered(
  () => [state.range],
  () => {
    const heaps = groupBy(memoryRows("heap").flatMap(eventsOf).filter(isMadeInRange), heapKey);
    return new Map([...heaps].map(([key, events]) => [key, peakOf(events).time]));
  },
);

/** @param {number} event */
function sizeAtPeak(event) {
  const { start, bytes } = profile.events;
  const time = heapPeakTimes().get(heapKey(event)) ?? 0;
  if (start[event] === time) return ownSize(event);
  return start[event] < time && (isLeft(event) || time < endOf(event)) ? bytes[event] : 0;
}

/** @type {Summer} */
export function sumHeap(events, row) {
  const sums = sumObjects(events, row);
  if (!sums) return null;
  const atPeak = sumOf(events.filter(isMadeInRange), sizeAtPeak);
  return {
    ...sums,
    at_peak_bytes: atPeak,
    peak_bytes: Math.max(sums.peak_bytes, atPeak, sums.live_bytes),
  };
}

/** @param {Row} row @param {number[]} events @returns {Row} */
function leakRow(row, events) {
  const { start, bytes, thread, value } = profile.events;
  const [first] = events;
  const { name, category } = labelOf(first);
  return {
    ...row,
    serial: first,
    lacksEvents: row.isPartial,
    name,
    id: category === "MEMORY" ? "" : `0x${value[first].toString(16)}`,
    bytes: sumColumn(events, bytes),
    count: sumOf(events, blocksOf),
    created_ns: start[first],
    tid: profile.threads[thread[first]].tid,
    peak_bytes: 0,
  };
}

/** Each object that is left, and each stack's heap blocks. */
export function leakRows() {
  const leftOf = (/** @type {Row} */ row) =>
    eventsOf(row).filter((event) => isAdmitted(event) && isMadeInRange(event) && isLeft(event));
  return [
    ...memoryRows("objects").flatMap((row) => leftOf(row).map((event) => leakRow(row, [event]))),
    ...memoryRows("heap").flatMap((row) => (leftOf(row).length ? [leakRow(row, leftOf(row))] : [])),
  ];
}
