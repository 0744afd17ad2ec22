// The flame graph, with its root at the top. Only the rows in sight are drawn.
import { button, byId, color, fileName, label, make, paint, share, signed, tip } from "./dom.js";
import { bottomUp, itemAt, pathOf, topDown } from "./items.js";
import { remembered, state, update } from "./state.js";
import { changeWords, filterKey } from "./weights.js";

/**
 * @typedef {import("./weights.js").Model} Model
 * @typedef {import("./items.js").Item} Item
 * @typedef {{item: Item, x: number, width: number, depth: number}} Box
 */

const FLAME_ROW = 19;
/** Apart from the hues of every kind of time, and from that of a match. */
const KERNEL_HUE = 125;

/** @param {Item} zoomed @param {number} width @param {number} lastDepth */
function layOut(zoomed, width, lastDepth) {
  const depth = pathOf(zoomed).length;
  /** @type {Box[]} */
  const boxes = [{ item: zoomed, x: 0, width, depth }];
  for (const box of boxes) {
    let x = box.x;
    for (const item of box.depth < lastDepth ? box.item.children() : []) {
      const size = (item.total / zoomed.total) * width;
      if (size < 0.7) break;
      boxes.push({ item, x, width: size, depth: box.depth + 1 });
      x += size;
    }
  }
  const deepest = boxes[boxes.length - 1].depth;
  for (let item = zoomed.parent, above = depth - 1; item; item = item.parent)
    boxes.push({ item, x: 0, width, depth: above-- });
  return { boxes, deepest };
}

/** @param {Model} model */
function colorPicker(model) {
  const [light, strength, firstHue] = ["light", "strength", "hue"].map(color).map(parseFloat);
  const plain = color("line");
  const matches = model.matches();
  return (/** @type {Item} */ item) => {
    const { name, isRuntime, isKernel } = model.profile.functions[item.id];
    if (state.search) return matches[item.id] ? `hsl(290 ${strength}% ${light}%)` : plain;
    if (model.profile.changes) {
      if (!model.profile.changes[item.id].flagged) return plain;
      const growth = (2 * item.after - item.total) / item.total;
      const amount = Math.min(100, 250 * Math.abs(growth));
      return `color-mix(in srgb, hsl(${growth > 0 ? 5 : 215} ${strength}% ${light - 6}%) ${amount}%, ${plain})`;
    }
    if (!item.parent) return plain;
    let hash = 7;
    for (let i = 0; i < Math.min(name.length, 24); i++)
      hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    const hue = (isKernel ? KERNEL_HUE : firstHue) + (hash % 34);
    return `hsl(${hue} ${strength / (isRuntime ? 3 : isKernel ? 2 : 1)}% ${light + (hash % 7) - 3}%)`;
  };
}

/** @param {Model} model @param {Item} item */
function describe(model, item) {
  const { name, module } = model.profile.functions[item.id];
  const { whole, format } = model.weights();
  const before = item.total - item.after;
  const numbers = model.profile.changes
    ? `${format(before)} → ${format(item.after)}: ${signed(format, item.after - before)}`
    : `total ${share(item.total, whole)} (${format(item.total)})\nself ${share(item.self, whole)} (${format(item.self)})`;
  const kernel = item.kernel
    ? `\nkernel ${share(item.kernel, item.total)} of total (${format(item.kernel)})`
    : "";
  return `${name || "all"}\n${numbers}${kernel}\n${fileName(module)}`;
}

/** The item that an arrow key leads to. @param {Item} item @param {string} key */
function neighbour(item, key) {
  const siblings = item.parent?.children() ?? [];
  const at = siblings.indexOf(item);
  return {
    ArrowUp: item.parent,
    ArrowDown: item.children()[0],
    ArrowLeft: siblings[at - 1],
    ArrowRight: siblings[at + 1],
  }[key];
}

