// The views, of which the pane shows one.
import { chartView } from "./chart.js";
import { profile } from "./data.js";
import { byId, make } from "./dom.js";
import { eventsView, hasEventTables } from "./events.js";
import { flameView } from "./flame.js";
import { sourceView } from "./source.js";
import { state, update } from "./state.js";
import { tableView } from "./table.js";
import { treeView } from "./tree.js";

/**
 * @typedef {object} View
 * @property {(pane: HTMLElement) => (Node | string)[]} show Fills the pane, and gives its tools.
 * @property {() => import("./search.js").Matches} [matches] By default, the functions that match.
 */

const isProfile = !profile.changes;

export const tabs = [
  { id: "flame", name: "Flame graph", view: flameView, fits: true },
  { id: "top-down", name: "Top-down", view: treeView(false), fits: isProfile },
  { id: "bottom-up", name: "Bottom-up", view: treeView(true), fits: isProfile },
  { id: "table", name: "Table", view: tableView, fits: true },
  { id: "source", name: "Source", view: sourceView, fits: isProfile },
  { id: "chart", name: "Flame chart", view: chartView, fits: isProfile && !profile.isMerged },
  { id: "events", name: "Events", view: eventsView, fits: hasEventTables() },
].filter(({ fits }) => fits);

export const currentTab = () => tabs.find(({ id }) => id === state.tab) ?? tabs[0];

export function showTab() {
  const buttons = tabs.map(({ id, name }) => {
    const properties = { id: `tab-${id}`, role: "tab", ariaSelected: `${id === currentTab().id}` };
    return make("button", { ...properties, onclick: () => update({ tab: id }) }, name);
  });
  byId("tabs").replaceChildren(...buttons);
  const [pane, tools] = [byId("pane"), byId("tools")];
  const height = pane.clientHeight;
  tools.replaceChildren(...currentTab().view.show(pane));
  // The tools may have taken a line from the pane, or given one back.
  if (pane.clientHeight !== height) currentTab().view.show(pane);
}
