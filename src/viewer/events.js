// The tables of calls and events. sprof has summed the whole recording; a selection is summed here.
import { addTo } from "./data.js";
import { byId, byteSize, duration, fileName, make } from "./dom.js";
import { grid, indent } from "./grid.js";
import { searchTest, state } from "./state.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./data.js").Table} Table
 */

/** @param {import("./data.js").TableColumn} column @returns {import("./grid.js").Column} */
function eventColumn({ key, heading, type }) {
  /** @type {Record<string, (row: Row) => string>} */
  const formats = {
    time: (row) => duration(row[key] / 1e6),
    size: (row) => byteSize(row[key]),
    real: (row) => `${+row[key].toPrecision(10)}`,
    path: (row) => fileName(row[key]),
  };
  /** @type {Record<string, string>} */
  const looks = { nested: "text wide", text: "text", path: "dim" };
  return {
    key,
    heading,
    look: looks[type],
    text: formats[type],
    dress: type === "nested" ? indent : undefined,
  };
}

/** Of calls, the timeline has only the long ones, whose sums would mislead. @param {Profile} profile */
function selectedEvents(profile) {
  const [from = -Infinity, to = Infinity] = state.range;
  const picked = new Set(state.threads);
  /** @type {Map<number, number[]>} */
  const byLabel = new Map();
  profile.eventLabel.forEach((label, event) => {
    const [start, thread] = [profile.eventStart[event], profile.eventThread[event]];
    const isIn =
      start < to &&
      start + profile.eventLength[event] >= from &&
      (!picked.size || picked.has(thread));
    if (isIn && !["call", "counter", "gap"].includes(profile.labels[label].kind))
      addTo(byLabel, label, event);
  });
  return byLabel;
}

/**
 * In nanoseconds. A scope that lies inside one of its own name is counted once.
 * @param {Profile} profile @param {number} label @param {number[]} events
 */
function totalLength({ labels, eventThread, eventStart, eventLength }, label, events) {
  let [total, end, thread] = [0, -Infinity, -1];
  for (const event of events) {
    const isInside = eventThread[event] === thread && eventStart[event] < end;
    thread = eventThread[event];
    if (isInside && labels[label].kind === "scope") continue;
    total += eventLength[event] * 1e6;
    end = eventStart[event] + eventLength[event];
  }
  return total;
}

/** @param {Profile} profile @returns {Table} */
function selectionTable(profile) {
  const rows = [...selectedEvents(profile)].map(([label, events]) => {
    const lengths = Float64Array.from(events, (event) => profile.eventLength[event] * 1e6).sort();
    const sum = lengths.reduce((a, b) => a + b);
    /** @param {Float64Array} column */
    const add = (column) => events.reduce((value, event) => value + column[event], 0);
    /** @param {number} part */
    const rank = (part) => lengths[Math.ceil(part * lengths.length) - 1];
    const times = {
      total: totalLength(profile, label, events),
      self: sum && add(profile.eventValue) * 1e6,
      mean: sum / events.length,
      median: rank(0.5),
      p99: rank(0.99),
      max: rank(1),
    };
    const bytes = add(profile.eventBytes);
    return { ...profile.labels[label], ...times, count: events.length, bytes };
  });
  /** @param {string} type @param {string} keys */
  const columns = (type, keys) => keys.split(" ").map((key) => ({ key, heading: key, type }));
  return {
    key: "selection",
    title: `events in the selection${profile.hasAllEvents ? "" : "; this page holds only the longest of them"}`,
    count: rows.length,
    columns: [
      ...columns("count", "count"),
      ...columns("time", "total self mean median p99 max"),
      ...columns("size", "bytes"),
      ...columns("text", "name detail category kind"),
    ],
    rows: rows.sort((a, b) => b.total - a.total || b.count - a.count),
  };
}

/** @param {Profile} profile */
function shownTables(profile) {
  if (!state.range.length && !state.threads.length)
    return profile.tables.filter((table) => table.key !== "thread_paths");
  const tids = new Set(state.threads.map((id) => profile.threads[id]?.tid));
  const paths = profile.tables
    .filter((table) => table.key === "thread_paths")
    .map((table) => {
      const rows = table.rows.filter((row) => !tids.size || tids.has(row.tid));
      const title = `${table.title}${state.range.length ? ", over the whole recording" : ""}`;
      const count = table.count > table.rows.length ? table.count : rows.length;
      return { ...table, title, rows, count };
    });
  return [selectionTable(profile), ...paths];
}

/** @param {Table} table */
function eventSection(table) {
  const test = searchTest();
  const isTree = table.key.endsWith("paths");
  const rows = table.rows.filter(
    (row) => isTree || table.columns.some(({ key }) => test(`${row[key]}`)),
  );
  const columns = table.columns.map(eventColumn);
  const section = make("section", { id: `table-${table.key}` });
  /** @param {string} sort */
  const show = (sort) =>
    section.replaceChildren(
      grid(columns, rows, { sort, onSort: isTree ? undefined : show, limit: 50 }),
    );
  show("");
  const remark =
    table.count > table.rows.length ? ` (the largest ${table.rows.length} of ${table.count})` : "";
  return [make("h2", {}, table.title + remark), section];
}

/** @param {import("./weights.js").Model} model */
export function eventsView({ profile }) {
  return () => {
    byId("pane").replaceChildren(...shownTables(profile).flatMap(eventSection));
    return [];
  };
}
