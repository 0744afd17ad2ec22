// A lane's canvas, with the range drawn over it. A drag chooses a range, and a click an event.
import { clamp, entryOf, remembered } from "./basics.js";
import { color, currentTheme, penFor } from "./canvas.js";
import { profile } from "./data.js";
import { make, tip } from "./dom.js";
import { duration } from "./format.js";
import { createList } from "./list.js";
import { selectEvent, shownSpan } from "./picking.js";
import { state, update } from "./state.js";

/**
 * @typedef {import("./lanes.js").Lane} Lane
 * @typedef {import("./lanes.js").Painter} Painter
 */

export const laneList = createList("lanes", "Timeline", "tree");

/** The range that is being dragged out. @type {number[] | undefined} */
let draggedRange;

/** A merged file has sums and no times, so its lanes are only labels. */
function currentStage() {
  const room = laneList.element.clientWidth;
  const width = profile.isMerged ? 0 : room - Math.round(clamp(0.4 * room, 180, 340));
  const [from, to] = shownSpan();
  return { width, from, scale: width / (to - from) };
}

/** @param {MouseEvent} event */
function pixelUnder({ clientX }) {
  const { element } = laneList;
  return (
    clientX +
    0.5 -
    (element.getBoundingClientRect().left + element.clientWidth - currentStage().width)
  );
}

/** @param {CanvasRenderingContext2D} pen @param {import("./lanes.js").Stage} stage @param {number} height */
function drawRange(pen, { width, from, scale }, height) {
  const [left, right] = (draggedRange ?? state.range).map((time) =>
    clamp((time - from) * scale, -2, width + 2),
  );
  if (left === undefined) return;
  Object.assign(pen, { globalAlpha: 0.65, fillStyle: color("back") });
  pen.fillRect(0, 0, left, height);
  pen.fillRect(right, 0, width, height);
  Object.assign(pen, { globalAlpha: 1, fillStyle: color("accent") });
  for (const x of [left, right]) pen.fillRect(Math.round(x) - 0.5, 0, 1, height);
}

/** A drag chooses a range, and a click does as `onClick` says. @param {PointerEvent} down @param {() => void} onClick */
function dragRange(down, onClick) {
  const { element } = laneList;
  const { width, from, scale } = currentStage();
  /** @param {PointerEvent} event */
  const rangeTo = (event) =>
    [down, event]
      .map((at) => Math.round(from + clamp(pixelUnder(at), 0, width) / scale))
      .sort((a, b) => a - b);
  element.setPointerCapture(down.pointerId);
  element.onpointermove = (event) => {
    if (!draggedRange && Math.abs(event.clientX - down.clientX) < 3) return;
    draggedRange = rangeTo(event);
    laneList.repaint();
    tip(event, duration(draggedRange[1] - draggedRange[0]));
  };
  element.onpointerup = element.onpointercancel = () => {
    element.onpointermove = element.onpointerup = element.onpointercancel = null;
    const range = draggedRange;
    draggedRange = undefined;
    if (range) update({ range: range[0] < range[1] ? range : [] });
    else onClick();
  };
}

/** @param {Painter} painter @param {Lane} [lane] */
function drawnCanvas(painter, lane) {
  const stage = currentStage();
  const canvas = make("canvas", { onmouseleave: () => tip() });
  const pen = penFor(canvas, stage.width, painter.height);
  if (stage.width > 0) painter.draw(pen, stage);
  drawRange(pen, stage, painter.height);
  canvas.onmousemove = (event) => tip(event, painter.describe(pixelUnder(event), stage));
  canvas.onpointerdown = (down) =>
    dragRange(down, () => {
      const event = painter.eventAt?.(pixelUnder(down), stage);
      if (lane && event !== undefined) selectEvent(lane, event);
      else update({ range: [] });
    });
  return canvas;
}

const MOST_KEPT_CANVASES = 100;

const keptCanvases = remembered(
  () => [currentStage().width, state.span, state.range, draggedRange, state.search, currentTheme()],
  () => /** @type {Map<Lane | undefined, HTMLCanvasElement>} */ (new Map()),
);

/** Most changes of the state leave it as it is. @param {Painter} painter @param {Lane} [lane] none for the ruler */
export function laneCanvas(painter, lane) {
  const kept = keptCanvases();
  if (kept.size > MOST_KEPT_CANVASES) kept.clear();
  return entryOf(kept, lane, () => drawnCanvas(painter, lane));
}
