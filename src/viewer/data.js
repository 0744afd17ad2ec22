// Unpacks the profile that payload.c has put in the page. Times are in nanoseconds.
import { byId } from "./dom.js";
import { byteSize, duration, eventCount } from "./format.js";

/**
 * @typedef {"own" | "runtime" | "kernel" | "interpreted" | "marker"} Origin
 * @typedef {{name: string, module: string, file: string, line: number, origin: Origin}} FuncFacts
 * @typedef {FuncFacts & {shortName?: string}} Func The short name has no parameters.
 * @typedef {{func: number, file: number, line: number, column: number, isInlined: boolean}} Site
 * @typedef {{name: string, process: number, tid: number, isShown: boolean}} Thread
 * @typedef {{pid: number, parentPid: number, rank: number}} ProcessIds The rank is -1 for none.
 * @typedef {{name: string, command: string, gist: string, host: string} & ProcessIds} Process
 * @typedef {{kind: string, category: string, name: string, detail: string}} Label
 * @typedef {{key: string, heading: string, type: string}} TableColumn
 * @typedef {Record<string, any>} Row
 * @typedef {{key: string, title: string, count: number, columns: TableColumn[], rows: Row[]}} Table
 * @typedef {{path: string, text?: string, warning?: string}} SourceFile
 * @typedef {{key: string, name: string, kinds: string[]}} Measure One kind of value, or a sum.
 * @typedef {"kernel" | "hideRuntime" | "foldInlines" | "fullNames" | "ignoreIdle"} Switch
 *
 * @typedef {object} SeriesFacts The samples of one thread and kind.
 * @property {number} thread
 * @property {string} kind
 * @property {boolean} isInterval A range cuts such a sample; others count whole, or not at all.
 * @property {boolean} isIdle
 * @property {number} count
 *
 * @typedef {object} Facts
 * @property {string} title
 * @property {string} counter The name of what the values count; empty if they are times.
 * @property {boolean} isBytes
 * @property {boolean} isOfHeap A sample is an allocation, at the time that it was made.
 * @property {number} start
 * @property {number} end
 * @property {number} period The usual time between samples.
 * @property {boolean} isMerged It has sums, and no times.
 * @property {string} quality
 * @property {Func[]} functions
 * @property {SourceFile[]} files
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {SeriesFacts[]} series
 * @property {Measure[]} measures
 * @property {string} firstMeasure
 * @property {Record<Switch, boolean>} switches As they are at first.
 * @property {Label[]} labels
 * @property {Table[]} tables
 * @property {number} shortestSpan The page lacks shorter ones.
 * @property {Record<string, {offset: number, count: number}>} columns
 * @property {Record<string, Row[]>} [changes] Of a comparison, by measure. The first is the whole.
 * @property {string} [verdicts] Of a comparison.
 */

/** Gives the lines of an element, and takes it out of the page. @param {string} id */
export function takeLines(id) {
  const lines = (byId(id).textContent ?? "").split("\n");
  byId(id).remove();
  return lines;
}

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** A comparison has none of these, and an empty list is left out. */
const absentFacts = {
  start: 0,
  end: 0,
  period: 0,
  isMerged: false,
  quality: "",
  files: [],
  processes: [],
  threads: [],
  series: [],
  switches: {
    kernel: false,
    hideRuntime: false,
    foldInlines: false,
    fullNames: false,
    ignoreIdle: false,
  },
  labels: [],
  tables: [],
};

async function loadProfile() {
  const packed = new Blob([bytesOf(takeLines("data")[0])]).stream();
  const unpacked = packed.pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unpacked).arrayBuffer();
  const factsAt = new DataView(buffer).getFloat64(buffer.byteLength - 8, true);
  /** @type {Facts} */
  const facts = {
    ...absentFacts,
    ...JSON.parse(new TextDecoder().decode(buffer.slice(factsAt, -8))),
  };
  const { columns } = facts;
  const absent = { offset: 0, count: 0 };
  const ids = ({ offset, count } = absent) => new Uint32Array(buffer, offset, count);
  const reals = ({ offset, count } = absent) => new Float64Array(buffer, offset, count);
  const [file, line, column, isInlined] = ["File", "Line", "Column", "IsInlined"].map((name) =>
    ids(columns[`site${name}`]),
  );
  return {
    ...facts,
    /** @type {Site[]} */
    sites: Array.from(ids(columns.siteFunction), (func, id) => ({
      func,
      file: file[id] ?? 0,
      line: line[id] ?? 0,
      column: column[id] ?? 0,
      isInlined: !!isInlined[id],
    })),
    nodeParent: ids(columns.nodeParent),
    nodeSite: ids(columns.nodeSite),
    /** The node in which each stack ends, with the kernel's frames and without. */
    stackLeaf: ids(columns.stackLeaf),
    stackUserLeaf: ids(columns.stackUserLeaf),
    /** As add_calls_by_thread has them. */
    threadCalls: reals(columns.threadCalls),
    /** As struct shown_event has them. */
    events: {
      start: reals(columns.eventStart),
      length: reals(columns.eventLength),
      value: reals(columns.eventValue),
      bytes: reals(columns.eventBytes),
      thread: ids(columns.eventThread),
      otherThread: ids(columns.eventOtherThread),
      label: ids(columns.eventLabel),
      row: ids(columns.eventRow),
      secondRow: ids(columns.eventSecondRow),
      isUnfinished: ids(columns.eventIsUnfinished),
      isRecursive: ids(columns.eventIsRecursive),
    },
  };
}

export const profile = await loadProfile();

/** Writes a value in the profile's unit. */
export const amount = profile.isBytes ? byteSize : profile.counter ? eventCount : duration;

/** @param {number} event */
export const labelOf = (event) => profile.labels[profile.events.label[event]];

/** @param {number} event */
export const endOf = (event) => profile.events.start[event] + profile.events.length[event];

/** @param {number} thread */
export const processOf = (thread) => profile.processes[profile.threads[thread].process];

/** @param {number} thread */
export const threadText = (thread) =>
  `${profile.threads[thread].name} (${profile.threads[thread].tid})`;
