// Loads a trace in Perfetto's trace processor. Each line of stdin is then an SQL query, and gets a
// line of JSON with its rows. FOLDER is a build of Perfetto's UI, which has it as WebAssembly.
// Usage: node perfetto.mjs FOLDER FILE.trace.json
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { runInThisContext } from "node:vm";
import { bytesField, numberField, packedNumbers, valuesOf } from "./protobuf.mjs";

// The numbers in Perfetto's trace_processor.proto.
const STREAM = { message: 1 };
const METHOD = { append: 1, finalize: 2, query: 3 };
const RPC = { method: 2, fatalError: 5, data: 101, query: 103, appended: 201, result: 203 };
const APPENDED = { error: 2 };
const QUERY = { sql: 1 };
const RESULT = { columnName: 1, error: 2, batch: 3 };
const BATCH = { cellTypes: 1, integers: 2, floats: 3, strings: 5 };
const CELL = { null: 1, integer: 2, float: 3, string: 4 };

/** Runs the UI's worker script in this thread, with stand-ins for what a worker would have.
 * @param {string} folder
 * @returns {Promise<(request: Uint8Array) => Buffer>} */
async function startEngine(folder) {
  class FileRequest {
    open(_, name) {
      this.response = readFileSync(join(folder, name));
    }
    send() {}
  }
  Object.assign(globalThis, {
    self: globalThis,
    location: { href: "" },
    importScripts: assert.fail,
    XMLHttpRequest: FileRequest,
  });
  runInThisContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"));
  await setImmediate(); // It starts up in a chain of promises, none of which waits.
  const replies = [];
  const port = { postMessage: (reply) => replies.push(reply) };
  globalThis.onmessage({ data: port });
  return (request) => {
    port.onmessage({ data: request });
    return Buffer.concat(replies.splice(0));
  };
}

/** @param {Buffer[]} messages @param {number} field */
function failOn(messages, field) {
  assert.equal(messages.flatMap((message) => valuesOf(message, field)).join(""), "");
}

/** @param {number} method @param {Buffer[]} fields */
function call(method, ...fields) {
  const request = bytesField(STREAM.message, numberField(RPC.method, method), ...fields);
  const replies = valuesOf(engine(request), STREAM.message);
  failOn(replies, RPC.fatalError);
  return replies;
}

/** @param {Buffer} batch */
function cellsOf(batch) {
  const packed = (field) => Buffer.concat(valuesOf(batch, field));
  const floats = new Float64Array(new Uint8Array(packed(BATCH.floats)).buffer);
  const sources = {
    [CELL.integer]: packedNumbers(packed(BATCH.integers)).values(),
    [CELL.float]: floats.values(),
    [CELL.string]: packed(BATCH.strings).toString().split("\0").values(),
  };
  return packedNumbers(packed(BATCH.cellTypes)).map((type) =>
    type === CELL.null ? null : sources[type].next().value,
  );
}

/** @param {string} sql */
function query(sql) {
  const replies = call(
    METHOD.query,
    bytesField(RPC.query, bytesField(QUERY.sql, Buffer.from(sql))),
  );
  const results = replies.flatMap((reply) => valuesOf(reply, RPC.result));
  failOn(results, RESULT.error);
  const width = valuesOf(results[0], RESULT.columnName).length;
  const cells = results.flatMap((result) => valuesOf(result, RESULT.batch)).flatMap(cellsOf);
  const row = (_, index) => cells.slice(index * width, (index + 1) * width);
  return Array.from({ length: cells.length / width }, row);
}

const [folder, path] = process.argv.slice(2);
const engine = await startEngine(folder);
const [reply] = call(METHOD.append, bytesField(RPC.data, readFileSync(path)));
failOn(valuesOf(reply, RPC.appended), APPENDED.error);
call(METHOD.finalize);
for await (const sql of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(query(sql)));
