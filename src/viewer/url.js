// How each part of the state is written in the URL. What is read may be nonsense.
import { profile } from "./data.js";

/** @typedef {{write: (value: any) => string, read: (text: string) => unknown}} Codec */

/** @param {string} text */
const readWords = (text) => text.split(",").filter(Boolean);

/** @param {string} text */
const readNumbers = (text) => readWords(text).map(Number).filter(Number.isFinite);

/** In milliseconds. @type {Codec} */
const rangeCodec = {
  write: (/** @type {number[]} */ range) => `${range.map((ns) => ns / 1e6)}`,
  read(text) {
    const [from, to] = readNumbers(text).map((ms) => Math.round(ms * 1e6));
    return from < to && !profile.isMerged && !profile.changes ? [from, to] : [];
  },
};

/** In runs, as in "1-600,602". @type {Codec} */
const threadsCodec = {
  write(/** @type {number[]} */ threads) {
    const picked = new Set(threads);
    const firsts = threads.filter((id) => !picked.has(id - 1));
    const lasts = threads.filter((id) => !picked.has(id + 1));
    return `${firsts.map((first, run) => (first === lasts[run] ? first : `${first}-${lasts[run]}`))}`;
  },
  read(text) {
    const runs = readWords(text).map((run) => run.split("-").map(Number));
    return [...profile.threads.keys()].filter((id) =>
      runs.some(([first, last = first]) => first <= id && id <= last),
    );
  },
};

/** @param {number} count @returns {Codec} */
const indexCodec = (count) => ({
  write: String,
  read: (text) => (/^\d+$/.test(text) && +text < count ? +text : 0),
});

/** @param {string} key @param {unknown} usual @returns {Codec} */
export function codecOf(key, usual) {
  if (key === "range" || key === "span") return rangeCodec;
  if (key === "threads") return threadsCodec;
  if (key === "selected") return indexCodec(profile.functions.length);
  if (key === "file") return indexCodec(profile.files.length);
  if (typeof usual === "number") return indexCodec(Infinity);
  if (typeof usual === "boolean")
    return { write: (isOn) => (isOn ? "on" : "off"), read: (text) => ["on", "1"].includes(text) };
  if (typeof usual === "string") return { write: String, read: String };
  return { write: String, read: key === "steps" ? readWords : readNumbers };
}
