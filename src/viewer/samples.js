// The samples, and the one rule for how much of them lies in a range of time.
import { clamp, firstPassing, groupBy } from "./basics.js";
import { bytesOf, profile, takeLines } from "./data.js";

/**
 * @typedef {object} SeriesColumns In order of time.
 * @property {Float64Array} ends
 * @property {Float64Array} before The sum of the values before each; one more entry has them all.
 * @property {Uint32Array} stacks
 * @property {number} longest The greatest value.
 *
 * @typedef {import("./data.js").SeriesFacts & SeriesColumns} Series
 */

/**
 * Sorts by insertion, since a file has only a few samples out of order.
 * @param {Omit<SeriesColumns, "longest">} columns @param {number} place the first that is free
 * @param {number} end @param {number} value @param {number} stack
 */
function insertSample({ ends, before, stacks }, place, end, value, stack) {
  for (; place > 0 && ends[place - 1] > end && !profile.isMerged; place--) {
    ends[place] = ends[place - 1];
    before[place + 1] = before[place] + value;
    stacks[place] = stacks[place - 1];
  }
  ends[place] = end;
  before[place + 1] = before[place] + value;
  stacks[place] = stack;
}

/**
 * The inverse of series_add in payload.c.
 * @param {import("./data.js").SeriesFacts} facts @param {Uint8Array} bytes @returns {Series}
 */
function decodeSeries(facts, bytes) {
  let at = 0;
  function next() {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      number += (byte & 127) * scale;
      if (!(byte & 128)) return number;
    }
  }
  const hasSpans = !profile.counter && !profile.changes;
  const columns = {
    ends: new Float64Array(facts.count),
    before: new Float64Array(facts.count + 1),
    stacks: new Uint32Array(facts.count),
  };
  let [end, value, longest] = [0, 0, 0];
  for (let i = 0; i < facts.count; i++) {
    const head = next();
    if (head & 1) value = next();
    const gap = next();
    end += (hasSpans ? value : 0) + (gap & 1 ? -(gap + 1) / 2 : gap / 2);
    insertSample(columns, i, end, value, head >>> 1);
    if (value > longest) longest = value;
  }
  return { ...facts, ...columns, longest };
}

export const allSeries = takeLines("samples")
  .slice(0, profile.series.length)
  .map((line, i) => decodeSeries(profile.series[i], bytesOf(line)));

const seriesByThread = groupBy(allSeries, ({ thread }) => thread);

/** @param {number[]} threads */
export const seriesOf = (threads) => threads.flatMap((thread) => seriesByThread.get(thread) ?? []);

/** The first sample that ends at a time, or later. @param {Series} series @param {number} time */
export const sampleAt = ({ ends }, time) => firstPassing(ends.length, (i) => ends[i] >= time);

/** @param {Series} series @param {number} sample */
export const sampleValue = ({ before }, sample) => before[sample + 1] - before[sample];

/** @param {number} start @param {number} end @param {number} from @param {number} to */
export const overlap = (start, end, from, to) =>
  Math.max(0, Math.min(end, to) - Math.max(start, from));

/**
 * Adds what lies in a range to the sum of each stack.
 * @param {Float64Array} sums @param {Series} series @param {number} from @param {number} to
 */
export function addByStack(sums, series, from, to) {
  const { ends, before, stacks, isInterval, longest } = series;
  const first = sampleAt(series, from);
  const last = sampleAt(series, isInterval ? to + longest : to);
  if (isInterval)
    for (let i = first; i < last; i++)
      sums[stacks[i]] += overlap(ends[i] - sampleValue(series, i), ends[i], from, to);
  else for (let i = first; i < last; i++) sums[stacks[i]] += before[i + 1] - before[i];
}

/**
 * How much of a series is drawn before a time. A sample of time is spread over its span.
 * @param {Series} series @param {number} time
 */
export function drawnBefore(series, time) {
  const sample = sampleAt(series, time);
  if (profile.counter || sample === series.count) return series.before[sample];
  const value = sampleValue(series, sample);
  return series.before[sample] + clamp(value - (series.ends[sample] - time), 0, value);
}

/** @param {Series} series */
export const seriesStart = (series) =>
  series.ends[0] - (profile.counter ? 0 : sampleValue(series, 0));
