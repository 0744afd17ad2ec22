// What is being looked at. Every view is drawn from this, and all of it is in the URL and so in
// the browser's history.
import { profile } from "./data.js";
import { codecOf } from "./url.js";

function firstMeasure() {
  const kinds = new Set(profile.series.map(({ kind }) => kind));
  const known = profile.measures.filter((measure) => measure.kinds.some((kind) => kinds.has(kind)));
  return (known.find(({ key }) => key === profile.firstMeasure) ?? known[0] ?? profile.measures[0])
    .key;
}

const defaults = {
  tab: "flame",
  theme: "",

  // What is counted.
  time: firstMeasure(),
  /** From and to, or empty for all. */
  range: /** @type {number[]} */ ([]),
  /** Empty for all. */
  threads: /** @type {number[]} */ ([]),
  ...profile.switches,
  /** Each is a verb and a function, as in "focus.12". */
  steps: /** @type {string[]} */ ([]),

  // What is selected.
  /** A function, or 0. */
  selected: 0,
  /** The functions from the root of a tree, if it was chosen in one. */
  path: /** @type {number[]} */ ([]),
  file: 0,
  line: 0,
  /** The keys of a table's row that is no function, and of a row of the side panel. */
  row: "",
  neighbour: "",
  lane: 0,
  search: "",
  /** The match that was stepped to, counted from 1. */
  match: 0,

  // How the views are arranged.
  inverted: false,
  /** A path in the flame graph. */
  zoom: /** @type {number[]} */ ([]),
  /** The keys of a tree's items, and of lanes, that the user has opened or closed. */
  opened: /** @type {number[]} */ ([]),
  closed: /** @type {number[]} */ ([]),
  /** What the timeline shows: from and to, or empty for all. */
  span: /** @type {number[]} */ ([]),
  /** The thread of the flame chart; 0 for the busiest. */
  chart: 0,
  group: "function",
  /** A column's key, after a minus for the greatest first. */
  sort: "-self",
  table: "",
  eventSort: "",
};

/** @typedef {Partial<typeof defaults>} Changes */

export const state = { ...defaults };

const stateKeys = /** @type {(keyof typeof defaults)[]} */ (Object.keys(defaults));

/** A value that stays the same stays the same object, so nothing is worked out again for it. @param {Changes} changes */
function assign(changes) {
  for (const key of stateKeys)
    if (key in changes && `${changes[key]}` !== `${state[key]}`)
      Object.assign(state, { [key]: changes[key] });
}

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of stateKeys) {
    const text = given.get(key);
    assign({ [key]: text === null ? defaults[key] : codecOf(key, defaults[key]).read(text) });
  }
}

function stateUrl() {
  const query = new URLSearchParams();
  for (const key of stateKeys)
    if (`${state[key]}` !== `${defaults[key]}`)
      query.set(key, codecOf(key, defaults[key]).write(state[key]));
  return `#${`${query}`.replaceAll("%2C", ",")}`;
}

/** Browsers refuse more than some twenty changes of the URL in a second. */
const URL_PAUSE_MS = 100;
let onChange = () => {};
let lastGesture = "";
let urlTimer = 0;

function flushUrl() {
  if (urlTimer) history.replaceState(null, "", stateUrl());
  clearTimeout(urlTimer);
  urlTimer = 0;
}

/**
 * @param {Changes} changes
 * @param {string} [gesture] A run of changes with the same one, such as typing, is one step back.
 */
export function update(changes, gesture = "") {
  const goesOn = gesture && gesture === lastGesture;
  if (!goesOn) flushUrl();
  const before = stateUrl();
  assign(changes);
  if (stateUrl() === before) return;
  lastGesture = gesture;
  if (goesOn) urlTimer ||= setTimeout(flushUrl, URL_PAUSE_MS);
  else history.pushState(null, "", stateUrl());
  onChange();
}

/** @param {() => void} render is called now, and after each change */
export function followState(render) {
  onChange = render;
  const follow = () => {
    clearTimeout(urlTimer);
    [urlTimer, lastGesture] = [0, ""];
    readUrl();
    render();
  };
  addEventListener("popstate", follow);
  follow();
}

/** The changes that select a function. @param {number} selected @param {number[]} path @returns {Changes} */
export const selecting = (selected, path = []) => ({
  selected,
  path,
  file: 0,
  line: 0,
  row: "",
  neighbour: "",
});

/** @param {number} key @param {boolean} isUsuallyOpen */
export const isOpened = (key, isUsuallyOpen) =>
  isUsuallyOpen ? !state.closed.includes(key) : state.opened.includes(key);

/** The changes that open or close items or lanes. @param {Map<number, boolean>} wishes by key @returns {Changes} */
export function opening(wishes) {
  /** @param {number[]} keys @param {boolean} isOpen */
  const amended = (keys, isOpen) => [
    ...keys.filter((key) => !wishes.has(key)),
    ...[...wishes.keys()].filter((key) => wishes.get(key) === isOpen),
  ];
  return { opened: amended(state.opened, true), closed: amended(state.closed, false) };
}

export const countedRange = () => (state.range.length ? state.range : [-Infinity, Infinity]);
