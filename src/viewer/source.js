// A source file, with the heat of each line and statement. Inlined code counts where it was written.
import { byId, make, share, tip } from "./dom.js";
import { state, update } from "./state.js";
import { sumNodes } from "./table.js";

/**
 * @typedef {import("./weights.js").Model} Model
 * @typedef {{node: number, self: number, total: number}} Heat
 */

/** A longer file is shown only around its lines that have time. */
const WHOLE_FILE_LINES = 1500;
const CONTEXT_LINES = 12;

/** @param {Model} model @param {Heat[]} rows */
function hottestOfSelection(model, rows) {
  const own = rows.filter((row) => model.profile.nodeFunction[row.node] === state.selected);
  return (own.length ? own : rows).toSorted((a, b) => b.self - a.self || b.total - a.total)[0];
}

/** @param {Heat} heat @param {number} most @param {number} deepest */
const tint = (heat, most, deepest) => `${Math.max(4, deepest * Math.sqrt(heat.self / most))}%`;

/**
 * A statement's heat lies from its column to the end of its word.
 * @param {Model} model @param {string} text @param {Heat[]} statements @param {number} most
 */
function codeCell(model, text, statements, most) {
  const { nodeColumn } = model.profile;
  const { whole, format } = model.weights();
  const cell = make("td", { className: "code" });
  const bytes = new TextEncoder().encode(text);
  let at = 0;
  for (const heat of statements.sort((a, b) => nodeColumn[a.node] - nodeColumn[b.node])) {
    const column = nodeColumn[heat.node];
    const start = new TextDecoder().decode(bytes.subarray(0, column - 1)).length;
    if (!column || start < at || start >= text.length) continue;
    const word = text.slice(start).match(/^(\w+|[^\w\s(),;]+|.)/su)?.[0] ?? "";
    const numbers = `self ${share(heat.self, whole)} (${format(heat.self)})\ntotal ${share(heat.total, whole)}`;
    const mark = make("mark", { onmouseleave: () => tip() }, word);
    mark.onmousemove = (event) => tip(event, `column ${column}\n${numbers}`);
    mark.style.setProperty("--tint", tint(heat, most, 70));
    cell.append(text.slice(at, start), mark);
    at = start + word.length;
  }
  cell.append(text.slice(at));
  return cell;
}

/** @param {string[]} lines @param {number[]} hot */
function shownLines(lines, hot) {
  const numbers = new Set(
    lines.length <= WHOLE_FILE_LINES ? lines.map((_, index) => index + 1) : [],
  );
  for (const line of hot) {
    numbers.add(line);
    const last = Math.min(lines.length, line + CONTEXT_LINES);
    for (let near = Math.max(1, line - CONTEXT_LINES); near <= last; near++) numbers.add(near);
  }
  return [...numbers].sort((a, b) => a - b);
}

/** @param {Model} model @param {number} file @param {Heat[]} heats */
function listing(model, file, heats) {
  const { files, nodeFile, nodeLine, nodeColumn } = model.profile;
  const { whole } = model.weights();
  const byLine = new Map(
    heats.map((heat) => [nodeLine[heat.node], { ...heat, statements: /** @type {Heat[]} */ ([]) }]),
  );
  /** @param {number} node */
  const statementAt = (node) =>
    nodeFile[node] === file && nodeLine[node] * 65536 + nodeColumn[node];
  for (const heat of sumNodes(model, statementAt))
    byLine.get(nodeLine[heat.node])?.statements.push(heat);
  const most = heats.reduce((time, heat) => Math.max(time, heat.self), whole / 20);
  const lines = files[file].text?.replace(/\n$/, "").split("\n") ?? [];
  const body = make("tbody");
  shownLines(lines, [...byLine.keys()]).forEach((number, index, numbers) => {
    const heat = byLine.get(number);
    const cells = [heat?.self, heat?.total].map((time) =>
      make("td", {}, time ? share(time, whole) : ""),
    );
    const code = codeCell(model, lines[number - 1] ?? "", heat?.statements ?? [], most);
    const row = make("tr", { id: `line-${number}` }, ...cells);
    row.append(make("td", { className: "dim" }, `${number}`), code);
    if (heat) row.style.setProperty("--tint", tint(heat, most, 30));
    if (index && lines.length && numbers[index - 1] < number - 1)
      body.append(make("tr", {}, make("td", { colSpan: 3, className: "dim" }, "⋯")));
    body.append(row);
  });
  const headings = ["self", "total", "line", ""].map((heading) => make("th", {}, heading));
  const head = make("thead", {}, make("tr", {}, ...headings));
  return make("table", { className: "source" }, head, body);
}

/** @param {Model} model */
export function sourceView(model) {
  const { files, nodeFile, nodeLine, nodeFunction } = model.profile;
  return () => {
    const pane = byId("pane");
    const byFile = sumNodes(model, (node) => nodeFile[node]).sort((a, b) => b.self - a.self);
    const ofSelection = sumNodes(
      model,
      (node) => nodeFunction[node] === state.selected && nodeFile[node],
    );
    const first =
      hottestOfSelection(model, ofSelection) ??
      byFile.find((heat) => files[nodeFile[heat.node]].text) ??
      byFile[0];
    const file = files[state.file]?.path ? state.file : first ? nodeFile[first.node] : 0;
    if (!file) {
      pane.replaceChildren(make("p", { className: "empty" }, "None of these samples has a line."));
      return [];
    }
    const { path, text, warning } = files[file];
    const heats = sumNodes(model, (node) => nodeFile[node] === file && nodeLine[node]);
    const remark = !text
      ? "The source is not in this page: it was left out, or not found. sprof view takes --source-path."
      : warning && `These may not be the recorded lines: ${warning}.`;
    pane.replaceChildren(
      remark ? make("p", { className: "alert" }, remark) : "",
      listing(model, file, heats),
    );
    if (heats.length)
      byId(`line-${nodeLine[hottestOfSelection(model, heats).node]}`).scrollIntoView({
        block: "center",
        inline: "start",
      });
    const { whole } = model.weights();
    const others = byFile.filter((heat) => nodeFile[heat.node] !== file).slice(0, 300);
    const menu = make("select", { id: "file", ariaLabel: "File" }, new Option(path, `${file}`));
    for (const { self, node } of others)
      menu.add(
        new Option(`${share(self, whole)}  ${files[nodeFile[node]].path}`, `${nodeFile[node]}`),
      );
    menu.onchange = () => update({ file: +menu.value });
    return [menu];
  };
}
