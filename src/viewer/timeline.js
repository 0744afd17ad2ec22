// The timeline: a ruler, and a list of lanes whose labels pick threads.
import { color } from "./canvas.js";
import { amount, profile } from "./data.js";
import { button, byId, legend, make, span } from "./dom.js";
import { KIND_NAMES, kindName } from "./lane_activity.js";
import { laneCanvas, laneList } from "./lane_canvas.js";
import {
  choosingLane,
  isOpenLane,
  matchedLanes,
  nudgeRange,
  pickOnly,
  selectNextEvent,
  togglePick,
  visibleLanes,
  zoomTimeline,
} from "./picking.js";
import { ticksOf } from "./ruler.js";
import { allSeries, seriesOf } from "./samples.js";
import { state, update } from "./state.js";
import { isPicked, measuredSum } from "./weights.js";

/**
 * @typedef {import("./lanes.js").Lane} Lane
 * @typedef {import("./lanes.js").Painter} Painter
 */

const PLAIN_LANE_HEIGHT = 20;

/** @type {Painter} */
const rulerPainter = {
  height: 24,
  describe: () => "",
  draw(pen, { width, from, scale }) {
    Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: color("dim") });
    for (const { x, text } of ticksOf(from, from + width / scale, width)) {
      pen.fillRect(x, 12, 1, 12);
      pen.fillText(text, x + 4, 14);
    }
  },
};

/** @type {Painter} */
const blankPainter = { height: PLAIN_LANE_HEIGHT, describe: () => "", draw() {} };

/** @param {Lane} lane @param {number[]} threads */
function pickBox(lane, threads) {
  const checked = threads.every(isPicked);
  const indeterminate = !checked && threads.some(isPicked);
  const properties = {
    type: "checkbox",
    tabIndex: -1,
    ariaLabel: lane.name,
    checked,
    indeterminate,
  };
  /** Only the state ticks it, and the focus stays with the list. @param {MouseEvent} event */
  function onclick(event) {
    event.preventDefault();
    laneList.element.focus();
    togglePick(lane);
  }
  return make("input", { ...properties, onclick });
}

/** @param {Lane} lane */
function laneLabel(lane) {
  const { name, title = name, threads, painter, depth } = lane;
  const toggle = () => update(choosingLane(lane, !isOpenLane(lane)));
  const twisty = make("span", { className: "twisty", onclick: toggle });
  const text = make(
    "span",
    { className: "name", title, onclick: threads ? () => pickOnly(lane) : toggle },
    name,
  );
  const sum = threads && measuredSum(seriesOf(threads));
  const remark = span("dim remark", sum === undefined ? (painter?.remark ?? "") : amount(sum));
  if (sum !== undefined) remark.dataset.value = `${sum}`;
  const label = make(
    "div",
    { className: "label" },
    twisty,
    threads ? pickBox(lane, threads) : "",
    text,
    remark,
  );
  label.style.paddingLeft = `${4 + 10 * Math.min(depth, 8)}px`;
  return label;
}

/** @param {Lane} lane */
function laneRow(lane) {
  const row = make(
    "div",
    { ariaLevel: `${lane.depth + 1}` },
    laneLabel(lane),
    laneCanvas(lane.painter ?? blankPainter, lane),
  );
  row.ariaExpanded = lane.children.length ? `${isOpenLane(lane)}` : null;
  const threads = lane.threads ?? lane.parent?.threads;
  row.classList.toggle("off", !!threads && !threads.some(isPicked));
  row.classList.toggle("match", matchedLanes().has(lane));
  row.classList.toggle("pickable", !!lane.threads);
  return row;
}

/** @param {Lane} lane */
function laneKeys(lane) {
  /** @param {Lane | undefined} to @param {boolean} [isOpen] */
  const move = (to, isOpen) => to && update(choosingLane(to, isOpen), "lane");
  const isOpen = lane.children.length && isOpenLane(lane);
  return {
    ArrowRight: () => (isOpen ? move(lane.children[0]) : move(lane, true)),
    ArrowLeft: () => (isOpen ? move(lane, false) : move(lane.parent)),
    Enter: () => (lane.threads ? pickOnly(lane) : selectNextEvent(lane)),
    " ": () => togglePick(lane),
    "Shift+ArrowLeft": () => nudgeRange(-1, -1),
    "Shift+ArrowRight": () => nudgeRange(1, 1),
    "[": () => nudgeRange(0, -1),
    "]": () => nudgeRange(0, 1),
  };
}

function timelineHead() {
  if (profile.isMerged) return [];
  const kinds = Object.keys(KIND_NAMES).filter((kind) =>
    allSeries.some((series) => series.kind === kind),
  );
  const label = make(
    "div",
    { className: "label" },
    legend(kinds.map((kind) => [color(kind), kindName(kind)])),
  );
  return [make("div", { className: "row ruler" }, label, laneCanvas(rulerPainter))];
}

export function showLanes() {
  const rows = visibleLanes();
  laneList.show(byId("timeline"), {
    rows,
    cursor: rows.findIndex(({ key }) => key === state.lane),
    cursorKey: state.lane,
    heightOf: ({ painter }) => (painter ?? blankPainter).height,
    head: timelineHead,
    build: laneRow,
    moveTo: (lane) => update(choosingLane(lane), "lane"),
    keys: laneKeys,
  });
}

export function timelineButtons() {
  const zoomsIn = state.range.length && `${state.span}` !== `${state.range}`;
  const zoom = button("zoom-timeline", zoomsIn ? "Zoom to range" : "Zoom out", zoomTimeline, {
    title: "(z)",
  });
  const clear = button("clear", "Clear", () => update({ range: [], span: [], threads: [] }));
  const hasRange = state.range.length || state.span.length;
  return [...(hasRange ? [zoom] : []), ...(hasRange || state.threads.length ? [clear] : [])];
}
