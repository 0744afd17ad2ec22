// Holds every table of a page against `sprof report`, under random ranges, threads and switches.
// Usage: node viewer_numbers.mjs BROWSER SPROF samples|events SEED ROUNDS NAME [OPTION...]
// NAME.html was made of NAME.spr with the options. It prints how many rows of each table it compared.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { gunzipSync } from "node:zlib";
import { openViewer, withPage } from "./browser.mjs";
import { stackSteps } from "./stack_steps.mjs";
import { goTo, near, reportOf, rowsOf } from "./viewer_page.mjs";

const [browserName, sprof, tables, seed, rounds, name, ...givenOptions] = process.argv.slice(2);
const compared = {};

let randomState = Number(seed);
const random = () => (randomState = (Math.imul(randomState, 1664525) + 1013904223) >>> 0) / 2 ** 32;
const anyOf = (items) => items[Math.floor(random() * items.length)];

function pageFacts() {
  const packed = readFileSync(`${name}.html`, "latin1").match(/id="data".*?>(.*?)</)[1];
  const bytes = gunzipSync(Buffer.from(packed, "base64"));
  return JSON.parse(bytes.subarray(bytes.readDoubleLE(bytes.length - 8), -8));
}

const facts = pageFacts();
const STATES = { cpu: "cpu", wait: "wait", runnable: "runnable", lifetime: "wall" };
const SWITCHES = {
  kernel: "--kernel",
  hideRuntime: "--hide-runtime",
  foldInlines: "--fold-inlines",
  fullNames: "--full-names",
  ignoreIdle: "--ignore-idle",
};

function randomThreads() {
  const pidOf = ({ process }) => facts.processes[process].pid;
  const example = anyOf(facts.threads.filter(({ tid }) => tid));
  const [option, keyOf] = anyOf([
    ["--thread", ({ tid }) => tid],
    ["--thread", ({ name }) => name],
    ["--process", pidOf],
  ]);
  const ids = [...facts.threads.keys()].filter((id) => keyOf(facts.threads[id]) === keyOf(example));
  return { state: { threads: ids }, options: [option, `${keyOf(example)}`] };
}

/** Half of them end on whole milliseconds, where the samples of a made-up file do. */
function randomRange() {
  const grain = anyOf([1, 1000]);
  const moment = () => grain * Math.floor((random() * facts.end) / 1000 / grain);
  const [from, last] = [moment(), moment()].sort((a, b) => a - b);
  const to = last + grain;
  return {
    state: { range: [from / 1000, to / 1000] },
    options: ["--from", `${from}us`, "--to", `${to}us`],
  };
}

function randomFilters() {
  const time = anyOf(facts.measures.filter(({ key }) => key in STATES)).key;
  const switches = Object.keys(SWITCHES).filter(
    (key) => random() < 0.4 && !(key === "kernel" && facts.isOfHeap),
  );
  return {
    state: { time, ...Object.fromEntries(switches.map((key) => [key, "on"])) },
    options: ["--state", STATES[time], ...switches.map((key) => SWITCHES[key])],
  };
}

const combined = (...parts) => ({
  state: Object.assign({}, ...parts.map(({ state }) => state)),
  options: parts.flatMap(({ options }) => options),
});

const report = (...options) => reportOf(sprof, `${name}.spr`, ...givenOptions, ...options);

/** Each row is a list of texts and numbers. Their order does not matter. */
function compare(table, shown, expected, slack = 0) {
  const unmatched = [...expected];
  const fits = (value, wanted) =>
    typeof wanted === "number" ? Math.abs(value - wanted) <= slack : value === wanted;
  const wrong = shown.filter((row) => {
    const at = unmatched.findIndex((wanted) => row.every((value, i) => fits(value, wanted[i])));
    return at < 0 || !unmatched.splice(at, 1);
  });
  assert.deepEqual(
    wrong,
    unmatched,
    `${table}: ${JSON.stringify({ wrong, unmatched }).slice(0, 2000)}`,
  );
  compared[table] = (compared[table] ?? 0) + shown.length;
}

/** The report counts in periods, to two decimals. */
function weighed(all) {
  const period = all.period_ns ?? 1;
  return {
    slack: period / 199,
    expected: (rows, namesOf = (row) => [row.name]) =>
      rows
        .filter(({ total }) => total)
        .map((row) => [...namesOf(row), row.self * period, row.total * period]),
    shown: (rows, namesOf = (row) => [row.name]) =>
      rows.filter(({ total }) => total).map((row) => [...namesOf(row), row.self, row.total]),
  };
}

