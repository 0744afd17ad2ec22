// The lane of a thread or process: how much of each moment went to each state.
import { color } from "./canvas.js";
import { amount, profile } from "./data.js";
import { share } from "./format.js";
import { drawnBefore, seriesOf, seriesStart } from "./samples.js";
import { knowsKernelTime } from "./weights.js";

/** @typedef {import("./lanes.js").Stage} Stage */

/** In the order in which they are stacked, from the bottom. @type {Record<string, string>} */
export const KIND_NAMES = {
  user: "user",
  kernel: "kernel",
  runnable: "runnable",
  wait: "waiting",
  idle: "idle",
};

/** A file that does not tell the kernel's part has all of it as the user's. @param {string} kind */
export function kindName(kind) {
  return kind === "user" && !knowsKernelTime ? profile.counter || "running" : KIND_NAMES[kind];
}

const ACTIVITY_HEIGHT = 24;

/** The value in each pixel's time. @param {import("./samples.js").Series[]} list @param {Stage} stage */
function binsOf(list, { width, from, scale }) {
  const bins = new Float64Array(width);
  for (const series of list) {
    const first = Math.max(0, Math.floor((seriesStart(series) - from) * scale));
    const last = Math.min(width - 1, (series.ends[series.count - 1] - from) * scale);
    let before = drawnBefore(series, from + first / scale);
    for (let x = first; x <= last; x++) {
      const upTo = drawnBefore(series, from + (x + 1) / scale);
      bins[x] += upTo - before;
      before = upTo;
    }
  }
  return bins;
}

/** @param {number[]} threads @returns {import("./lanes.js").Painter} */
export function activityPainter(threads) {
  /** @type {{kind: string, bins: Float64Array}[]} */
  let layers = [];
  let drawnFor = "";
  return {
    height: ACTIVITY_HEIGHT,
    draw(pen, stage) {
      const list = seriesOf(threads);
      if (drawnFor !== JSON.stringify(stage))
        layers = Object.keys(KIND_NAMES).map((kind) => ({
          kind,
          bins: binsOf(
            list.filter((series) => series.kind === kind),
            stage,
          ),
        }));
      drawnFor = JSON.stringify(stage);
      // The full height is one thread's time, or the most that ran at once. Counts have no ceiling.
      const [user, kernel] = layers.map(({ bins }) => bins);
      const full = user.reduce(
        (most, value, x) => Math.max(most, value + kernel[x]),
        profile.counter ? 1 : 1 / stage.scale,
      );
      const room = ACTIVITY_HEIGHT - 4;
      const stacked = new Float64Array(stage.width);
      for (const { kind, bins } of layers) {
        pen.fillStyle = color(kind);
        bins.forEach((value, x) => {
          const size = Math.min(room - stacked[x], (room * value) / full);
          if (size > 0) pen.fillRect(x, ACTIVITY_HEIGHT - 2 - (stacked[x] += size), 1, size);
        });
      }
    },
    describe(x, { scale }) {
      const parts = layers
        .map(({ kind, bins }) => ({ kind, value: bins[Math.floor(x)] }))
        .filter(({ value }) => value > 0);
      const size = (/** @type {number} */ value) =>
        profile.counter ? amount(value) : share(value, 1 / scale);
      return parts.map(({ kind, value }) => `${kindName(kind)} ${size(value)}`).join(", ");
    },
  };
}
