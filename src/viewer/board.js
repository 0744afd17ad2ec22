// Rows of boxes on a canvas, for the flame graph and the flame chart. Only those in sight are drawn.
import { clamp, entryOf, remembered } from "./basics.js";
import { color, currentTheme, matchColor, originColor, penFor, writeFitted } from "./canvas.js";
import { profile } from "./data.js";
import { keepScroll, legend, make, takeKey, tip } from "./dom.js";
import { matchedFunctions, matchesAnyFunction } from "./search.js";
import { state } from "./state.js";

/**
 * @typedef {object} Box
 * @property {number} x
 * @property {number} width
 * @property {number} depth
 * @property {string} text
 * @property {string} fill
 * @property {() => string} describe
 * @property {(event: MouseEvent) => void} [click]
 * @property {number} [func] It is outlined if that is the selected one.
 * @property {number} [kernelShare] That part of it is underlined.
 * @property {boolean} [isCursor]
 * @property {boolean} [isFaded]
 *
 * @typedef {object} Picture
 * @property {(width: number, lastDepth: number) => Box[]} layOut It may leave out deeper boxes.
 * @property {number} cursorDepth
 * @property {unknown} cursorKey When it changes, that depth is brought into sight.
 * @property {() => Record<string, (() => void) | undefined>} keys
 */

const BOX_ROW = 19;

const knownFunctionColors = remembered(
  () => [currentTheme(), state.time, state.search],
  () => /** @type {Map<number, string>} */ (new Map()),
);

/** @param {number} func */
export const functionColor = (func) =>
  entryOf(knownFunctionColors(), func, () => {
    if (matchesAnyFunction()) return matchedFunctions()[func] ? matchColor() : color("line");
    const { name, origin } = profile.functions[func];
    return func ? originColor(origin, name) : color("line");
  });

export function originLegend() {
  /** @type {[import("./data.js").Origin, string][]} */
  const meanings = [
    ["own", "program"],
    ["runtime", "runtime"],
    ["interpreted", "Python"],
    ["kernel", "kernel"],
  ];
  const isShown = (/** @type {string} */ wanted) =>
    profile.functions.some(({ origin }) => origin === wanted) &&
    (wanted !== "kernel" || state.kernel);
  return legend(
    meanings
      .filter(([origin]) => isShown(origin))
      .map(([origin, text]) => [originColor(origin), text]),
  );
}

/** @param {CanvasRenderingContext2D} pen @param {Box} box @param {number} y */
function drawBox(pen, box, y) {
  const { x, width, kernelShare = 0, isCursor, func } = box;
  pen.globalAlpha = box.isFaded ? 0.55 : 1;
  pen.fillStyle = box.fill;
  pen.fillRect(x, y, width > 2 ? width - 1 : width, BOX_ROW - 1);
  if (kernelShare) {
    pen.fillStyle = color("kernel");
    pen.fillRect(x, y + BOX_ROW - 4, Math.max(0, width - 1) * kernelShare, 3);
  }
  writeFitted(pen, box.text, x, y + BOX_ROW / 2, width);
  if (!isCursor && !(func && func === state.selected)) return;
  const line = isCursor ? 2 : 1;
  Object.assign(pen, { strokeStyle: color("text"), lineWidth: line, globalAlpha: 1 });
  pen.strokeRect(x + line / 2, y + line / 2, Math.max(1, width - 1 - line), BOX_ROW - 1 - line);
}

/** @param {string} id @param {string} ariaLabel */
export function createBoard(id, ariaLabel) {
  const canvas = make("canvas");
  const room = make("div", {}, canvas);
  const element = make(
    "div",
    { id, className: "board", tabIndex: 0, role: "application", ariaLabel },
    room,
  );
  /** @type {Picture} */
  let picture;
  /** @type {Box[]} */
  let boxes = [];
  /** @type {unknown} */
  let revealed;

  /** Lays out enough to scroll on from a place. @param {number} top */
  function layOut(top) {
    const height = element.clientHeight;
    boxes = picture.layOut(element.clientWidth, (top + 2 * height) / BOX_ROW);
    const deepest = boxes.reduce((most, { depth }) => Math.max(most, depth), 0);
    room.style.height = `${Math.max((deepest + 1) * BOX_ROW, height)}px`;
  }

  function draw() {
    const { clientWidth, clientHeight, scrollTop } = element;
    const pen = penFor(canvas, clientWidth, clientHeight);
    for (const box of boxes) {
      const y = box.depth * BOX_ROW - scrollTop;
      if (y > -BOX_ROW && y < clientHeight) drawBox(pen, box, y);
    }
  }

  const restoreScroll = keepScroll(element, () => {
    layOut(element.scrollTop);
    draw();
  });

  /** @param {MouseEvent} event */
  function boxUnder({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + element.scrollTop) / BOX_ROW);
    return boxes.find(
      (box) => box.depth === depth && offsetX >= box.x && offsetX < box.x + box.width,
    );
  }

  canvas.onmousemove = (event) => tip(event, boxUnder(event)?.describe());
  canvas.onmouseleave = () => tip();
  canvas.onclick = (event) => boxUnder(event)?.click?.(event);
  element.onkeydown = (event) => takeKey(event, picture.keys());

  /** @param {HTMLElement} parent @param {Picture} next */
  return (parent, next) => {
    picture = next;
    if (element.parentNode !== parent) {
      parent.replaceChildren(element);
      restoreScroll();
    }
    let top = element.scrollTop;
    const y = picture.cursorDepth * BOX_ROW;
    // Some callees come into sight with the cursor.
    const below = Math.min(6 * BOX_ROW, element.clientHeight / 2);
    if (picture.cursorKey !== revealed)
      top = Math.max(0, clamp(top, y + below - element.clientHeight, y));
    revealed = picture.cursorKey;
    layOut(top);
    element.scrollTop = top;
    draw();
  };
}