const selfOf = (rows) => rows.reduce((sum, { self }) => sum + self, 0);

async function checkGroups(page, state, all) {
  const { slack, expected, shown } = weighed(all);
  const groups = {
    function: [all.functions, (row) => [row.name, basename(row.module)]],
    line: [all.lines, (row) => [`${basename(row.file)}:${row.line}`, row.function]],
    file: [all.files, (row) => [basename(row.name), row.name]],
    module: [all.modules, (row) => [basename(row.name), row.name]],
  };
  let whole;
  for (const [group, [wanted, namesOf]] of Object.entries(groups)) {
    await goTo(page, { ...state, tab: "table", group });
    const rows = await rowsOf(page, "table");
    whole ??= selfOf(rows);
    assert.equal(selfOf(rows), whole, `the rows by ${group} add up to the whole`);
    for (const row of rows) near(row.texts.total, whole && (100 * row.total) / whole);
    const own = rows.filter((row) => !/^\[no (line|file)\]$/.test(row.name));
    const shownNames = (row) => [row.name, row.place.replace(/ and \d+ more$/, "")];
    compare(group, shown(own, shownNames), expected(wanted, namesOf), slack);
  }
}

/** Names each row of a tree by its path. */
function withPaths(rows) {
  const path = [];
  return rows.map((row) => {
    path.splice(row.depth, Infinity, row.name);
    return { ...row, name: path.join(";"), parent: path.slice(0, -1).join(";") };
  });
}

async function checkTrees(page, state, options, selected) {
  for (const tab of ["top-down", "bottom-up"]) {
    const all = report(...options, "--tree", tab, "--min-percent", "0");
    const { slack, expected, shown } = weighed(all);
    await goTo(page, { ...state, tab, selected });
    const rows = withPaths(await rowsOf(page, tab));
    const open = new Set(["", ...rows.map(({ parent }) => parent)]);
    const wanted = withPaths(all[tab.replace("-", "_")] ?? all.tree).filter(({ parent }) =>
      open.has(parent),
    );
    compare(tab, shown(rows), expected(wanted), slack);
  }
}

async function checkFunction(page, state, options, selected) {
  const { name } = facts.functions[selected];
  const all = report(...options, "--callers", name, "--callees", name);
  const { slack, expected, shown } = weighed(all);
  await goTo(page, { ...state, selected });
  const rows = await rowsOf(page, "neighbours");
  for (const relation of ["callers", "callees"])
    compare(
      relation,
      shown(rows.filter(({ section }) => section === relation)),
      expected(all[relation]),
      slack,
    );
  const tableAfter = async (verb) => {
    await goTo(page, { ...state, tab: "table", steps: `${verb}.${selected}` });
    return rowsOf(page, "table");
  };
  compare(
    "merge",
    shown(await tableAfter("merge")),
    expected(report(...options, "--methods", `!${name}`).functions),
    slack,
  );
  const inFocus = await tableAfter("focus");
  const focused = report(...options, "--focus", name).functions;
  const selves = (rows) => rows.filter(([, self]) => self).map(([name, self]) => [name, self]);
  compare("focus", selves(shown(inFocus)), selves(expected(focused)), slack);
  const both = [...inFocus, ...(await tableAfter("drop"))];
  compare("drop", [[selfOf(both)]], [[selfOf(await tableAfter("none"))]]);
}

/** Each stack that has time of its own, from the report's tree. */
function stacksOf(all) {
  const path = [];
  return (all.top_down ?? all.tree).flatMap(({ depth, name, module, self }) => {
    path.splice(depth, Infinity, { name, module });
    return self ? [{ frames: [...path], self }] : [];
  });
}

