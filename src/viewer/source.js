// A source file, with the time of each line and statement.
import { greatest, groupBy, remembered } from "./basics.js";
import { profile } from "./data.js";
import { make, menu, showEmpty, tip } from "./dom.js";
import { shareText } from "./flame.js";
import { share } from "./format.js";
import { createGrid, shareColumn } from "./grid.js";
import { byHeat, rowsBy, sumNodes } from "./rows.js";
import { matchesOf, searchTest } from "./search.js";
import { selecting, state, update } from "./state.js";
import { weights } from "./weights.js";

/** @typedef {import("./data.js").Row} Row */

/** The hottest line of the selected function; or, with none selected, of those with source. */
const hottestPlace = remembered(
  () => [weights(), state.selected, state.file],
  () => {
    const isWanted = (/** @type {import("./data.js").Site} */ { func, file }) =>
      state.file ? file === state.file : !state.selected || func === state.selected;
    const lines = sumNodes(
      (site) => site.line && isWanted(site) && `${site.file} ${site.line}`,
    ).sort(byHeat);
    const withText = state.selected
      ? undefined
      : lines.find(({ site }) => profile.files[site.file].text);
    return (withText ?? lines[0])?.site;
  },
);

const shownFile = () => state.file || (hottestPlace()?.file ?? 0);

/** Every line; or, without the text, those that have time. */
const sourceLines = remembered(
  () => [weights(), shownFile()],
  () => {
    const file = shownFile();
    const texts = profile.files[file].text?.replace(/\n$/, "").split("\n") ?? [];
    /** @type {Map<number, Row>} */
    const lines = new Map(texts.map((text, index) => [index + 1, { line: index + 1, text }]));
    const statements = groupBy(
      sumNodes((site) => site.file === file && site.column && site.line * 2 ** 20 + site.column),
      ({ site }) => site.line,
    );
    for (const { line = 0, func, self, total } of rowsBy.line().filter((row) => row.file === file))
      lines.set(line, {
        text: "",
        ...lines.get(line),
        line,
        func,
        self,
        total,
        statements: statements.get(line),
      });
    const rows = [...lines.values()].sort((a, b) => a.line - b.line);
    const most = Math.max(greatest(rows, ({ self = 0 }) => self)?.self ?? 0, weights().whole / 20);
    const longest = greatest(texts, (text) => text.length) ?? "";
    return { rows, most, width: Math.min(1000, longest.replaceAll("\t", " ".repeat(8)).length) };
  },
);

/** @param {Row} heat @param {number} strongest in per cent */
const tintOf = ({ self = 0, total = 0 }, strongest) =>
  `${total && strongest * Math.max(0.15, Math.sqrt(self / sourceLines().most))}%`;

/** Marks the first word of each statement that has time. A column counts bytes. @param {Row} row @param {HTMLElement} cell */
function markStatements({ text, statements = [] }, cell) {
  const bytes = new TextEncoder().encode(text);
  const code = make("code");
  let at = 0;
  for (const heat of statements.toSorted(
    (/** @type {Row} */ a, /** @type {Row} */ b) => a.key - b.key,
  )) {
    const { column } = heat.site;
    const start = new TextDecoder().decode(bytes.subarray(0, column - 1)).length;
    if (start < at || start >= text.length) continue;
    const word = text.slice(start).match(/^(\w+|[^\w\s(),;]+|.)/su)?.[0] ?? "";
    const mark = make("mark", { onmouseleave: () => tip() }, word);
    mark.onmousemove = (event) =>
      tip(event, `column ${column}\nself ${shareText(heat.self)}\ntotal ${shareText(heat.total)}`);
    mark.style.setProperty("--tint", tintOf(heat, 70));
    code.append(text.slice(at, start), mark);
    at = start + word.length;
  }
  code.append(text.slice(at));
  cell.replaceChildren(code);
  cell.title = "";
}

/** @param {import("./data.js").SourceFile} file */
const sourceRemark = ({ text, warning }) =>
  text
    ? warning && `These may not be the recorded lines: ${warning}.`
    : "The source is not in this page: it was left out, or not found. sprof view takes --source-path.";

/** @param {number} shown */
function fileMenu(shown) {
  const rows = rowsBy.file().filter(({ file }) => file);
  /** @type {[number, string][]} */
  const choices = rows.map(({ file = 0, self, place }) => [
    file,
    `${share(self, weights().whole)}  ${place}`,
  ]);
  if (!rows.some(({ file }) => file === shown)) choices.unshift([shown, profile.files[shown].path]);
  return menu("file", "File", choices, shown, (file) => update({ file, line: 0 }));
}

/** @param {Row} row */
const choosingLine = ({ line, func = state.selected }) => ({
  ...selecting(func),
  file: shownFile(),
  line,
});

/** @param {Row} row */
const isMatchedLine = ({ text }) => searchTest()(text);

const showSourceGrid = createGrid("source", "Source");

/** @type {import("./tabs.js").View} */
export const sourceView = {
  show(pane) {
    const file = shownFile();
    if (!file) {
      const { name } = profile.functions[state.selected];
      const text = name ? `No sample of ${name} has a line.` : "None of these samples has a line.";
      showEmpty(pane, text);
      return [];
    }
    const { rows, width } = sourceLines();
    const line = state.line || hottestPlace()?.line;
    showSourceGrid(pane, {
      columns: [
        shareColumn("self"),
        shareColumn("total"),
        { key: "line", heading: "line", width: 5, look: "dim" },
        { key: "text", heading: "", grow: 1, width, look: "code", dress: markStatements },
      ],
      rows,
      heightOf: () => 19,
      cursor: rows.findIndex((row) => row.line === line),
      cursorKey: `${file} ${line}`,
      remark: sourceRemark(profile.files[file]),
      moveTo: (row) => update(choosingLine(row), "move"),
      dress(row, element) {
        element.style.setProperty("--tint", tintOf(row, 30));
        element.classList.toggle("match", isMatchedLine(row));
      },
    });
    return [fileMenu(file)];
  },
  matches: () =>
    matchesOf(shownFile() ? sourceLines().rows.filter(isMatchedLine) : [], choosingLine),
};
