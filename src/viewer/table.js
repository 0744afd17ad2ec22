// One sortable table: by function, line, file or module; or of what has changed.
import { button, byId, fileName, make, share, signed } from "./dom.js";
import { choosable, grid, valueColumns } from "./grid.js";
import { remembered, searchTest, state, update } from "./state.js";
import { changeFormat, changeWords, filterKey, sumByKey } from "./weights.js";

/**
 * @typedef {import("./weights.js").Model} Model
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./grid.js").Column} Column
 */

/**
 * A row for each key that has time, with the first node that has that key.
 * @param {Model} model @param {(node: number) => unknown} keyOf A node with no key has no row.
 */
export function sumNodes(model, keyOf) {
  const { nodes } = model.weights();
  const numbers = new Map();
  const firstNodes = [0];
  const keys = new Uint32Array(nodes.total.length);
  for (let node = 1; node < keys.length; node++) {
    const key = nodes.total[node] && keyOf(node);
    if (key && !numbers.has(key)) numbers.set(key, firstNodes.push(node) - 1);
    keys[node] = key ? numbers.get(key) : 0;
  }
  const { self, total } = sumByKey(model.profile.nodes, nodes, keys, firstNodes.length);
  const kernel = new Float64Array(firstNodes.length);
  model.kernelPart()?.nodes.self.forEach((value, node) => (kernel[keys[node]] += value));
  return firstNodes
    .map((node, key) => ({ node, self: self[key], total: total[key], kernel: kernel[key] }))
    .slice(1);
}

/** @param {Model} model @returns {Row[]} */
function functionRows(model) {
  const { self, total } = model.weights().functions;
  const kernel = model.kernelPart()?.functions.self;
  const traced = model.profile.tables.find((table) => table.key === "calls")?.rows ?? [];
  const calls = new Map(traced.map((row) => [`${row.name} ${row.module} ${row.file}`, row.calls]));
  const rows = model.profile.functions.map(({ name, module, file }, id) => {
    const count = calls.get(`${name} ${module} ${file}`) ?? 0;
    const times = { self: self[id], total: total[id], kernel: kernel?.[id] ?? 0 };
    return { id, name, place: fileName(module), ...times, calls: count };
  });
  return rows.filter((row) => row.total || row.calls);
}

/** @param {Model} model @returns {Row[]} */
function groupedRows(model) {
  const { functions, files, nodeFunction, nodeFile, nodeLine } = model.profile;
  /** @param {number} node */
  const lineAt = (node) => nodeFile[node] && nodeFile[node] * 2 ** 32 + nodeLine[node];
  if (state.group === "line")
    return sumNodes(model, lineAt).map((row) => {
      const [id, file] = [nodeFunction[row.node], nodeFile[row.node]];
      const name = `${fileName(files[file].path)}:${nodeLine[row.node]}`;
      return { ...row, id, file, name, place: functions[id].name };
    });
  /** A pseudo-frame that has time of its own stands for a module. @param {number} node */
  function pathAt(node) {
    const { module, name } = functions[nodeFunction[node]];
    if (module || !model.weights().nodes.self[node]) return module;
    return name.startsWith("[kernel") ? "[kernel]" : name;
  }
  if (state.group === "module")
    return sumNodes(model, pathAt).map((row) => ({
      ...row,
      name: fileName(pathAt(row.node)),
      place: pathAt(row.node),
    }));
  if (state.group !== "file") return functionRows(model);
  return sumNodes(model, (node) => nodeFile[node]).map((row) => {
    const { path } = files[nodeFile[row.node]];
    return { ...row, file: nodeFile[row.node], name: fileName(path), place: path };
  });
}

/** @param {Model} model @param {Row[]} changes @returns {[Column[], Row[]]} */
function changeTable({ profile }, changes) {
  /** Flagged changes sort first, and then the greatest. @type {Row[]} */
  const rows = changes
    .map((row, id) => ({ ...row, id, self: Math.abs(row.change) + row.flagged * 1e18 }))
    .slice(1);
  const format = changeFormat(profile);
  /** @param {string} key @returns {Column} */
  const value = (key) => ({
    key,
    heading: key,
    text: (row) => (key === "change" ? signed(format, row[key]) : format(row[key])),
  });
  const [grown, fallen] = changeWords(profile);
  /** @param {Row} row */
  const verdict = (row) => (!row.flagged ? "" : row.change > 0 ? grown : fallen);
  /** @type {Column["dress"]} */
  const dress = (row, cell) => cell.classList.add(row.change > 0 ? "grown" : "fallen");
  const columns = [
    { key: "name", heading: `function, by its own ${profile.counter || "time"}`, look: "text" },
    ...["before", "after", "change", "noise"].map(value),
    { key: "self", heading: "verdict", text: verdict, dress },
  ];
  return [columns, rows.filter((row) => row.before || row.after)];
}

/** @param {Model} model */
export function tableView(model) {
  const { changes, tables } = model.profile;
  /** @returns {[Column[], Row[]]} */
  function sampleTable() {
    const weights = model.weights();
    // Calls are counted for the whole recording.
    const hasCalls =
      state.group === "function" &&
      tables[0]?.key === "calls" &&
      !state.range.length &&
      !state.threads.length;
    /** @type {Column} */
    const calls = { key: "calls", heading: "calls", text: (row) => `${row.calls || ""}` };
    /** @type {Column} */
    const kernel = {
      key: "kernel",
      heading: "kernel",
      text: (row) => (row.kernel ? share(row.kernel, row.self) : ""),
    };
    const place = { line: "function", function: "module" }[state.group] ?? "path";
    const columns = [
      ...valueColumns("self", weights),
      ...valueColumns("total", weights),
      ...(hasCalls ? [calls] : []),
      { key: "name", heading: state.group, look: "text wide" },
      { key: "place", heading: place, look: "text dim" },
      ...(model.kernelPart() ? [kernel] : []),
    ];
    return [columns, groupedRows(model).filter((row) => row.total || hasCalls)];
  }
  const contents = remembered(
    () => [filterKey(), state.group],
    () => (changes ? changeTable(model, changes) : sampleTable()),
  );

  /** @param {Row} row @param {HTMLElement} element */
  function dress(row, element) {
    element.classList.toggle("in-kernel", !!model.profile.functions[row.id]?.isKernel);
    const choice = { selected: row.id ?? 0, file: row.file ?? 0 };
    choosable(element, `row-${row.node ?? row.id}`, !row.node && row.id === state.selected, () =>
      update(row.file ? { ...choice, tab: "source" } : choice),
    );
  }

  return () => {
    const [columns, rows] = contents();
    const test = searchTest();
    const found = state.search
      ? rows.filter((row) => test(row.name) || (row.node && test(row.place)))
      : rows;
    byId("pane").replaceChildren(
      grid(columns, found, { sort: state.sort, onSort: (sort) => update({ sort }), dress }),
    );
    const groups = ["function", "line", "file", "module"].map((group) =>
      button(group, () => update({ group }), { id: `by-${group}`, pressed: state.group === group }),
    );
    return changes ? [] : [make("span", { className: "switch" }, ...groups)];
  };
}
