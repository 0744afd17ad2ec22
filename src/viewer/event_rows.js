// Which events count, and in which rows.
import { entryOf, once, sumOf } from "./basics.js";
import { endOf, labelOf, profile } from "./data.js";
import { countedRange } from "./state.js";
import { isPicked } from "./weights.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {(events: number[], row: Row) => Row | null} Summer It gives null for no row.
 */

const eventsByRow = once(() => {
  /** @type {Map<number, number[]>} */
  const lists = new Map();
  for (const rows of [profile.events.row, profile.events.secondRow])
    rows.forEach((serial, event) => serial && entryOf(lists, serial, () => []).push(event));
  return lists;
});

/** A span that reaches into the range counts whole. @param {number} event */
export function isAdmitted(event) {
  const [from, to] = countedRange();
  const { start, thread } = profile.events;
  return start[event] < to && endOf(event) >= from && isPicked(thread[event]);
}

/** Those of a row, whether they are admitted or not. @param {Row} row */
export const eventsOf = ({ serial }) => eventsByRow().get(serial) ?? [];

/** @param {number[]} events @param {ArrayLike<number>} column */
export const sumColumn = (events, column) => sumOf(events, (event) => column[event]);

/** @param {number} event */
export const isScope = (event) =>
  ["scope", "complete", "async", "call"].includes(labelOf(event).kind) ||
  (labelOf(event).kind === "frame" && profile.events.length[event] > 0);
