// Scenarios of viewer.mjs: what each view shows.
import assert from "node:assert/strict";
import {
  cursorText,
  goTo,
  hover,
  named,
  near,
  press,
  rowsOf,
  tipAt,
  urlState,
} from "./viewer_page.mjs";

const HOSTILE = "</script><img src=x onerror=alert(1)>&amp;'";

/** The red, green, blue and alpha of a board's pixel. */
const pixelAt = (page, x, y) =>
  page.$eval(
    ".board canvas",
    (canvas, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
    },
    [x, y],
  );

export async function flame(page, { report }) {
  const { functions } = report();
  const { x, y, text } = await hover(page, "twice");
  near(text, named(functions, "twice").total_percent);
  await page.mouse.click(x, y);
  assert.match(await tipAt(page, x + 1000, y), /^twice\n/, "the zoom fills the width");
  near(await page.textContent("#total"), named(functions, "twice").total_percent);
  await press(page, "ArrowDown ArrowDown ArrowDown");
  assert.equal(await page.textContent("#name"), "solve");
  await press(page, "Escape");
  assert.equal((await urlState(page)).get("zoom"), null);
  await page.click("#invert");
  near((await hover(page, "solve")).text, named(functions, "solve").self_percent);
}

export async function source(page, { report, open }) {
  await goTo(page, { tab: "table", group: "line" });
  const wanted = (await rowsOf(page, "table")).filter(({ name }) => name.startsWith("work.c:"))[1];
  await page.click(`#table .row:has(span:text-is('${wanted.name}'))`);
  // The second click of two, which Firefox's driver cannot make.
  await page.dispatchEvent("#source .body .row", "click", { detail: 2 });
  await open(await urlState(page));
  const line = wanted.name.split(":")[1];
  assert.ok(
    (await cursorText(page, "source")).startsWith(wanted.texts.self + wanted.texts.total + line),
  );
  await goTo(page, { tab: "source" });
  assert.match(await cursorText(page, "source"), /SPINNER\(solve\)/);
  await page.hover("#source [aria-selected=true] mark");
  near(await page.textContent("#tip"), report().lines[0].self_percent);
  await page.focus("#source");
  await press(page, "Home");
  assert.equal(await page.$eval("#source", (list) => list.scrollTop), 0);
  await press(page, "/");
  await page.keyboard.type("int main(");
  await press(page, "Enter");
  assert.match(await cursorText(page, "source"), /int main\(/);
}

export async function hostile(page, { open }) {
  await page.click("#tab-table");
  await page.click("#table [role=columnheader]:has-text('function')");
  assert.equal((await rowsOf(page, "table"))[0].name, HOSTILE);
  await page.click("#lanes .name:text-matches('^<b>helper</b>')");
  assert.match(await page.textContent("#selection"), /on 1 thread$/);
  for (const tab of ["x", "top-down", "table", "source", "chart"])
    await open(
      `tab=${tab}&zoom=9e9,a&threads=77-9e9&range=5,1&selected=-3&file=99&group=constructor&search=[` +
        "&steps=focus.9e9,constructor.1,x&path=1.5&lane=1e9&time=y&sort=z&chart=-1",
    );
  assert.equal(await page.locator("img, b").count(), 0);
}

export async function fullNames(page) {
  const puts = async () =>
    (await rowsOf(page, "table")).map(({ name }) => name).filter((name) => /^put/.test(name));
  await page.click("#tab-table");
  assert.deepEqual(await puts(), ["put"]);
  await page.click("#table .row:has(span:text-is('put'))");
  await press(page, "f p");
  assert.deepEqual((await puts()).sort(), ["put(char)", "put(int)"]);
  assert.match(await page.textContent("#name"), /^put\(/);
  await page.click("#switch-fullNames");
  assert.equal(await page.textContent("#name"), "put");
}

export async function waits(page) {
  assert.match(await page.textContent("#selection"), /^[1-9].* waiting/);
}

export async function states(page, { report }) {
  assert.match((await hover(page, "solve")).text, /kernel 6\.3% of total/);
  assert.equal(await page.textContent("#lanes .legend"), "userkernelrunnablewaiting");
  await page.click("#tab-table");
  for (const row of await rowsOf(page, "table")) {
    const { kernel_self, self } = named(report().functions, row.name);
    near(row.texts.kernel || "0%", self && (100 * kernel_self) / self);
  }
  await page.click("#table .row:has(span:text-is('read'))");
  await page.click("#tab-source");
  assert.equal(await page.textContent("#pane"), "No sample of read has a line.");
  await page.click("#measure-kernel");
  assert.match(await page.textContent("#selection"), /^190 ms in the kernel/);
  await press(page, "s");
  assert.match(await page.textContent("#selection"), /^200 ms runnable/);
  for (const tab of ["flame", "top-down", "table"]) {
    await goTo(page, { tab, time: "runnable", range: "0,100" });
    assert.match(await page.textContent("#pane"), /There is no sample of this kind/);
  }
}

export async function givenFilters(page) {
  assert.match(await page.textContent("#selection"), /running, runnable and waiting/);
  await page.click("#tab-table");
  const has = async (name) => !!named(await rowsOf(page, "table"), name);
  assert.deepEqual([await has("[kernel: read]"), await has("read")], [true, false]);
  await page.click("#switch-kernel");
  await press(page, "h");
  assert.deepEqual([await has("[kernel: read]"), await has("read")], [false, true]);
}

export async function chart(page) {
  await page.click("#tab-chart");
  const { width } = await page.locator("#chart").boundingBox();
  const at = (ms) => (ms * width) / 960;
  assert.match(
    (await hover(page, "[runnable]", "#chart", at(600))).text,
    /about (199|20[01]) ms, from (499|50[01]) ms/,
  );
  const { x, y } = await hover(page, "load", "#chart", at(350));
  await page.mouse.click(x, y);
  await press(page, "ArrowRight");
  assert.equal(await page.textContent("#name"), "touch");
  await press(page, "Enter");
  assert.match(
    await page.textContent("#selection"),
    /^(79|8[01])\.0 ms running from (399|40[01]) ms/,
  );
}

export async function chartGaps(page) {
  await page.click("#tab-chart");
  assert.match((await hover(page, "main", "#chart")).text, /about 20[456] ms, from 0/);
  assert.match((await hover(page, "first", "#chart")).text, /about (99\.\d|10[01]) ms, from 0/);
}

export async function counts(page) {
  assert.equal(await page.textContent("#selection"), "25000 page-faults in 500 ms");
  await goTo(page, { range: "250,450", time: "kernel" });
  assert.match(await page.textContent("#selection"), /^2450 page-faults in the kernel/);
  await goTo(page, { tab: "chart" });
  assert.match((await hover(page, "main", "#chart", 1)).text, /^main\nin samples between /);
}

export async function heap(page) {
  assert.match(await page.textContent("#selection"), /^[\d.]+ [kMG]B allocated in/);
}

export async function countDiff(page) {
  assert.match((await hover(page, "main")).text, /40000 → 25000: −15000/);
  await page.click("#tab-table");
  const [{ texts }] = await rowsOf(page, "table");
  assert.deepEqual(
    [texts.name, texts.before, texts.after, texts.change, texts.self],
    ["touch", "30000", "15000", "−15000", "fewer"],
  );
}

/** `outer` is slower in its own code, and faster with its callees. */
export async function diff(page) {
  const { x, y, text } = await hover(page, "outer");
  assert.match(text, /so it is slower/);
  const [red, , blue] = await pixelAt(page, x + 300, y);
  assert.ok(red > blue + 30);
  const [innerRed, , innerBlue] = await pixelAt(page, x + 300, y + 19);
  assert.ok(innerBlue > innerRed + 30);
  assert.match(await page.textContent("#verdicts"), /Waiting changed by \+/);
  await page.click("#tab-table");
  assert.equal(named(await rowsOf(page, "table"), "outer").texts.self, "slower");
  assert.equal(await page.locator("#table [aria-selected=true]").count(), 0);
  await page.click("#measure-wait");
  const waits = (await rowsOf(page, "table")).map(({ name, before, after }) => [
    name,
    before,
    after,
  ]);
  assert.deepEqual(waits, [["main", 100e6, 700e6]]);
  await page.click("#tab-flame");
  assert.match((await hover(page, "main")).text, /on this path 100 ms → 700 ms/);
}

export async function thinBoxes(page) {
  await page.click("#invert");
  const { x, y, width } = await page.locator("#flame").boundingBox();
  assert.match(await tipAt(page, x + width - 30, y + 28), /^1500 smaller functions/);
}
