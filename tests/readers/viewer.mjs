// Uses a page as a person would, and checks its numbers against those of `sprof report`.
// Usage: node viewer.mjs SCENARIO SPROF FILE.spr FILE.html
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { openViewer, withPage } from "./browser.mjs";

const [scenario, sprof, results, path] = process.argv.slice(2);
const HOSTILE = "</script><img src=x onerror=alert(1)>&amp;'";

const report = (...options) =>
  JSON.parse(execFileSync(sprof, ["report", results, "--format", "json", ...options]));
const named = (rows, name) => rows.find((row) => row.name === name);
const near = (text, number) =>
  assert.ok(Math.abs(parseFloat(text.match(/[\d.]+%/)) - number) <= 0.06, `${text}, not ${number}`);
const cells = (page, selector) =>
  page.$$eval(`${selector} tbody tr`, (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
  );
/** Asks the page itself: `page.url()` learns of a change only some time after it. */
const urlState = async (page) =>
  new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));

async function checkTable(page, expected) {
  const rows = await cells(page, "#pane");
  assert.equal(rows.length, expected.filter((row) => row.total).length);
  for (const [self, , total, , name] of rows) {
    const namesakes = expected.filter((row) => row.name.endsWith(name));
    if (namesakes.length > 1) continue;
    near(self, namesakes[0].self_percent);
    near(total, namesakes[0].total_percent);
  }
}

/** Moves down the flame graph's left edge until the tip names the function. */
async function hover(page, name) {
  const box = await page.locator("#flame").boundingBox();
  for (let y = 9; y < 300; y += 19) {
    await page.mouse.move(box.x + 5, box.y + y);
    const text = await page.textContent("#tip");
    if (text.startsWith(`${name}\n`)) return [box.x + 5, box.y + y, text];
  }
  assert.fail(`no box for ${name}`);
}

async function flame(page, { functions }) {
  const [x, y, text] = await hover(page, "twice");
  near(text, named(functions, "twice").total_percent);
  await page.mouse.click(x, y);
  await page.mouse.move(x + 1000, y);
  assert.match(await page.textContent("#tip"), /^twice\n/, "the zoom fills the width");
  near(await page.textContent("#total"), named(functions, "twice").total_percent);
  for (const relation of ["callers", "callees"]) {
    const expected = report(`--${relation}`, "twice")[relation];
    const rows = await cells(page, `#${relation}`);
    assert.equal(rows.length, expected.length);
    for (const [share, , name] of rows) near(share, named(expected, name).total_percent);
  }
  for (let i = 0; i < 3; i++) await page.keyboard.press("ArrowDown");
  assert.equal(await page.textContent("#name"), "solve");
  await page.keyboard.press("Escape");
  assert.equal((await urlState(page)).get("zoom"), null);
  await page.click("#invert");
  near((await hover(page, "solve"))[2], named(functions, "solve").self_percent);
  await page.keyboard.press("/");
  await page.keyboard.type("parse|render");
  const matched =
    named(functions, "parse").total_percent + named(functions, "render").total_percent;
  near(await page.textContent("#matched"), matched);
  await page.fill("#search", "pa.+se");
  near(await page.textContent("#matched"), named(functions, "parse").total_percent);
  for (const text of ["operator||", "nothing|"]) {
    await page.fill("#search", text);
    assert.match(await page.textContent("#matched"), /^0/);
  }
  await page.fill("#search", "");
}