/** @param {Model} model */
export function flameView(model) {
  const pane = byId("pane");
  const canvas = make("canvas", {
    id: "flame",
    tabIndex: 0,
    role: "img",
    ariaLabel: "Flame graph",
  });
  const room = make("div", {}, canvas);
  const root = remembered(
    () => [filterKey(), state.inverted],
    () => (state.inverted ? bottomUp(model) : topDown(model)),
  );
  /** @type {Box[]} */
  let boxes = [];
  /** The path of the box that the keys are on. @type {number[]} */
  let cursor = [];

  function draw() {
    const { pen, width } = paint(canvas, pane.clientHeight);
    const zoomed = itemAt(root(), state.zoom);
    const layout = layOut(zoomed, width, (pane.scrollTop + pane.clientHeight) / FLAME_ROW + 8);
    room.style.height = `${Math.max((layout.deepest + 1) * FLAME_ROW, pane.clientHeight)}px`;
    boxes = layout.boxes;
    const colorOf = colorPicker(model);
    const [text, kernel] = [color("text"), color("kernel")];
    const marked = itemAt(root(), cursor);
    const zoomDepth = boxes[0].depth;
    const top = pane.scrollTop;
    pen.strokeStyle = text;
    for (const { item, x, width: size, depth } of boxes) {
      const y = depth * FLAME_ROW - top;
      if (y < -FLAME_ROW || y > canvas.height) continue;
      pen.globalAlpha = depth < zoomDepth ? 0.55 : 1;
      pen.fillStyle = colorOf(item);
      pen.fillRect(x, y, size > 2 ? size - 1 : size, FLAME_ROW - 1);
      pen.fillStyle = kernel;
      pen.fillRect(x, y + FLAME_ROW - 4, ((size - 1) * item.kernel) / (item.total || 1), 3);
      pen.fillStyle = text;
      label(pen, model.profile.functions[item.id].name || "all", x, y + FLAME_ROW / 2, size);
      if (item === marked && item.parent) pen.strokeRect(x + 0.5, y + 0.5, size - 2, FLAME_ROW - 2);
    }
  }

  /** @param {MouseEvent} event */
  function itemUnder({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + pane.scrollTop) / FLAME_ROW);
    return boxes.find(
      (box) => box.depth === depth && offsetX >= box.x && offsetX < box.x + box.width,
    )?.item;
  }

  /** @param {Item} item @param {number[]} zoom */
  function choose(item, zoom) {
    cursor = pathOf(item);
    const y = cursor.length * FLAME_ROW;
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, y + 2 * FLAME_ROW - pane.clientHeight), y);
    update({ zoom, selected: item.id, file: 0 });
  }

  canvas.onmousemove = (event) => {
    const item = itemUnder(event);
    tip(event, item && describe(model, item));
  };
  canvas.onmouseleave = () => tip();
  canvas.onclick = (event) => {
    const item = itemUnder(event);
    if (item) choose(item, pathOf(item));
  };
  canvas.onkeydown = (event) => {
    const item = itemAt(root(), cursor);
    const next = neighbour(item, event.key);
    if (event.key === "Enter") choose(item, cursor);
    if (!next) return;
    event.preventDefault();
    const path = pathOf(next);
    choose(next, state.zoom.every((id, depth) => id === path[depth]) ? state.zoom : path);
  };

  return () => {
    if (!room.isConnected) pane.replaceChildren(room);
    pane.onscroll = draw;
    draw();
    const invert = () => update({ inverted: +!state.inverted, zoom: [] });
    const reset = button("Reset zoom", () => update({ zoom: [] }), { hidden: !state.zoom.length });
    let meaning = model.kernelPart()?.whole ? "the underlined part is the kernel's" : "";
    const [grown, fallen] = changeWords(model.profile);
    if (model.profile.changes) meaning = `red is ${grown}, blue is ${fallen}`;
    const legend = make("span", { className: "dim" }, meaning);
    return [legend, reset, button("Invert", invert, { id: "invert", pressed: !!state.inverted })];
  };
}
