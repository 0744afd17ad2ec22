// The tree of processes, with their threads. One of either can have several records, as after exec.
import { groupBy, sumOf } from "./basics.js";
import { profile } from "./data.js";
import { joined } from "./format.js";
import { seriesOf, seriesStart } from "./samples.js";

/**
 * @typedef {{id: number, ids: number[], process: ProcessNode}} ThreadNode `id` is its last record.
 * @typedef {object} Family
 * @property {ThreadNode[]} threads The busiest first.
 * @property {ProcessNode[]} children The earliest first.
 * @property {ProcessNode} [parent]
 * @property {number} start
 * @typedef {import("./data.js").Process & Family} ProcessNode As its last record has it.
 */

/** @param {import("./data.js").Process} process @param {number} pid */
const processKey = ({ host, rank }, pid) => `${host} ${profile.isMerged ? rank : ""} ${pid}`;

/** @param {ThreadNode} thread */
const runningSum = ({ ids }) =>
  sumOf(seriesOf(ids), ({ isInterval, before, count }) => (isInterval ? 0 : before[count]));

function findProcesses() {
  /** @type {Map<string, ProcessNode>} */
  const nodes = new Map();
  for (const record of profile.processes.slice(1))
    nodes.set(processKey(record, record.pid), {
      ...record,
      threads: [],
      children: [],
      start: Infinity,
    });
  const shown = [...profile.threads.keys()].filter((id) => profile.threads[id].isShown);
  const keyOf = (/** @type {number} */ id) => {
    const record = profile.processes[profile.threads[id].process];
    return processKey(record, record.pid);
  };
  for (const [key, members] of groupBy(shown, keyOf)) {
    const process = nodes.get(key);
    if (!process) continue;
    // Stand-ins have no id, and go by their names.
    const threads = groupBy(members, (id) => profile.threads[id].tid || profile.threads[id].name);
    process.threads = [...threads.values()].map((ids) => ({
      id: ids[ids.length - 1],
      ids,
      process,
    }));
    process.threads.sort((a, b) => runningSum(b) - runningSum(a));
    process.start = seriesOf(members).reduce(
      (start, series) => Math.min(start, seriesStart(series)),
      Infinity,
    );
  }
  return nodes;
}

/** @param {ProcessNode | undefined} node @param {ProcessNode} ancestor @returns {boolean} */
const descendsFrom = (node, ancestor) =>
  !!node && (node === ancestor || descendsFrom(node.parent, ancestor));

function findRoots() {
  const nodes = findProcesses();
  const inOrder = [...nodes.values()].sort((a, b) => a.start - b.start || a.pid - b.pid);
  for (const node of inOrder) {
    const parent = node.parentPid ? nodes.get(processKey(node, node.parentPid)) : undefined;
    // A pid that was used twice could make a cycle.
    if (descendsFrom(parent, node)) continue;
    node.parent = parent;
    parent?.children.push(node);
  }
  return inOrder.filter(({ parent }) => !parent);
}

export const rootProcesses = findRoots();

/** With those of its descendants. @param {ProcessNode} process @returns {ThreadNode[]} */
export const threadsUnder = ({ threads, children }) => [
  ...threads,
  ...children.flatMap(threadsUnder),
];

export const allThreads = rootProcesses.flatMap(threadsUnder);

/** @param {ProcessNode} process */
export const processTitle = ({ rank, name, gist }) =>
  joined(" ", rank >= 0 && `rank ${rank}:`, name, gist);