async function trees(page, { functions }) {
  await page.click("#tab-top-down");
  near(
    (await cells(page, "#pane")).find((row) => row[4] === "solve")[0],
    named(functions, "solve").total_percent,
  );
  await page.click("#tab-bottom-up");
  await page.locator("#pane tbody tr").first().focus();
  for (const key of ["ArrowRight", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  const rows = (await cells(page, "#pane")).slice(0, 3);
  assert.deepEqual(
    rows.map((row) => row[4]),
    ["solve", "twice", "twice"],
  );
  near(rows[2][0], named(functions, "solve").self_percent);
}

async function tables(page, facts) {
  await page.click("#tab-table");
  await checkTable(page, facts.functions);
  await page.click("th button:text-is('function')");
  assert.equal((await cells(page, "#pane"))[0][4], HOSTILE);
  await page.click("th button:text-is('self')");
  for (const group of ["module", "file"]) {
    await page.click(`#by-${group}`);
    await checkTable(page, facts[`${group}s`]);
  }
  await page.click("#by-line");
  const [line] = report("--level", "line").lines;
  near((await cells(page, "#pane"))[0][0], line.self_percent);
  await page.click("#pane tbody tr");
  near(await page.textContent(`#line-${line.line} td`), line.self_percent);
  assert.match(await page.textContent(`#line-${line.line} .code`), /SPINNER\(solve\)/);
  await page.hover(`#line-${line.line} mark`);
  near(await page.textContent("#tip"), facts.lines[0].self_percent);
}

async function filters(page) {
  await openViewer(page, path, "tab=table");
  const ruler = await page.locator(".ruler canvas").boundingBox();
  await page.mouse.move(ruler.x + ruler.width / 5, ruler.y + 5);
  await page.mouse.down();
  await page.mouse.move(ruler.x + ruler.width * 0.9, ruler.y + 5);
  await page.mouse.up();
  const [from, to] = (await urlState(page)).get("range").split(",");
  const range = ["--from", `${from}ms`, "--to", `${to}ms`];
  await checkTable(page, report(...range).functions);
  await page.click("#wait");
  await checkTable(page, report(...range, "--state", "wait").functions);
  await page.click("#clear");
  await page.keyboard.press("w");
  await page.click(".pick:text-is('<b>helper</b>')");
  await page.keyboard.press("d");
  await openViewer(page, path, await urlState(page));
  await checkTable(page, report("--thread", "<b>helper</b>").functions);
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
  await openViewer(
    page,
    path,
    "tab=x&zoom=9e9,a&threads=77&range=5,1&selected=-3&file=99&group=?&search=[",
  );
  assert.equal(await page.locator("img, b").count(), 0);
}

const scenarios = {
  async samples(page) {
    const facts = report();
    for (const part of [flame, trees, tables, filters]) await part(page, facts);
  },

  async events(page) {
    const facts = report();
    await page.click("#tab-events");
    for (const key of ["calls", "scopes", "io", "leaks"]) {
      const counts = (await cells(page, `#table-${key}`)).map((row) => row[0]);
      assert.equal(counts.length, Math.min(50, facts[key].length));
      if (key !== "leaks")
        assert.deepEqual(
          counts.map(Number),
          facts[key].slice(0, 50).map((row) => row.count ?? row.calls),
        );
    }
    const lanes = await page.locator(".lane > :first-child").allTextContents();
    for (const lane of ["process load %", "markers", "scopes", "calls", "level"])
      assert.ok(
        lanes.some((text) => text.startsWith(lane)),
        lane,
      );
    await page.click(".pick:text-is('a worker with a long name')");
    const scopes = (await cells(page, "#table-selection")).filter((row) => row.at(-1) === "scope");
    assert.deepEqual(
      scopes.map((row) => [row[0], row[8]]),
      [["1", "in worker"]],
    );
    await openViewer(page, path, "tab=events&range=0,1e6");
    assert.ok((await cells(page, "#table-selection")).every((row) => row.at(-1) !== "call"));
    await page.click("#clear");
    await page.click("#tab-table");
    assert.equal((await cells(page, "#pane")).find((row) => row[5] === "recurse")[4], "10");
  },

  async waits(page) {
    assert.match(await page.textContent("#selection"), /^[1-9].* waiting/);
  },

  async states(page) {
    const facts = report();
    assert.match((await hover(page, "solve"))[2], /kernel 6\.3% of total/);
    await page.click("#tab-table");
    await checkTable(page, facts.functions);
    for (const row of await cells(page, "#pane")) {
      const { kernel_self, self } = named(facts.functions, row[4]);
      near(row.at(-1) || "0%", self && (100 * kernel_self) / self);
    }
    const range = ["--from", "350ms", "--to", "600ms"];
    for (const [id, state] of Object.entries({ runnable: "runnable", lifetime: "wall" })) {
      await page.click(`#${id}`);
      await checkTable(page, report("--state", state).functions);
      await openViewer(page, path, `tab=table&time=${id}&range=350,600`);
      await checkTable(page, report("--state", state, ...range).functions);
      await page.click("#clear");
    }
    await page.click("#kernel");
    assert.match(await page.textContent("#selection"), /^190 ms in the kernel/);
    await page.keyboard.press("s");
    assert.match(await page.textContent("#selection"), /^200 ms runnable/);
  },

  async kernelFrames(page) {
    assert.match(await page.textContent("#selection"), /running, runnable and waiting/);
    await page.click("#tab-table");
    const facts = report("--kernel", "--state", "wall");
    await checkTable(page, facts.functions);
    await page.click("#by-module");
    await checkTable(page, facts.modules);
  },

  async kernelSwitch(page) {
    await page.click("#tab-table");
    await checkTable(page, report().functions);
    await page.click("#kernel-frames");
    await openViewer(page, path, await urlState(page));
    await checkTable(page, report("--kernel").functions);
    await page.click("#by-module");
    await checkTable(page, report("--kernel").modules);
    await page.click("#by-function");
    await page.click("#wait");
    await checkTable(page, report("--kernel", "--state", "wait").functions);
    await page.keyboard.press("k");
    await checkTable(page, report("--state", "wait").functions);
  },

  async counts(page) {
    assert.equal(await page.textContent("#selection"), "25000 page-faults in 500 ms");
    await openViewer(page, path, "tab=table&range=250,450");
    await checkTable(page, report("--from", "250ms", "--to", "450ms").functions);
    assert.equal((await cells(page, "#pane"))[0][1], "5000");
    await page.click("#kernel");
    assert.match(await page.textContent("#selection"), /^2450 page-faults in the kernel/);
  },

  async countDiff(page) {
    assert.match((await hover(page, "main"))[2], /40000 → 25000: −15000/);
    await page.click("#tab-table");
    const [first] = await cells(page, "#pane");
    assert.deepEqual(
      [...first.slice(0, 4), first[5]],
      ["touch", "30000", "15000", "−15000", "fewer"],
    );
  },

  async diff(page) {
    assert.match((await hover(page, "main"))[2], /ms → .* ms: −/);
    await page.click("#tab-table");
    const [first, second] = await cells(page, "#pane");
    assert.deepEqual([first[0], first.at(-1), second.at(-1)], ["solve", "faster", ""]);
  },
};

await withPage(async (page) => {
  await openViewer(page, path);
  await scenarios[scenario](page);
});
