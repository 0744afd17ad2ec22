// Unpacks the profile that payload.c has put in the page. Times are in milliseconds.
import { byId } from "./dom.js";

/**
 * @typedef {{name: string, module: string, file: string, line: number, isRuntime: boolean}} Func
 * @typedef {{name: string, process: string, tid: number, pid: number, end: number}} Thread
 * @typedef {{kind: string, category: string, name: string, detail: string}} Label
 * @typedef {{key: string, heading: string, type: string}} TableColumn
 * @typedef {Record<string, any>} Row
 * @typedef {{key: string, title: string, count: number, columns: TableColumn[], rows: Row[]}} Table
 * @typedef {{path: string, text?: string, warning?: string}} SourceFile
 *
 * @typedef {object} Facts A comparison has `changes`, and lacks the optional rest.
 * @property {string} title
 * @property {Func[]} functions
 * @property {Thread[]} threads Each one's samples end at `end`, where the next one's start.
 * @property {Record<string, {type: string, offset: number, count: number}>} columns
 * @property {number} start
 * @property {number} end
 * @property {Label[]} labels
 * @property {Table[]} tables
 * @property {SourceFile[]} files
 * @property {string} quality
 * @property {boolean} [isMerged]
 * @property {boolean} [hasAllEvents]
 * @property {Row[]} [changes] By function; the first is the whole.
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 * @typedef {ReturnType<typeof linkTree>} Tree
 */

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
  const facts = { start: 0, end: 0, labels: [], tables: [], files: [], quality: "", ...given };
  /** @param {string} name */
  const place = (name) => facts.columns[name] ?? { offset: 0, count: 0 };
  /** @param {string} name */
  const ids = (name) => new Uint32Array(buffer, place(name).offset, place(name).count);
  /** @param {string} name */
  const reals = (name) => new Float64Array(buffer, place(name).offset, place(name).count);
  return {
    ...facts,
    ...findCalls(ids("nodeParent"), ids("nodeFunction"), facts.functions.length),
    nodes: linkTree(ids("nodeParent")),
    nodeFunction: ids("nodeFunction"),
    nodeFile: ids("nodeFile"),
    nodeLine: ids("nodeLine"),
    nodeColumn: ids("nodeColumn"),
    sampleEnd: reals("sampleEnd"),
    sampleWeight: reals("sampleWeight"),
    sampleNode: ids("sampleNode"),
    eventStart: reals("eventStart"),
    eventLength: reals("eventLength"),
    eventValue: reals("eventValue"),
    eventBytes: reals("eventBytes"),
    eventThread: ids("eventThread"),
    eventLabel: ids("eventLabel"),
  };
}
