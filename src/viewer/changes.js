// What a comparison says of a function. Its colour and its verdict are both from its own time.
import { remembered } from "./basics.js";
import { color, shade } from "./canvas.js";
import { amount, profile } from "./data.js";
import { legend } from "./dom.js";
import { signed } from "./format.js";
import { chosenMeasure } from "./weights.js";

/** @typedef {import("./data.js").Row} Row */

const [GROWN, FALLEN] = profile.counter ? ["more", "fewer"] : ["slower", "faster"];

const measuredChanges = remembered(
  () => [chosenMeasure()],
  () => new Map(profile.changes?.[chosenMeasure().key].map((row) => [row.func, row])),
);

const NO_CHANGE = { before: 0, after: 0, total_before: 0, total_after: 0, noise: 0 };

/** @param {number} func 0 for the whole @returns {Row} */
export const changeOf = (func) => measuredChanges().get(func) ?? NO_CHANGE;

/** @param {Row} change */
const verdictOf = ({ flagged, change }) => (!flagged ? "" : change > 0 ? GROWN : FALLEN);

/** @param {boolean} hasGrown */
const verdictColor = (hasGrown) => shade(hasGrown ? 5 : 215, 1, -6);

/** @param {Row} change */
export function changeColor({ flagged, change, before, after }) {
  if (!flagged) return color("line");
  const strength = 40 + (60 * Math.abs(change)) / Math.max(before, after);
  return `color-mix(in srgb, ${verdictColor(change > 0)} ${strength}%, ${color("line")})`;
}

export const changeLegend = () =>
  legend([
    [verdictColor(true), `${GROWN} in its own code`],
    [verdictColor(false), FALLEN],
    [color("line"), "within noise"],
  ]);

/** @param {string} name @param {number} before @param {number} after */
export const changeLine = (name, before, after) =>
  `${name} ${amount(before)} → ${amount(after)}: ${signed(amount, after - before)}`;

/** @param {Row} change */
export const changeLines = (change) => [
  changeLine("self", change.before, change.after),
  changeLine("total", change.total_before, change.total_after),
  `noise ${amount(change.noise)}, so it is ${verdictOf(change) || "not proven to differ"}`,
];

/** Flagged changes come first, and then the greatest. */
export const changeRows = () =>
  [...measuredChanges().values()]
    .map(
      (row) =>
        /** @type {Row} */ ({
          ...row,
          key: `${row.func}`,
          self: Math.abs(row.change) + row.flagged * 1e18,
        }),
    )
    .filter((row) => row.func && (row.before || row.after));

/** @type {import("./grid.js").Column[]} */
export const changeColumns = [
  {
    key: "name",
    heading: `function, by its own ${profile.counter || "time"}`,
    grow: 1,
    look: "name",
  },
  ...["before", "after", "change", "noise"].map((key) => ({
    key,
    heading: key,
    width: 8,
    text: (/** @type {Row} */ row) =>
      key === "change" ? signed(amount, row[key]) : amount(row[key]),
  })),
  {
    key: "self",
    heading: "verdict",
    text: verdictOf,
    dress: (row, cell) => cell.classList.add(row.change > 0 ? "grown" : "fallen"),
  },
];