/** Takes steps one after another, and then undoes the first. */
async function checkSteps(page, state, options, all) {
  const { slack, shown } = weighed(all);
  const stacks = stacksOf(report(...options, "--tree", "top-down", "--min-percent", "0"));
  const steps = Object.keys(stackSteps)
    .map((verb) => ({ verb, id: randomFunction(all), order: random() }))
    .sort((a, b) => a.order - b.order);
  for (const taken of [...steps.map((_, i) => steps.slice(0, i + 1)), steps.slice(1)]) {
    const sums = {};
    for (const { frames, self } of stacks) {
      const left = taken.reduce(
        (now, { verb, id }) => stackSteps[verb](now, facts.functions[id]),
        frames,
      );
      for (const name of new Set(left.map((frame) => frame.name))) {
        const row = (sums[name] ??= [name, 0, 0]);
        row[1] += name === left.at(-1).name ? self * (all.period_ns ?? 1) : 0;
        row[2] += self * (all.period_ns ?? 1);
      }
    }
    const stepped = { ...state, tab: "table", steps: taken.map(({ verb, id }) => `${verb}.${id}`) };
    await goTo(page, stepped);
    const rows = await rowsOf(page, "table");
    compare("steps", shown(rows), Object.values(sums), slack * stacks.length);
    await goTo(page, { ...stepped, group: "module" });
    assert.equal(selfOf(await rowsOf(page, "table")), selfOf(rows), "by module, after the steps");
  }
}

/** Of each table's columns, those that the report has under the same key and for the same rows. */
const EVENT_KEYS = {
  scopes: "name count total_ns self_ns mean_ns median_ns p99_ns max_ns unfinished",
  io: "name path count bytes total_ns mean_ns max_ns",
  locks: "name resource count total_ns mean_ns max_ns",
  tasks: "name detail count bytes total_ns mean_ns max_ns",
  exceptions: "name message count",
  signals: "name number count",
  thread_starts: "count parent",
  instants: "name detail count",
  counters: "name count min mean max last",
  heap: "count bytes peak_bytes at_peak_bytes live_count live_bytes",
  objects: "name count bytes peak_bytes live_count live_bytes",
  leaks: "bytes count created_ns tid",
  holders: "lock wait_ns waiters",
  wakers: "wait_ns",
  calls: "name calls total_ns self_ns mean_ns min_ns max_ns",
  thread_paths: "tid name calls total_ns self_ns",
  slowest: "name kind duration_ns start_ns tid",
};

async function checkEvents(page, { state, options }) {
  const all = report(...options);
  all.slowest = report(...options, "--table", "slowest").slowest;
  await goTo(page, { ...state, tab: "events" });
  for (const [table, text] of Object.entries(EVENT_KEYS)) {
    const isOffered = await page.locator(`#table-${table}`).count();
    if (isOffered) await goTo(page, { ...state, tab: "events", table });
    const rows = isOffered ? await rowsOf(page, "events") : [];
    const cells = (row) => text.split(" ").map((key) => row[key] || 0);
    compare(table, rows.map(cells), all[table].map(cells), 1e-6);
  }
}

async function checkLanes(page, state, options) {
  await goTo(page, state);
  const all = report(...options);
  const top = (await rowsOf(page, "lanes")).filter(
    ({ depth, remark }) => !depth && typeof remark === "number",
  );
  const sum = top.reduce((whole, { remark }) => whole + remark, 0);
  compare(
    "lanes",
    [[sum]],
    [[selfOf(all.threads) * (all.period_ns ?? 1)]],
    weighed(all).slack * all.threads.length,
  );
}

/** One that the report's patterns cannot take for another. */
function randomFunction(all) {
  const ids = [...facts.functions.keys()].filter((id) => {
    const { name, module } = facts.functions[id];
    const isPlain =
      /^\w+$/.test(name) && facts.functions.filter((other) => other.name === name).length === 1;
    return module && isPlain && all.functions.some((row) => row.name === name && row.total);
  });
  return anyOf(ids);
}

async function checkRound(page, round) {
  const range = round & 1 || round > 3 ? [randomRange()] : [];
  const selection = combined(...range, ...(round & 2 ? [randomThreads()] : []));
  const filters = randomFilters();
  const { state, options } = combined(selection, filters);
  console.error(`round ${round}: ${options.join(" ")}`);
  if (tables === "events") return checkEvents(page, selection);
  const all = report(...options, "--level", "line");
  const selected = randomFunction(all);
  await checkGroups(page, state, all);
  await checkTrees(page, state, options, selected ?? 0);
  if (selected) await checkFunction(page, state, options, selected);
  if (selected) await checkSteps(page, state, options, all);
  await checkLanes(page, state, combined(...range, filters).options);
}

await withPage(
  async (page) => {
    await openViewer(page, `${name}.html`);
    for (let round = 0; round < rounds; round++) await checkRound(page, round);
  },
  { browserName },
);
console.log(JSON.stringify(compared));
