// The lanes of events: spans, the times of frames, and counters. Each takes them in order of start.
import { firstPassing, greatest } from "./basics.js";
import { color, matchColor, nameHash, shade, writeFitted } from "./canvas.js";
import { endOf, labelOf, profile, threadText } from "./data.js";
import { duration, joined } from "./format.js";
import { searchTest } from "./search.js";
import { state } from "./state.js";

/**
 * @typedef {import("./lanes.js").Stage} Stage
 * @typedef {import("./lanes.js").Painter} Painter
 */

const SPAN_HEIGHT = 17;
const GRAPH_HEIGHT = 28;
const POINTER_SLACK = 3;

/** @param {number} event */
export function eventTitle(event) {
  const { kind, name, detail } = labelOf(event);
  if (kind === "wake") return profile.events.otherThread[event] ? `woken by ${name}` : name;
  if (kind === "hold" && profile.events.otherThread[event]) return `${name}, held by ${detail}`;
  return name;
}

/** @param {number} event */
function eventText(event) {
  const { kind, detail, category } = labelOf(event);
  const { length, value, otherThread, isUnfinished } = profile.events;
  const isWait = kind === "wake" || kind === "hold";
  return joined(
    "\n",
    eventTitle(event),
    otherThread[event] && `in thread ${threadText(otherThread[event])}`,
    kind === "wake" && joined(" in ", `waited ${duration(length[event])}`, detail),
    kind === "hold" && `waited ${duration(value[event])} within these ${duration(length[event])}`,
    !isWait && detail,
    !isWait && length[event] && duration(length[event]),
    isUnfinished[event] && "unfinished",
    category !== "function" && category,
  );
}

/** @param {number} event @param {string} usual */
function eventColor(event, usual) {
  if (!state.search) return usual;
  return searchTest()(labelOf(event).name) ? matchColor() : color("line");
}

/** The event under a pixel, or else the nearest that is close. @param {number[]} events @param {number} x @param {Stage} stage */
function eventNear(events, x, { from, scale }) {
  const time = from + x / scale;
  const next = firstPassing(events.length, (i) => profile.events.start[events[i]] > time);
  const distance = (/** @type {number} */ event) =>
    Math.max(0, profile.events.start[event] - time, time - endOf(event));
  const nearest = greatest(
    events.slice(Math.max(0, next - 1), next + 1),
    (event) => -distance(event),
  );
  return nearest !== undefined && distance(nearest) * scale <= POINTER_SLACK ? nearest : undefined;
}

/**
 * Visits the events in sight, in runs that start within one pixel.
 * @param {number[]} events @param {Stage} stage @param {(run: number[], x: number) => void} visit
 */
function eachRun(events, { from, scale, width }, visit) {
  const { start } = profile.events;
  const after = (/** @type {number} */ x) =>
    firstPassing(events.length, (i) => start[events[i]] >= from + x / scale);
  for (let first = Math.max(0, after(0) - 1); first < events.length;) {
    const x = (start[events[first]] - from) * scale;
    if (x > width) return;
    const end = Math.max(first + 1, after(Math.floor(x) + 1));
    visit(events.slice(first, end), x);
    first = end;
  }
}

/** @param {number[]} events @param {number} height @param {Painter["draw"]} draw @returns {Painter} */
const clickablePainter = (events, height, draw) => ({
  height,
  draw,
  events,
  eventAt: (x, stage) => eventNear(events, x, stage),
  describe(x, stage) {
    const event = eventNear(events, x, stage);
    return event === undefined ? "" : eventText(event);
  },
});

/** @param {number[]} run @param {number} x @param {Stage} stage */
function extentOf(run, x, { from, scale, width }) {
  const left = Math.max(-1, x);
  const right = Math.min(width, (endOf(run[run.length - 1]) - from) * scale);
  return [left, right < 0 ? 0 : Math.max(1, right - left - 0.5)];
}

/** @param {number[]} events Where they overlap, the later one hides the earlier. */
export const spanPainter = (events) =>
  clickablePainter(events, SPAN_HEIGHT, (pen, stage) => {
    const { value, length } = profile.events;
    pen.font = "11px system-ui, sans-serif";
    eachRun(events, stage, (run, x) => {
      const event = run[run.length - 1];
      const [left, width] = extentOf(run, x, stage);
      pen.fillStyle = eventColor(event, shade(90 + (nameHash(eventTitle(event)) % 170), 0.6));
      // Waits for a lock are recorded in batches, of which they fill only a part.
      const filled = labelOf(event).kind === "hold" ? Math.min(1, value[event] / length[event]) : 1;
      pen.globalAlpha = 0.3;
      pen.fillRect(left, 1, width, SPAN_HEIGHT - 2);
      pen.globalAlpha = 1;
      pen.fillRect(left, SPAN_HEIGHT - 1, width, -filled * (SPAN_HEIGHT - 2));
      writeFitted(pen, eventTitle(event), left, SPAN_HEIGHT / 2 + 1, width);
    });
  });

/** A bar as tall as each frame is long. Those over twice the median stand out. @param {number[]} events @returns {Painter} */
export function framePainter(events) {
  const { length } = profile.events;
  const sorted = Float64Array.from(events, (event) => length[event]).sort();
  const [median, longest] = [sorted[sorted.length >> 1], sorted[sorted.length - 1]];
  const painter = clickablePainter(events, GRAPH_HEIGHT, (pen, stage) =>
    eachRun(events, stage, (run, x) => {
      const event = greatest(run, (at) => length[at]) ?? 0;
      const [left, width] = extentOf(run, x, stage);
      const size = Math.max(1, ((GRAPH_HEIGHT - 3) * length[event]) / longest);
      pen.fillStyle = eventColor(event, color(length[event] > 2 * median ? "grown" : "accent"));
      pen.fillRect(left, GRAPH_HEIGHT - 1 - size, width, size);
    }),
  );
  return { ...painter, remark: `to ${duration(longest)}` };
}

/** @param {number[]} events @returns {Painter} */
export function counterPainter(events) {
  const { start, value } = profile.events;
  const { name } = labelOf(events[0]);
  const peak = events.reduce((most, event) => Math.max(most, value[event]), -Infinity);
  const floor = events.reduce((least, event) => Math.min(least, value[event]), 0);
  const ceiling = Math.max(peak, name.endsWith("%") ? 100 : floor);
  const bottom = GRAPH_HEIGHT - 2;
  const yOf = (/** @type {number} */ event) =>
    bottom - ((bottom - 3) * (value[event] - floor)) / (ceiling - floor || 1);
  return {
    height: GRAPH_HEIGHT,
    remark: `to ${peak.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })}`,
    draw(pen, stage) {
      let y = bottom;
      eachRun(events, stage, (run, x) => {
        const heights = [
          yOf(greatest(run, yOf) ?? 0),
          yOf(greatest(run, (event) => value[event]) ?? 0),
        ];
        for (const next of [y, ...heights, (y = yOf(run[run.length - 1]))])
          pen.lineTo(Math.max(-1, x), next);
      });
      pen.lineTo(stage.width + 1, y);
      pen.fillStyle = pen.strokeStyle = color("accent");
      pen.stroke();
      pen.lineTo(stage.width + 1, bottom);
      pen.globalAlpha = 0.15;
      pen.fill();
    },
    describe(x, { from, scale }) {
      const next = firstPassing(events.length, (i) => start[events[i]] > from + x / scale);
      return next ? `${name}\n${value[events[next - 1]].toLocaleString("en")}` : "";
    },
  };
}
