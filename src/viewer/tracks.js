// What the timeline's lanes show, and how each is drawn.
import { addTo } from "./data.js";
import { color, duration, label } from "./dom.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {{pen: CanvasRenderingContext2D, width: number, from: number, scale: number}} Stage
 * @typedef {object} Track
 * @property {string} name
 * @property {string} [remark]
 * @property {number} height
 * @property {number[]} [threads] Those that picking it picks.
 * @property {number[]} [owners] The threads that it hangs under.
 * @property {(stage: Stage) => void} [draw]
 * @property {(time: number, y: number, slack: number) => string | undefined} [describe]
 */

const MOST_THREAD_LANES = 60;
const MOST_COUNTER_LANES = 12;
const SPAN_KINDS = ["scope", "call", "span"];
const SPAN_ROW = 15;
const MOST_SPAN_ROWS = 8;

/** How much of each pixel's time the samples cover. @param {import("./data.js").Kind} kind @param {number[]} threads @param {Stage} stage */
function coverage({ firstOf, ends, values }, threads, { width, from, scale }) {
  const bins = new Float32Array(width + 1);
  for (const id of threads) {
    for (let i = firstOf[id]; i < firstOf[id + 1]; i++) {
      const end = (ends[i] - from) * scale;
      const start = Math.max(0, end - values[i] * scale);
      for (let x = Math.floor(start); x < end && x < width; x++)
        bins[x] += Math.min(end, x + 1) - Math.max(start, x);
    }
  }
  return bins;
}

/** The count in each pixel's time. @param {import("./data.js").Kind} kind @param {number[]} threads @param {Stage} stage */
function countsByPixel({ firstOf, ends, values }, threads, { width, from, scale }) {
  const bins = new Float32Array(width + 1);
  for (const id of threads) {
    for (let i = firstOf[id]; i < firstOf[id + 1]; i++) {
      const x = Math.floor((ends[i] - from) * scale);
      if (x >= 0 && x <= width) bins[x] += values[i];
    }
  }
  return bins;
}

/** Counts have no ceiling, so each lane is scaled to its own peak. @param {Float32Array[]} layers */
function scaledToPeak(layers) {
  const sums = layers[0].map((_, x) => layers.reduce((sum, bins) => sum + bins[x], 0));
  const peak = sums.reduce((most, sum) => Math.max(most, sum), 1);
  return layers.map((bins) => bins.map((count) => count / peak));
}

/** The kinds are stacked, with user time at the bottom and waits on top. @param {Profile} profile @param {number[]} threads  */
function activityTrack(profile, threads) {
  const height = 24;
  const kinds = profile.kinds.toSorted((a, b) => +(a.key === "wait") - +(b.key === "wait"));
  const draw = (/** @type {Stage} */ stage) => {
    const layers = profile.counter
      ? scaledToPeak(kinds.map((kind) => countsByPixel(kind, threads, stage)))
      : kinds.map((kind) => coverage(kind, threads, stage));
    for (const { key } of kinds.toReversed()) {
      stage.pen.fillStyle = color(key);
      layers[layers.length - 1].forEach((part, x) => {
        if (!part) return;
        const stacked = layers.reduce((sum, bins) => sum + bins[x], 0);
        const size = Math.min(1, stacked) * (height - 4);
        stage.pen.fillRect(x, height - 1 - size, 1, size);
      });
      layers.pop();
    }
  };
  return { height, threads, draw };
}

/** @param {Profile} profile @param {number} event */
function eventText(profile, event) {
  const { name, detail, category } = profile.labels[profile.eventLabel[event]];
  const length = profile.eventLength[event];
  return [name, detail, length && duration(length), category !== "function" && category]
    .filter(Boolean)
    .join("\n");
}

/** Each span goes in the first row that is free. @param {Profile} profile @param {string} name @param {number[]} events @param {number[]} owners @returns {Track} */
function spanTrack(profile, name, events, owners) {
  const { eventStart, eventLength } = profile;
  const endOf = (/** @type {number} */ event) => eventStart[event] + eventLength[event];
  /** @type {number[][]} */
  const rows = [];
  for (const event of events) {
    const row = rows.find((list) => endOf(list[list.length - 1]) <= eventStart[event] + 1e-7);
    if (row) row.push(event);
    else if (rows.length < MOST_SPAN_ROWS) rows.push([event]);
  }
  return {
    name,
    owners,
    height: Math.max(rows.length * SPAN_ROW + 2, 20),
    draw({ pen, width, from, scale }) {
      const [light, strength, text] = [color("light"), color("strength"), color("text")];
      pen.font = "11px system-ui, sans-serif";
      rows.forEach((row, depth) => {
        let drawnTo = -1;
        for (const event of row) {
          const x = Math.max(0, (eventStart[event] - from) * scale);
          const end = Math.min(width, (endOf(event) - from) * scale);
          if (end <= drawnTo || end < 0 || x > width) continue;
          drawnTo = Math.max(end, x + 1);
          const id = profile.eventLabel[event];
          pen.fillStyle = `hsl(${110 + ((id * 47) % 170)} calc(${strength} * 0.6) ${light})`;
          pen.fillRect(x, 1 + depth * SPAN_ROW, Math.max(1, end - x - 0.5), SPAN_ROW - 1);
          pen.fillStyle = text;
          label(pen, profile.labels[id].name, x, (depth + 0.6) * SPAN_ROW, end - x);
        }
      });
    },
    describe(time, y, slack) {
      const row = rows[Math.floor(y / SPAN_ROW)] ?? [];
      const event = row.find((at) => eventStart[at] - slack <= time && time <= endOf(at) + slack);
      return event === undefined ? undefined : eventText(profile, event);
    },
  };
}

