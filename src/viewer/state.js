// What is being looked at. All of it is in the URL, so a view can be bookmarked or sent.

const defaults = {
  tab: "flame",
  time: "cpu",
  theme: "",
  search: "",
  inverted: 0,
  /** The kernel's frames: "on", "off", or as the page was written. */
  kernel: "",
  group: "function",
  sort: "-self",
  /** The selected function, and the file in the source view; 0 for none. */
  selected: 0,
  file: 0,
  /** Functions, from the root of the flame graph. */
  zoom: /** @type {number[]} */ ([]),
  threads: /** @type {number[]} */ ([]),
  /** From and to, or empty: what is counted, and what the timeline shows. */
  range: /** @type {number[]} */ ([]),
  span: /** @type {number[]} */ ([]),
};

export const state = { ...defaults };

let onChange = () => {};

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, usual] of Object.entries(defaults)) {
    const text = given.get(key);
    const numbers = (text ?? "").split(",").filter(Boolean).map(Number).filter(Number.isFinite);
    const value = Array.isArray(usual) ? numbers : typeof usual === "number" ? numbers[0] : text;
    Object.assign(state, { [key]: value ?? usual });
  }
  for (const key of /** @type {const} */ (["range", "span"]))
    if (!(state[key][0] < state[key][1])) state[key] = [];
}

/** @param {Partial<typeof defaults>} changes */
export function update(changes) {
  Object.assign(state, changes);
  const usual = new Map(Object.entries(defaults));
  const changed = Object.entries(state).filter(
    ([key, value]) => `${value}` !== `${usual.get(key)}`,
  );
  const query = new URLSearchParams(changed.map(([key, value]) => [key, `${value}`]));
  history.replaceState(null, "", `#${`${query}`.replaceAll("%2C", ",")}`);
  onChange();
}

/** @param {() => void} render is called now, and after each change */
export function followState(render) {
  onChange = render;
  const follow = () => {
    readUrl();
    render();
  };
  addEventListener("hashchange", follow);
  follow();
}

/**
 * Gives the last result again for as long as the key is the same.
 * @template Result
 * @param {() => unknown[]} key @param {() => Result} compute
 */
export function remembered(key, compute) {
  let lastKey = "";
  /** @type {Result} */
  let result;
  return () => {
    const now = JSON.stringify(key());
    if (now !== lastKey) result = compute();
    lastKey = now;
    return result;
  };
}

/** Whether a name holds the search's text, or matches it as a regular expression. */
export function searchTest() {
  const text = state.search.toLowerCase();
  let pattern = /$./;
  try {
    if (/[|*^$?\\[]|\.\+/.test(text) && !/operator\W/.test(text))
      pattern = new RegExp(state.search, "i");
  } catch {
    // It is still being typed.
  }
  if (pattern.test("")) pattern = /$./;
  return (/** @type {string} */ name) => name.toLowerCase().includes(text) || pattern.test(name);
}
