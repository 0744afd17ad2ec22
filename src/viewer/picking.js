// What the user can do in the timeline: open lanes, pick threads and move the range.
import { clamp, remembered } from "./basics.js";
import { endOf, labelOf, profile } from "./data.js";
import { allLanes } from "./lanes.js";
import { searchTest } from "./search.js";
import { isOpened, opening, state, update } from "./state.js";
import { allThreads } from "./tasks.js";
import { isPicked } from "./weights.js";

/** @typedef {import("./lanes.js").Lane} Lane */

/** @param {Lane | undefined} lane @returns {Lane[]} */
const lanesAbove = (lane) => (lane?.parent ? [lane.parent, ...lanesAbove(lane.parent)] : []);

const cursorLane = () => allLanes()[state.lane - 1];

/** @param {Lane} lane */
export const isOpenLane = (lane) =>
  isOpened(lane.key, !!lane.startsOpen) || lanesAbove(cursorLane()).includes(lane);

export const visibleLanes = remembered(
  () => [state.opened, state.closed, state.lane],
  () => allLanes().filter((lane) => lanesAbove(lane).every(isOpenLane)),
);

/** @param {Lane} lane @param {boolean} [isOpen] */
export function choosingLane(lane, isOpen) {
  const shut = lanesAbove(lane).filter(({ key, startsOpen }) => !isOpened(key, !!startsOpen));
  const wishes = new Map(shut.map(({ key }) => [key, true]));
  if (isOpen !== undefined && lane.children.length) wishes.set(lane.key, isOpen);
  return { lane: lane.key, ...opening(wishes) };
}

/** @param {number[]} ids */
function picking(ids) {
  const isAll = ids.length === allThreads.flatMap((thread) => thread.ids).length;
  return { threads: isAll ? [] : ids.toSorted((a, b) => a - b) };
}

/** Picks only its threads; or all again, if just those were picked. @param {Lane} lane */
export function pickOnly(lane) {
  const changes = picking(lane.threads ?? []);
  update({
    ...choosingLane(lane),
    threads: `${changes.threads}` === `${state.threads}` ? [] : changes.threads,
  });
}

/** @param {Lane} lane */
export function togglePick(lane) {
  const own = new Set(lane.threads);
  const adds = ![...own].every(isPicked);
  const ids = allThreads
    .flatMap((thread) => thread.ids)
    .filter((id) => (own.has(id) ? adds : isPicked(id)));
  // The last thread stays, since an empty list would mean all.
  if (ids.length) update({ ...choosingLane(lane), ...picking(ids) });
}

/** @param {Lane} lane @param {number} event */
export function selectEvent(lane, event) {
  const range = [profile.events.start[event], endOf(event)];
  update({ ...choosingLane(lane), ...(range[0] < range[1] && { range }) });
}

/** The first that starts after the range does, or else the first of all. @param {Lane} lane */
export function selectNextEvent(lane) {
  const events = lane.painter?.events ?? [];
  const next =
    events.find((event) => profile.events.start[event] > (state.range[0] ?? -1)) ?? events[0];
  if (next !== undefined) selectEvent(lane, next);
}

export const shownSpan = () =>
  state.span.length ? state.span : [profile.start, Math.max(profile.end, profile.start + 1)];

export const zoomTimeline = () =>
  update({ span: `${state.span}` === `${state.range}` ? [] : state.range });

/** Moves each end by twentieths of what is shown. With no range, it makes one. @param {number} startBy @param {number} endBy */
export function nudgeRange(startBy, endBy) {
  const [least, most] = shownSpan();
  const step = Math.ceil((most - least) / 20);
  const range = state.range.length
    ? [state.range[0] + startBy * step, state.range[1] + endBy * step].map((time) =>
        clamp(time, least, most),
      )
    : [least, least + step];
  if (range[0] < range[1] && !profile.isMerged) update({ range }, "nudge");
}

/** The lanes whose processes, threads, counters or events match the search. */
export const matchedLanes = remembered(
  () => [state.search],
  () => {
    const test = searchTest();
    const labels = new Set(profile.labels.filter(({ name }) => test(name)));
    const isMatch = (/** @type {Lane} */ { title, painter }) =>
      (title && test(title)) ||
      (labels.size && painter?.events?.some((event) => labels.has(labelOf(event))));
    return new Set(state.search && !profile.changes ? allLanes().filter(isMatch) : []);
  },
);
