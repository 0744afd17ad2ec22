// The rows of the tables of samples, by the rules of profile/rows.c and profile/calls.c.
import { entryOf, remembered } from "./basics.js";
import { profile } from "./data.js";
import { fileName } from "./format.js";
import { callTree, nodeTree } from "./shape.js";
import { addByGroup, entriesWith, sumByGroup } from "./trees.js";
import { kernelSelves, kernelWeights, weights } from "./weights.js";

/**
 * @typedef {import("./data.js").Site} Site
 * @typedef {{self: number, total: number, kernel: number}} Heat The kernel's is a part of self.
 * @typedef {{key: string, name: string, place: string} & Partial<Pick<Site, "func" | "file" | "line">>} Subject
 * @typedef {Heat & Subject} CodeRow
 */

/**
 * A row for each key that has time, with the first site that has that key.
 * @template Key
 * @param {(site: Site, node: number) => Key} keyOf A node whose key is falsy has no row.
 */
export function sumNodes(keyOf) {
  const nodes = nodeTree();
  const sums = weights().nodes();
  /** @type {Map<Key, number>} */
  const numbers = new Map();
  /** @type {{key: Key, site: Site}[]} */
  const firsts = [];
  const groups = new Uint32Array(sums.total.length);
  for (let node = 1; node < groups.length; node++) {
    const site = profile.sites[nodes.key[node]];
    const key = sums.total[node] ? keyOf(site, node) : undefined;
    if (key) groups[node] = entryOf(numbers, key, () => firsts.push({ key, site }));
  }
  const { self, total } = sumByGroup(nodes, sums, firsts.length + 1, groups);
  const kernel = addByGroup(kernelWeights().nodes().self, firsts.length + 1, groups);
  return firsts.map((first, i) => ({
    ...first,
    self: self[i + 1],
    total: total[i + 1],
    kernel: kernel[i + 1],
  }));
}

/** The greatest own time first. @param {Pick<Heat, "self" | "total">} a @param {Pick<Heat, "self" | "total">} b */
export const byHeat = (a, b) => b.self - a.self || b.total - a.total;

/** @returns {CodeRow[]} */
function functionRows() {
  const { self, total } = weights().functions();
  const kernel = kernelSelves();
  return profile.functions.flatMap(({ name, module }, func) => {
    const heat = { self: self[func], total: total[func], kernel: kernel[func] };
    return heat.total ? [{ key: `${func}`, func, name, place: fileName(module), ...heat }] : [];
  });
}

/** The own time of the code that has no row. @param {string} name @param {(site: Site) => unknown} hasRow @returns {CodeRow[]} */
const restRows = (name, hasRow) =>
  sumNodes((site) => !hasRow(site))
    .filter(({ self }) => self)
    .map(({ self, kernel }) => ({ key: name, name, place: "", self, total: self, kernel }));

/** @param {Site} site */
const lineKey = ({ file, line }) => line && file * 2 ** 32 + line;

/** A line that several functions share goes by the one with most of its time. @returns {CodeRow[]} */
function lineRows() {
  /** @type {Map<number, number[]>} */
  const owners = new Map();
  for (const { site } of sumNodes((site) => site.line && `${lineKey(site)} ${site.func}`).sort(
    byHeat,
  ))
    entryOf(owners, lineKey(site), () => []).push(site.func);
  const rows = sumNodes(lineKey).map(({ key, site: { file, line }, ...heat }) => {
    const [func, ...others] = owners.get(key) ?? [];
    const name = `${fileName(profile.files[file].path)}:${line}`;
    const place =
      profile.functions[func].name + (others.length ? ` and ${others.length} more` : "");
    return { ...heat, key: `${key}`, name, place, func, file, line };
  });
  return [...rows, ...restRows("[no line]", lineKey)];
}

/** @param {Site} site */
const pathAt = ({ file, func }) => (file ? profile.files[file].path : profile.functions[func].file);

/** @returns {CodeRow[]} */
function fileRows() {
  const numbers = new Map(profile.files.map(({ path }, file) => [path, file]));
  const rows = sumNodes(pathAt).map((row) => ({
    ...row,
    name: fileName(row.key),
    place: row.key,
    file: numbers.get(row.key),
  }));
  return [...rows, ...restRows("[no file]", pathAt)];
}

/** A marker that has time of its own stands for a module. @returns {CodeRow[]} */
function moduleRows() {
  const { self } = weights().nodes();
  const rows = sumNodes(({ func }, node) => {
    const { module, name, origin } = profile.functions[func];
    if (module || !self[node]) return module;
    return origin === "kernel" ? "[kernel]" : name;
  });
  return rows.map((row) => ({ ...row, name: fileName(row.key), place: row.key }));
}

/** @param {() => CodeRow[]} find */
const rememberedRows = (find) =>
  remembered(
    () => [weights()],
    () => find().sort(byHeat),
  );

/** @type {Record<string, () => CodeRow[]>} */
export const rowsBy = {
  function: rememberedRows(functionRows),
  line: rememberedRows(lineRows),
  file: rememberedRows(fileRows),
  module: rememberedRows(moduleRows),
};

/**
 * A row's total is the time in calls between the two functions, and its self is the part of that in
 * the called function's own code.
 * @param {number} id @param {"callers" | "callees"} relation
 */
export function neighbourRows(id, relation) {
  const calls = callTree();
  const own = entriesWith(calls, id);
  if (!own.length) return [];
  const groups = new Uint32Array(calls.key.length);
  for (const call of own)
    if (relation === "callers") groups[call] = calls.key[calls.parent[call]];
    else
      for (let child = calls.firstChild[call]; child; child = calls.nextSibling[child])
        groups[child] = calls.key[child];
  const { self, total } = sumByGroup(calls, weights().calls, profile.functions.length, groups);
  return profile.functions
    .flatMap(({ name }, func) =>
      func && total[func] ? [{ func, name, self: self[func], total: total[func] }] : [],
    )
    .sort((a, b) => b.total - a.total);
}
