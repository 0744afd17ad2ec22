// The selected function, with its callers and callees.
import { button, byId, fileName, make, share, signed } from "./dom.js";
import { choosable, grid, valueColumns } from "./grid.js";
import { state, update } from "./state.js";
import { changeFormat, sumByKey } from "./weights.js";

/** @typedef {import("./weights.js").Model} Model */

/** @param {Model} model @param {string} title @param {Float64Array} times by function */
function functionList(model, title, times) {
  const rows = model.profile.functions
    .map(({ name }, id) => ({ id, name, time: times[id] }))
    .filter(({ id, time }) => id && time)
    .sort((a, b) => b.time - a.time);
  const columns = [
    ...valueColumns("time", model.weights()),
    { key: "name", heading: "", look: "text wide" },
  ];
  /** @param {import("./data.js").Row} row @param {HTMLElement} element */
  const dress = ({ id }, element) =>
    choosable(element, `${title}-${id}`, false, () => update({ selected: id, file: 0 }));
  const list = grid(columns, rows, { limit: 12, dress });
  list.id = title;
  return rows.length ? [make("h2", {}, title), list] : [];
}

/** @param {Model} model @param {number} id */
function neighbourLists(model, id) {
  const { calls, callFunction, functions } = model.profile;
  /** @param {(own: number, caller: number) => number} keyOf */
  const sum = (keyOf) => {
    const keys = callFunction.map((own, call) => keyOf(own, callFunction[calls.parent[call]]));
    return sumByKey(calls, model.weights().calls, keys, functions.length).total;
  };
  const callers = sum((own, caller) => (own === id ? caller : 0));
  const callees = sum((own, caller) => (caller === id ? own : 0));
  return [...functionList(model, "callers", callers), ...functionList(model, "callees", callees)];
}

/** @param {import("./data.js").Row} change @param {(value: number) => string} format */
function changeLines(change, format) {
  /** @param {string} name @param {number} before @param {number} after */
  const line = (name, before, after) =>
    `${name} ${format(before)} → ${format(after)}: ${signed(format, after - before)}`;
  return [
    line("self", change.before, change.after),
    line("total", change.total_before, change.total_after),
    `noise ${format(change.noise)}, so the change is ${change.flagged ? "real" : "not proven"}`,
  ].map((text) => make("p", {}, text));
}

/** @param {Model} model */
export function showDetails(model) {
  const { functions, changes, files } = model.profile;
  const { whole, format, functions: sums } = model.weights();
  const id = functions[state.selected] ? state.selected : 0;
  const panel = byId("details");
  if (!id && !changes) return panel.replaceChildren(...functionList(model, "hottest", sums.self));
  const { name, module, file, line } = functions[id];
  const place = [fileName(module), file && `${fileName(file)}:${line}`].filter(Boolean).join(" · ");
  panel.replaceChildren(
    make("h2", { id: "name" }, name || "All"),
    make("p", { className: "dim", title: `${module}\n${file}` }, place),
  );
  if (changes) return panel.append(...changeLines(changes[id], changeFormat(model.profile)));
  for (const key of /** @type {const} */ (["self", "total"]))
    panel.append(
      make("p", { id: key }, `${key} ${share(sums[key][id], whole)} (${format(sums[key][id])})`),
    );
  const inKernel = model.kernelPart()?.functions.self[id];
  if (inKernel)
    panel.append(
      make(
        "p",
        { id: "in-kernel" },
        `kernel ${share(inKernel, sums.self[id])} of self (${format(inKernel)})`,
      ),
    );
  if (state.tab !== "source" && files.some(({ path }) => path && path === file))
    panel.append(button("Source", () => update({ tab: "source", file: 0 })));
  panel.append(...neighbourLists(model, id));
}