/** @param {Profile} profile @param {number[]} events @returns {Track} */
function counterTrack(profile, events) {
  const { eventStart, eventValue } = profile;
  const { name } = profile.labels[profile.eventLabel[events[0]]];
  const least = events.reduce((value, event) => Math.min(value, eventValue[event]), 0);
  const most = events.reduce(
    (value, event) => Math.max(value, eventValue[event]),
    name.endsWith("%") ? 100 : least,
  );
  /** @param {number} value */
  const brief = (value) =>
    value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
  return {
    name,
    remark: `to ${brief(most)}`,
    height: 22,
    draw({ pen, width, from, scale }) {
      pen.moveTo((eventStart[events[0]] - from) * scale, 22);
      let y = 22;
      for (const event of events) {
        const x = Math.max(-1, Math.min(width + 1, (eventStart[event] - from) * scale));
        pen.lineTo(x, y);
        y = 21 - (18 * (eventValue[event] - least)) / (most - least || 1);
        pen.lineTo(x, y);
      }
      pen.lineTo(width + 1, y);
      pen.fillStyle = pen.strokeStyle = color("accent");
      pen.stroke();
      pen.lineTo(width + 1, 22);
      pen.globalAlpha = 0.15;
      pen.fill();
    },
    describe(time) {
      const event = events.findLast((at) => eventStart[at] <= time);
      return event === undefined ? undefined : `${name}\n${eventValue[event].toLocaleString("en")}`;
    },
  };
}

/** The events of each kind and thread, and of each counter. @param {Profile} profile */
function groupEvents(profile) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  profile.eventLabel.forEach((id, event) => {
    const { kind } = profile.labels[id];
    const { pid, tid } = profile.threads[profile.eventThread[event]];
    if (kind === "counter") addTo(groups, `${kind} ${id} ${pid}`, event);
    else addTo(groups, kind === "mark" ? kind : `${kind} ${pid} ${tid}`, event);
  });
  return groups;
}

/** One thread can have several records. @param {Profile} profile @param {Map<string, number[]>} groups */
function findThreads(profile, groups) {
  /** @type {Map<string, {ids: number[], running: number}>} */
  const found = new Map();
  const running = profile.kinds.filter((kind) => !kind.isInterval);
  profile.threads.forEach(({ pid, tid }, id) => {
    const hasSamples = profile.kinds.some(({ firstOf }) => firstOf[id] < firstOf[id + 1]);
    const hasSpans = SPAN_KINDS.some((kind) => groups.has(`${kind} ${pid} ${tid}`));
    if (!id || !(hasSamples || hasSpans)) return;
    const thread = found.get(`${pid} ${tid}`) ?? { ids: [], running: 0 };
    found.set(`${pid} ${tid}`, thread);
    thread.ids.push(id);
    for (const { firstOf, values } of running)
      for (let i = firstOf[id]; i < firstOf[id + 1]; i++) thread.running += values[i];
  });
  return [...found.values()].sort((a, b) => b.running - a.running);
}

/** @param {Profile} profile @param {Map<string, number[]>} groups */
function threadTracks(profile, groups) {
  const threads = findThreads(profile, groups);
  /** @type {Map<number, number[][]>} */
  const processes = new Map();
  for (const { ids } of threads.slice(0, MOST_THREAD_LANES))
    addTo(processes, profile.threads[ids[0]].pid, ids);
  /** @type {Track[]} */
  const tracks = [];
  for (const [pid, members] of processes) {
    const { process } = profile.threads[members[0][members[0].length - 1]];
    if (processes.size > 1 && members.length > 1)
      tracks.push({ name: process, remark: `process ${pid}`, height: 18, threads: members.flat() });
    for (const ids of members) {
      const { name, tid } = profile.threads[ids[ids.length - 1]];
      tracks.push({ ...activityTrack(profile, ids), name, remark: `${tid || ""}` });
      for (const kind of SPAN_KINDS) {
        const events = groups.get(`${kind} ${pid} ${tid}`);
        if (events) tracks.push(spanTrack(profile, `${kind}s`, events, ids));
      }
    }
  }
  const rest = threads.slice(MOST_THREAD_LANES);
  const ids = rest.flatMap((thread) => thread.ids);
  if (rest.length)
    tracks.push({ ...activityTrack(profile, ids), name: `${rest.length} quieter threads` });
  return tracks;
}

/** @param {Profile} profile */
export function createTracks(profile) {
  const groups = groupEvents(profile);
  const counters = [...groups]
    .filter(([key]) => key.startsWith("counter"))
    .slice(0, MOST_COUNTER_LANES);
  const others = counters.map(([, events]) => counterTrack(profile, events));
  const [gaps, marks] = [groups.get("gap 0 0"), groups.get("mark")];
  return [
    ...(gaps ? [spanTrack(profile, "not sampled", gaps, [])] : []),
    ...others.filter((track) => track.name === "process load %"),
    ...(marks ? [spanTrack(profile, "markers", marks, [])] : []),
    ...threadTracks(profile, groups),
    ...others.filter((track) => track.name !== "process load %"),
  ];
}
