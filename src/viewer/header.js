// What is counted, in words; and the controls that choose it.
import { once } from "./basics.js";
import { amount, profile } from "./data.js";
import { button, byId, make, span } from "./dom.js";
import { capitalized, counted, duration } from "./format.js";
import { fullOf, hasFullNames, shortOf } from "./stand_ins.js";
import { selecting, state, update } from "./state.js";
import { undoButtons } from "./steps.js";
import { allThreads } from "./tasks.js";
import { timelineButtons } from "./timeline.js";
import { chosenMeasure, isPicked, weights } from "./weights.js";

/** The selection follows its function to its other name. @param {import("./data.js").Switch} name */
function flip(name) {
  const renamed =
    name === "fullNames" && selecting((state.fullNames ? shortOf : fullOf)(state.selected));
  update({ [name]: !state[name], ...renamed });
}

/** The report's filters, of which a page offers those that could change something. */
export const offeredSwitches = once(() => {
  /** @type {{name: import("./data.js").Switch, key: string, text: string, fits: boolean}[]} */
  const all = [
    {
      name: "kernel",
      key: "k",
      text: "Kernel frames",
      fits: profile.stackLeaf.some((leaf, stack) => leaf !== profile.stackUserLeaf[stack]),
    },
    {
      name: "hideRuntime",
      key: "h",
      text: "Hide runtime",
      fits: profile.functions.some(({ origin }) => origin === "runtime"),
    },
    {
      name: "foldInlines",
      key: "o",
      text: "Fold inlines",
      fits: profile.sites.some(({ isInlined }) => isInlined),
    },
    { name: "fullNames", key: "p", text: "Full names", fits: hasFullNames },
    {
      name: "ignoreIdle",
      key: "g",
      text: "Ignore idle",
      fits: profile.series.some(({ isIdle }) => isIdle),
    },
  ];
  return all
    .filter(({ fits }) => fits && !profile.changes)
    .map((offer) => ({ ...offer, flip: () => flip(offer.name) }));
});

function selectionText() {
  const { key, name } = chosenMeasure();
  const what =
    key === "kernel" ? `${profile.counter} in the kernel`.trimStart() : name.replace(/^bytes /, "");
  const skipsIdle = key === "wait" && profile.measures.length > 1;
  if (profile.changes)
    return profile.counter || `${what} time${skipsIdle ? ", but for idle waits and joins" : ""}`;
  const [from, to] = state.range;
  let when = ` in ${duration(profile.end - profile.start)}`;
  if (state.range.length)
    when = `${profile.isOfHeap ? ", of the blocks made" : ""} from ${duration(from)} for ${duration(to - from)}`;
  else if (profile.isMerged) when = ", merged";
  const picked = allThreads.filter(({ ids }) => ids.some(isPicked));
  const where = state.threads.length ? `, on ${counted(picked.length, "thread")}` : "";
  return `${amount(weights().whole)} ${what}${when}${where}`;
}

/** @param {import("./data.js").Measure} measure */
const measureButton = ({ key, name }) =>
  button(
    `measure-${key}`,
    key === "lifetime" ? "Wall" : capitalized(name),
    () => update({ time: key }),
    {
      pressed: chosenMeasure().key === key,
    },
  );

export function showHeader() {
  byId("selection").textContent = selectionText();
  byId("filters").replaceChildren(
    span("switch", ...profile.measures.map(measureButton)),
    ...offeredSwitches().map(({ name, key, text, flip }) =>
      button(`switch-${name}`, text, flip, { pressed: state[name], title: `(${key})` }),
    ),
    ...timelineButtons(),
    ...undoButtons(),
  );
}

/** What no state changes. */
export function showFacts() {
  document.title = `${profile.title} – sprof`;
  Object.assign(byId("title"), { textContent: profile.title, title: profile.title });
  const [counts, ...remarks] = profile.quality.trim().split("\n");
  const notes = remarks.filter((line) => line.startsWith("note: "));
  byId("quality").append(counts, ...notes.map((note) => span("alert", ` · ${note.slice(6)}`)));
  byId("facts").textContent = profile.quality;
  const verdicts = (profile.verdicts ?? "").split("\n").filter(Boolean);
  byId("verdicts").append(...verdicts.map((line) => make("p", {}, capitalized(line))));
}
