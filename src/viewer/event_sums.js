// The tables of calls and events, for the range and the picked threads. sprof has said which rows
// each event counts in; the sums are by the rules of profile/event_tables.c.
import { clamp, greatest, groupBy, remembered, sumOf } from "./basics.js";
import { endOf, profile, threadText } from "./data.js";
import { eventsOf, isAdmitted, sumColumn } from "./event_rows.js";
import { leakRows, sumHeap, sumObjects } from "./memory_sums.js";
import { overlap } from "./samples.js";
import { countedRange, state } from "./state.js";
import { isPicked } from "./weights.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./data.js").Table} Table
 * @typedef {import("./event_rows.js").Summer} Summer
 */

/** The middle of the bucket of base/histogram.h that holds a rank. @param {Float64Array} sorted @param {number} percent */
function percentile(sorted, percent) {
  const value = sorted[Math.ceil((sorted.length * percent) / 100) - 1];
  const width = 2 ** Math.max(0, value.toString(2).length - 8);
  return clamp(
    value - (value % width) + Math.floor(width / 2),
    sorted[0],
    sorted[sorted.length - 1],
  );
}

/** @param {number[]} events */
function sumSpans(events) {
  const { length, value, bytes, isUnfinished } = profile.events;
  const sorted = Float64Array.from(events, (event) => length[event]).sort();
  const sum = sumColumn(events, length);
  return {
    count: events.length,
    unfinished: sumColumn(events, isUnfinished),
    bytes: sumColumn(events, bytes),
    total_ns: sum,
    self_ns: sumColumn(events, value),
    mean_ns: Math.floor(sum / events.length),
    min_ns: sorted[0],
    median_ns: percentile(sorted, 50),
    p99_ns: percentile(sorted, 99),
    max_ns: sorted[sorted.length - 1],
  };
}

/** @type {Summer} */
function sumScopes(events) {
  const { length, isRecursive } = profile.events;
  const outermost = events.filter((event) => !isRecursive[event]);
  return { ...sumSpans(events), total_ns: sumColumn(outermost, length) };
}

/** @type {Summer} */
function sumCounter(events) {
  const { start, value } = profile.events;
  /** @param {(event: number) => number} rank */
  const valueOfBest = (rank) => value[greatest(events.toReversed(), rank) ?? 0];
  return {
    count: events.length,
    min: valueOfBest((event) => -value[event]),
    mean: sumColumn(events, value) / events.length,
    max: valueOfBest((event) => value[event]),
    last: valueOfBest((event) => start[event]),
  };
}

/** The part of a wait that is in the range. Its weight is spread evenly over its span. @param {number} event */
function waitedInRange(event) {
  const { start, length, value } = profile.events;
  const [from, to] = countedRange();
  const inside = overlap(start[event], endOf(event), from, to);
  return inside === length[event]
    ? value[event]
    : Math.floor((value[event] * inside) / length[event]);
}

/** Names the thread with the most time. @param {number[]} events @param {Uint32Array} column */
function partyText(events, column) {
  const threads = groupBy(events, (event) => column[event]);
  const [leader] = greatest(threads, ([, own]) => sumOf(own, waitedInRange)) ?? [0];
  return leader
    ? threadText(leader) + (threads.size > 1 ? ` or ${threads.size - 1} more` : "")
    : "";
}

/** @type {Summer} */
function sumWaits(events, row) {
  const { thread, otherThread } = profile.events;
  const waits = events.filter(waitedInRange);
  if (!waits.length || (row.idle && state.ignoreIdle)) return null;
  return {
    wait_ns: sumOf(waits, waitedInRange),
    waiters: new Set(waits.map((event) => thread[event])).size,
    waiter: partyText(waits, thread),
    other: partyText(waits, otherThread),
  };
}

/** @type {Summer} */
const sumInstants = (events) => ({ count: events.length });

/** @type {Record<string, Summer>} */
const summers = {
  scopes: sumScopes,
  io: sumSpans,
  locks: sumSpans,
  tasks: sumSpans,
  exceptions: sumInstants,
  signals: sumInstants,
  thread_starts: sumInstants,
  instants: sumInstants,
  counters: sumCounter,
  heap: sumHeap,
  objects: sumObjects,
  holders: sumWaits,
  wakers: sumWaits,
};

/** @param {Row} a @param {Row} b */
function byImportance(a, b) {
  const key = ["total_ns", "wait_ns", "peak_bytes", "bytes", "count"].find(
    (key) => a[key] !== b[key],
  );
  return +!!a.idle - +!!b.idle || (key ? b[key] - a[key] : 0);
}

/** @param {Table} table @param {Summer} sum */
const summedRows = (table, sum) =>
  table.rows
    .flatMap((row) => {
      const events = eventsOf(row).filter(isAdmitted);
      const sums = events.length ? sum(events, row) : null;
      return sums ? [{ ...row, ...sums, lacksEvents: row.isPartial }] : [];
    })
    .sort(byImportance);

/** @param {Table} table */
function callsOfPickedThreads(table) {
  const fields = ["thread", "serial", "calls", "total_ns", "self_ns", "sum_ns", "min_ns", "max_ns"];
  const parts = Array.from({ length: profile.threadCalls.length / fields.length }, (_, part) =>
    Object.fromEntries(
      fields.map((key, i) => [key, profile.threadCalls[part * fields.length + i]]),
    ),
  );
  const byRow = groupBy(
    parts.filter(({ thread }) => isPicked(thread)),
    ({ serial }) => serial,
  );
  const rows = table.rows.flatMap((row) => {
    const own = byRow.get(row.serial);
    if (!own) return [];
    const sum = (/** @type {string} */ key) => sumOf(own, (part) => part[key]);
    const shortest = own.map((part) => part.min_ns).filter(Boolean);
    return {
      ...row,
      calls: sum("calls"),
      total_ns: sum("total_ns"),
      self_ns: sum("self_ns"),
      mean_ns: Math.floor(sum("sum_ns") / (sum("calls") || 1)),
      min_ns: shortest.length ? Math.min(...shortest) : 0,
      max_ns: Math.max(...own.map((part) => part.max_ns)),
    };
  });
  return rows.sort((a, b) => b.self_ns - a.self_ns);
}

/** @param {Table} table */
function rowsOfPickedThreads(table) {
  const tids = new Set(state.threads.map((thread) => profile.threads[thread].tid));
  return table.rows.filter(({ tid }) => tids.has(tid));
}

/** Its remark says what the rows do not follow. @param {Table} table @returns {{rows: Row[], remark: string}} */
function selectedPart(table) {
  const [hasRange, hasThreads] = [state.range.length > 0, state.threads.length > 0];
  const sum = summers[table.key];
  // sprof has summed all events, even those that the page has no room for.
  const isSummed = sum !== sumWaits && !hasRange && !hasThreads;
  if (isSummed || table.key === "untraced") return { rows: table.rows, remark: "" };
  if (table.key === "leaks") return { rows: leakRows().sort(byImportance), remark: "" };
  if (sum) return { rows: summedRows(table, sum), remark: "" };
  const remark = hasRange ? "over the whole recording" : "";
  if (!hasThreads) return { rows: table.rows, remark };
  if (table.key === "calls") return { rows: callsOfPickedThreads(table), remark };
  if (table.key === "thread_paths") return { rows: rowsOfPickedThreads(table), remark };
  return { rows: table.rows, remark: "for all threads, over the whole recording" };
}

export const eventTables = profile.tables.map((table) => ({
  ...table,
  part: remembered(
    () => [state.range, state.threads, state.ignoreIdle],
    () => selectedPart(table),
  ),
}));
