// Loads a trace with the engine of Chrome's DevTools, and prints each thread's calls as JSON.
// Usage: node devtools.mjs FILE.trace.json
import fs from "node:fs";
import process from "node:process";

globalThis.DOMRect ??= class {};
const { TraceModel } = await import("@paulirish/trace_engine");

const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(process.argv[2], "utf8")).traceEvents);

function callsUnder(node, callers) {
  const { name, dur } = node.entry;
  const below = node.children.flatMap((child) => callsUnder(child, [name, ...callers]));
  return [{ name, dur, depth: node.depth, callers }, ...below];
}

const threads = [...model.parsedTrace().data.Renderer.processes.values()]
  .flatMap((owner) => [...owner.threads.values()])
  .filter((thread) => thread.tree)
  .map(({ name, tree }) => ({
    name,
    calls: [...tree.roots].flatMap((root) => callsUnder(root, [])),
  }));
process.stdout.write(JSON.stringify(threads));
