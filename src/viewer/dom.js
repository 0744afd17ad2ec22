// Elements, canvases and numbers for people. Names reach the page only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} label @param {() => void} onclick
 * @param {{id?: string, hidden?: boolean, pressed?: boolean}} more
 */
export function button(label, onclick, { pressed, ...properties } = {}) {
  return make(
    "button",
    { onclick, ariaPressed: pressed?.toString() ?? null, ...properties },
    label,
  );
}

/** @param {string} name */
export const color = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * Clears a canvas, and gives it the pixels of its size on this screen.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
export function paint(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width };
}

/**
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} x @param {number} y @param {number} room
 */
export function label(pen, text, x, y, room) {
  if (room < 28) return;
  const start = text.slice(0, room / 4);
  const width = pen.measureText(start).width;
  const fits = width <= room - 8 && start === text;
  const shown = fits ? text : `${start.slice(0, (start.length * (room - 18)) / width)}…`;
  pen.fillText(shown, x + 4, y, room - 6);
}

/** @param {MouseEvent} [event] @param {string} [text] Without it, the tip goes away. */
export function tip(event, text) {
  const box = byId("tip");
  box.hidden = !text;
  if (!event || !text) return;
  box.textContent = text;
  box.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 20))}px`;
  box.style.top = `${Math.min(event.clientY + 16, innerHeight - box.offsetHeight - 4)}px`;
}

/** @param {number} value @param {string[]} units each a thousand of the one before */
function scaled(value, units) {
  let step = 0;
  for (; Math.abs(value) >= 999.5 && step < units.length - 1; step++) value /= 1000;
  const size = Math.abs(value);
  return `${value.toFixed(size >= 99.95 || !step ? 0 : size >= 9.995 ? 1 : 2)} ${units[step]}`;
}

/** @param {number} ms */
export const duration = (ms) => (ms ? scaled(ms * 1e6, ["ns", "µs", "ms", "s"]) : "0");

/** @param {number} events */
export const count = (events) =>
  events < 1e6 ? `${Math.round(events)}` : scaled(events, ["", "k", "M", "G", "T", "P"]);

/** @param {(value: number) => string} format @param {number} value */
export const signed = (format, value) =>
  `${value < 0 ? "−" : value ? "+" : ""}${format(Math.abs(value))}`;

/** @param {number} bytes */
export const byteSize = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB"]);

/** @param {number} part @param {number} whole */
export const share = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
