// Puts the page together, and takes the keys.
import { loadProfile } from "./data.js";
import { showDetails } from "./details.js";
import { button, byId, duration, make, share, tip } from "./dom.js";
import { eventsView } from "./events.js";
import { flameView } from "./flame.js";
import { sourceView } from "./source.js";
import { followState, remembered, state, update } from "./state.js";
import { tableView } from "./table.js";
import { timelineView, zoomTimeline } from "./timeline.js";
import { treeView } from "./tree.js";
import { createModel, filterKey, kindsOf, showsKernel } from "./weights.js";

const profile = await loadProfile();
const model = createModel(profile);
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const helpBox = /** @type {HTMLDialogElement} */ (byId("help"));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const showTimeline = profile.changes ? () => {} : timelineView(profile);

/** Each view fills the pane, and gives its tools. */
const tabs = [
  { id: "flame", name: "Flame graph", show: flameView(model), fits: true },
  { id: "top-down", name: "Top-down", show: treeView(model, false), fits: !profile.changes },
  { id: "bottom-up", name: "Bottom-up", show: treeView(model, true), fits: !profile.changes },
  { id: "table", name: "Table", show: tableView(model), fits: true },
  { id: "source", name: "Source", show: sourceView(model), fits: !profile.changes },
  {
    id: "events",
    name: profile.tables[0]?.key === "calls" ? "Calls and events" : "Events",
    show: eventsView(model),
    fits: profile.tables.length,
  },
].filter((tab) => tab.fits);

const theme = () => state.theme || (prefersDark.matches ? "dark" : "light");
const switchTheme = () => update({ theme: theme() === "dark" ? "light" : "dark" });
const hasKernelSwitch = profile.startsWithKernel !== undefined;
const switchKernel = () => update({ kernel: showsKernel(profile) ? "off" : "on" });
const refreshDetails = remembered(
  () => [filterKey(), state.selected, state.tab],
  () => showDetails(model),
);
const enterTab = remembered(
  () => [state.tab],
  () => Object.assign(byId("pane"), { onscroll: null, scrollTop: 0 }),
);

function showHeader() {
  const { whole, measure, format } = model.weights();
  const [from, to] = state.range;
  const threads = new Set(state.threads.map((id) => profile.threads[id]?.tid)).size;
  let when = ` in ${duration(profile.end - profile.start)}`;
  if (state.range.length) when = ` from ${duration(from)} to ${duration(to)}`;
  else if (profile.isMerged) when = ", merged: the lanes show sums, not times";
  const where = threads ? `, on ${threads} ${threads === 1 ? "thread" : "threads"}` : "";
  let what = measure.name;
  if (measure.key === "kernel") what = `${profile.counter} in the kernel`.trimStart();
  byId("selection").textContent = profile.changes
    ? profile.counter || `${what} time`
    : `${format(whole)} ${what}${when}${where}`;
  byId("clear").hidden = !state.range.length && !threads;
  const measures = profile.changes ? [] : profile.measures;
  byId("states").replaceChildren(
    ...measures.map(({ key, name }) =>
      button(
        key === "lifetime" ? "Wall" : name[0].toUpperCase() + name.slice(1),
        () => update({ time: key }),
        { id: key, pressed: measure.key === key },
      ),
    ),
  );
  byId("kernel-frames").ariaPressed = `${showsKernel(profile)}`;
  if (searchBox.value !== state.search) searchBox.value = state.search;
  byId("matched").textContent = state.search ? `${share(model.matchedTime(), whole)} matched` : "";
}

function render() {
  const focused = document.activeElement?.id;
  const { key } = model.weights().measure;
  Object.assign(document.documentElement.dataset, { theme: theme(), state: key });
  const current = tabs.find((tab) => tab.id === state.tab) ?? tabs[0];
  const buttons = tabs.map(({ id, name }) => {
    const properties = { id: `tab-${id}`, role: "tab", ariaSelected: `${id === current.id}` };
    return make("button", { ...properties, onclick: () => update({ tab: id }) }, name);
  });
  byId("tabs").replaceChildren(...buttons);
  tip();
  showHeader();
  showTimeline();
  enterTab();
  byId("tools").replaceChildren(...current.show());
  refreshDetails();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {import("./data.js").Measure[]} measures */
function showNextOf(measures) {
  const next = (measures.indexOf(model.weights().measure) + 1) % measures.length;
  if (measures.length > 1) update({ time: measures[next].key });
}

function undo() {
  if (state.zoom.length) update({ zoom: [] });
  else if (state.search) update({ search: "" });
  else if (state.range.length || state.span.length) update({ range: [], span: [] });
  else update({ threads: [], selected: 0 });
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || helpBox.open) return;
  if (event.target === searchBox) {
    if (["Escape", "Enter"].includes(event.key)) searchBox.blur();
    return;
  }
  const enterPane = () =>
    /** @type {HTMLElement | null} */ (byId("pane").querySelector("[tabindex]"))?.focus();
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": () => searchBox.focus(),
    "?": () => helpBox.showModal(),
    i: () => update({ tab: "flame", inverted: +!state.inverted, zoom: [] }),
    w: () => showNextOf(profile.measures.filter(({ key }) => ["cpu", "wait"].includes(key))),
    s: () => showNextOf(profile.measures),
    z: zoomTimeline,
    d: switchTheme,
    Escape: undo,
    ...(hasKernelSwitch && { k: switchKernel }),
    ...(event.target === document.body && { ArrowDown: enterPane }),
  };
  const tab = tabs[Number(event.key) - 1];
  if (tab)
    actions[event.key] = () => {
      update({ tab: tab.id });
      enterPane();
    };
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

document.title = `${profile.title} – sprof`;
Object.assign(byId("title"), { textContent: profile.title, title: profile.title });
const [counts, ...remarks] = profile.quality.trim().split("\n");
const notes = remarks.filter((line) => line.startsWith("note: "));
byId("quality").append(
  counts,
  ...notes.map((note) => make("span", { className: "alert" }, ` · ${note.slice(6)}`)),
);
byId("quality").hidden = !counts;
byId("facts").textContent = profile.quality;
byId("about").onclick = byId("quality").onclick = () => helpBox.showModal();
byId("theme").onclick = switchTheme;
Object.assign(byId("kernel-frames"), { hidden: !hasKernelSwitch, onclick: switchKernel });
byId("clear").onclick = () => update({ range: [], span: [], threads: [] });
searchBox.oninput = () => update({ search: searchBox.value });
addEventListener("keydown", takeKey);
addEventListener("resize", render);
prefersDark.onchange = render;
followState(render);
const withSamples = profile.measures.filter((measure) =>
  kindsOf(profile, measure).some((kind) => kind.values.length),
);
const first = withSamples.find(({ key }) => key === profile.firstMeasure) ?? withSamples[0];
if (!location.hash && first && first !== model.weights().measure) update({ time: first.key });
document.documentElement.dataset.ready = "yes";
