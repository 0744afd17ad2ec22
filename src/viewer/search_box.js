// The search box, which steps through its matches.
import { byId, takeKey } from "./dom.js";
import { counted, joined, share } from "./format.js";
import { choosingLane, matchedLanes } from "./picking.js";
import { functionMatches, isBadPattern, matchedWeight } from "./search.js";
import { state, update } from "./state.js";
import { currentTab } from "./tabs.js";
import { weights } from "./weights.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** Those of the view, and then those of the timeline. */
function allMatches() {
  const own = (currentTab().view.matches ?? functionMatches)();
  const lanes = [...matchedLanes()];
  return {
    count: own.count + lanes.length,
    at: (/** @type {number} */ index) =>
      index < own.count ? own.at(index) : choosingLane(lanes[index - own.count]),
  };
}

/** @param {1 | -1} direction */
function stepToMatch(direction) {
  if (!state.search) return;
  const { count, at } = allMatches();
  if (!count) return;
  const from = state.match ? state.match - 1 : Math.min(0, -direction);
  const index = (from + direction + count) % count;
  update({ ...at(index), match: index + 1 }, "match");
}

export const matchKeys = { n: () => stepToMatch(1), N: () => stepToMatch(-1) };

function matchText() {
  const { count } = allMatches();
  if (!count) return isBadPattern() ? "no match, and no valid regular expression" : "no match";
  const weight = matchedWeight();
  const place =
    state.match && state.match <= count ? `${state.match} of ${count}` : counted(count, "result");
  return joined(", ", place, weight && `${share(weight, weights().whole)} matched`);
}

export function showSearch() {
  if (searchBox.value !== state.search) searchBox.value = state.search;
  byId("matched").textContent = state.search ? matchText() : "";
}

searchBox.oninput = () => update({ search: searchBox.value, match: 0 }, "typing");
searchBox.onkeydown = (/** @type {KeyboardEvent} */ event) =>
  takeKey(event, {
    Enter: matchKeys.n,
    "Shift+Enter": matchKeys.N,
    Escape() {
      update({ search: "", match: 0 });
      searchBox.blur();
    },
  });
