// Unpacks the profile that payload.c has put in the page. Times are in milliseconds.
import { byId } from "./dom.js";

/**
 * @typedef {{isRuntime: boolean, isKernel: boolean}} Origin
 * @typedef {{name: string, module: string, file: string, line: number} & Origin} Func
 * @typedef {{name: string, process: string, tid: number, pid: number}} Thread
 * @typedef {{kind: string, category: string, name: string, detail: string}} Label
 * @typedef {{key: string, heading: string, type: string}} TableColumn
 * @typedef {Record<string, any>} Row
 * @typedef {{key: string, title: string, count: number, columns: TableColumn[], rows: Row[]}} Table
 * @typedef {{path: string, text?: string, warning?: string}} SourceFile
 *
 * @typedef {{offset: number, count: number}} Place Where a column is.
 *
 * @typedef {object} KindFacts A kind of value, as in profile/value.h.
 * @property {string} key
 * @property {boolean} [isInterval]
 *
 * @typedef {object} Measure What is shown as one number: one kind, or the sum of several.
 * @property {string} key
 * @property {string} name
 * @property {number} kinds A bit for each, by its place in the profile's.
 *
 * @typedef {object} Facts A comparison has `changes`, and lacks the optional rest.
 * @property {string} title
 * @property {string} counter The name of what the values count; empty if they are times.
 * @property {Func[]} functions
 * @property {Thread[]} threads
 * @property {(KindFacts & Record<"firstOf" | "ends" | "values" | "nodes", Place>)[]} kinds
 * @property {Measure[]} measures
 * @property {string} [firstMeasure]
 * @property {Record<string, Place>} columns
 * @property {number} start
 * @property {number} end
 * @property {Label[]} labels
 * @property {Table[]} tables
 * @property {SourceFile[]} files
 * @property {string} quality
 * @property {boolean} [isMerged]
 * @property {boolean} [startsWithKernel] Only a page with a switch for the kernel's frames has it.
 * @property {boolean} [hasAllEvents]
 * @property {Row[]} [changes] By function; the first is the whole. Its times are in nanoseconds.
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 * @typedef {Profile["kinds"][number]} Kind With its samples; those of a thread start at `firstOf`.
 * @typedef {ReturnType<typeof linkTree>} Tree
 */

/**
 * Adds an item to the list that a map has for a key.
 * @template Key, Item @param {Map<Key, Item[]>} lists @param {Key} key @param {Item} item
 */
export function addTo(lists, key, item) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)?.push(item);
}

async function unpack() {
  const text = atob(byId("data").textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

/**
 * Entry 0 is the root, and parents come before their children.
 * @param {ArrayLike<number>} parent
 */
function linkTree(parent) {
  const firstChild = new Uint32Array(parent.length);
  const nextSibling = new Uint32Array(parent.length);
  for (let id = parent.length - 1; id > 0; id--) {
    nextSibling[id] = firstChild[parent[id]];
    firstChild[parent[id]] = id;
  }
  return { parent, firstChild, nextSibling };
}

/**
 * A node is a place in a function, reached by one path. A call is the same without the places.
 * @param {Uint32Array} nodeParent @param {Uint32Array} nodeFunction @param {number} functionCount
 */
function findCalls(nodeParent, nodeFunction, functionCount) {
  const callOfNode = new Uint32Array(nodeParent.length);
  const parent = [0];
  const callFunction = [0];
  /** @type {Map<number, number>} */
  const known = new Map();
  for (let node = 1; node < nodeParent.length; node++) {
    const caller = callOfNode[nodeParent[node]];
    const key = caller * functionCount + nodeFunction[node];
    if (!known.has(key)) {
      known.set(key, parent.push(caller) - 1);
      callFunction.push(nodeFunction[node]);
    }
    callOfNode[node] = known.get(key) ?? 0;
  }
  return { callOfNode, callFunction, calls: linkTree(parent) };
}

export async function loadProfile() {
  const buffer = await unpack();
  const factsAt = new DataView(buffer).getFloat64(buffer.byteLength - 8, true);
  const given = JSON.parse(new TextDecoder().decode(buffer.slice(factsAt, -8)));
  /** @type {Facts} */
  const facts = {
    start: 0,
    end: 0,
    threads: [],
    labels: [],
    tables: [],
    files: [],
    quality: "",
    ...given,
  };
  const { columns } = facts;
  const absent = { offset: 0, count: 0 };
  const ids = ({ offset, count } = absent) => new Uint32Array(buffer, offset, count);
  const reals = ({ offset, count } = absent) => new Float64Array(buffer, offset, count);
  return {
    ...facts,
    ...findCalls(ids(columns.nodeParent), ids(columns.nodeFunction), facts.functions.length),
    nodes: linkTree(ids(columns.nodeParent)),
    nodeFunction: ids(columns.nodeFunction),
    nodeFile: ids(columns.nodeFile),
    nodeLine: ids(columns.nodeLine),
    nodeColumn: ids(columns.nodeColumn),
    nodeUserLeaf: ids(columns.nodeUserLeaf),
    kinds: facts.kinds.map((kind) => ({
      ...kind,
      firstOf: ids(kind.firstOf),
      ends: reals(kind.ends),
      values: reals(kind.values),
      nodes: ids(kind.nodes),
    })),
    eventStart: reals(columns.eventStart),
    eventLength: reals(columns.eventLength),
    eventValue: reals(columns.eventValue),
    eventBytes: reals(columns.eventBytes),
    eventThread: ids(columns.eventThread),
    eventLabel: ids(columns.eventLabel),
  };
}
