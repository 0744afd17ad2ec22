// Draws the page from the state, and takes the keys that work everywhere.
import { currentTheme, prefersDark } from "./canvas.js";
import { profile } from "./data.js";
import { showDetails } from "./details.js";
import { byId, takeKey, tip } from "./dom.js";
import { invertFlame } from "./flame.js";
import { offeredSwitches, showFacts, showHeader } from "./header.js";
import { zoomTimeline } from "./picking.js";
import { matchKeys, searchBox, showSearch } from "./search_box.js";
import { followState, selecting, state, update } from "./state.js";
import { stepKeys } from "./steps.js";
import { showTab, tabs } from "./tabs.js";
import { showLanes } from "./timeline.js";
import { settleToolbars } from "./toolbars.js";
import { chosenMeasure } from "./weights.js";

const helpBox = /** @type {HTMLDialogElement} */ (byId("help"));

const focusPane = () =>
  /** @type {HTMLElement | null} */ (byId("pane").firstElementChild)?.focus({
    preventScroll: true,
  });

/** The parts come in the order in which each takes room from the next. */
function render() {
  const focused = document.activeElement;
  Object.assign(document.documentElement.dataset, {
    theme: currentTheme(),
    state: chosenMeasure().key,
  });
  tip();
  showHeader();
  showSearch();
  if (!profile.changes) showLanes();
  showTab();
  showDetails();
  if (focused && !focused.isConnected) {
    const twin = document.getElementById(focused.id);
    if (twin) twin.focus({ preventScroll: true });
    else focusPane();
  }
  settleToolbars();
}

const switchTheme = () => update({ theme: currentTheme() === "dark" ? "light" : "dark" });

/** @param {import("./data.js").Measure[]} measures */
function showNextOf(measures) {
  const next = (measures.indexOf(chosenMeasure()) + 1) % measures.length;
  if (measures.length > 1) update({ time: measures[next].key });
}

function stepOut() {
  if (state.zoom.length && state.tab === "flame") update({ zoom: [] });
  else if (state.search) update({ search: "", match: 0 });
  else if (state.range.length || state.span.length) update({ range: [], span: [] });
  else if (state.threads.length) update({ threads: [] });
  else update(selecting(0));
}

/** @param {string} tab */
function enterTab(tab) {
  update({ tab });
  focusPane();
}

/** @param {KeyboardEvent} event */
function takePageKey(event) {
  if (helpBox.open || event.target === searchBox || event.target instanceof HTMLSelectElement)
    return;
  takeKey(event, {
    "/": () => searchBox.focus(),
    "?": () => helpBox.showModal(),
    i: invertFlame,
    w: () => showNextOf(profile.measures.filter(({ key }) => ["cpu", "wait"].includes(key))),
    s: () => showNextOf(profile.measures),
    z: zoomTimeline,
    d: switchTheme,
    Escape: stepOut,
    ArrowDown: event.target === document.body ? focusPane : undefined,
    ...matchKeys,
    ...stepKeys(),
    ...Object.fromEntries(offeredSwitches().map(({ key, flip }) => [key, flip])),
    ...Object.fromEntries(tabs.map(({ id }, place) => [place + 1, () => enterTab(id)])),
  });
}

showFacts();
byId("about").onclick = byId("quality").onclick = () => helpBox.showModal();
byId("theme").onclick = switchTheme;
addEventListener("keydown", takePageKey);
addEventListener("resize", render);
prefersDark.onchange = render;
followState(render);
document.documentElement.dataset.ready = "yes";
