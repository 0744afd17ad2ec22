// Drawing, and the colours of what is drawn.
import { entryOf, remembered } from "./basics.js";
import { state } from "./state.js";

export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** To ask the browser for each colour would be slow. */
let isSystemDark = prefersDark.matches;
prefersDark.addEventListener("change", ({ matches }) => (isSystemDark = matches));

export const currentTheme = () => state.theme || (isSystemDark ? "dark" : "light");

const knownColors = remembered(
  () => [currentTheme(), state.time],
  () => /** @type {Map<string, string>} */ (new Map()),
);

/** A variable of style.css. @param {string} name */
export const color = (name) =>
  entryOf(knownColors(), name, () =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),
  );

/** @param {number} hue @param {number} strength as a part of the usual @param {number} lighter */
export const shade = (hue, strength = 1, lighter = 0) =>
  `hsl(${hue} ${strength * parseFloat(color("strength"))}% ${parseFloat(color("light")) + lighter}%)`;

export const matchColor = () => shade(290);

/** @param {string} name */
export function nameHash(name) {
  let hash = 7;
  for (let i = 0; i < Math.min(name.length, 24); i++)
    hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return hash;
}

/** Names of one origin differ a little. @param {import("./data.js").Origin} origin */
export function originColor(origin, name = "") {
  const hash = nameHash(name);
  const hue = parseFloat(color(`${origin}-hue`) || color("own-hue")) + (hash % 30);
  const strength = { own: 1, runtime: 0.3, kernel: 0.5, interpreted: 0.75, marker: 0.05 }[origin];
  return shade(hue, strength, (hash % 7) - 3);
}

/**
 * Clears a canvas, and gives it the pixels of its size on this screen.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function penFor(canvas, width, height) {
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} x @param {number} y @param {number} room
 */
export function writeFitted(pen, text, x, y, room) {
  if (room < 28) return;
  const start = text.slice(0, room / 4);
  const width = pen.measureText(start).width;
  const fits = width <= room - 8 && start === text;
  const shown = fits ? text : `${start.slice(0, (start.length * (room - 18)) / width)}…`;
  pen.fillStyle = color("text");
  pen.fillText(shown, x + 4, y, room - 6);
}
