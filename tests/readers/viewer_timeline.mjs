// Scenarios of viewer.mjs: the timeline.
import assert from "node:assert/strict";
import {
  cursorText,
  goTo,
  named,
  press,
  rowsOf,
  tipAt,
  untilUrl,
  urlState,
} from "./viewer_page.mjs";

/** Brings a lane into sight by the search, and gives the place of its canvas. */
async function findLane(page, pattern) {
  await goTo(page, {
    ...Object.fromEntries(await urlState(page)),
    tab: "source",
    search: pattern,
    match: 0,
  });
  await page.focus("#lanes");
  await press(page, "N Escape");
  await cursorText(page, "lanes");
  return page.locator("#lanes [aria-selected=true] canvas").boundingBox();
}

const shownRange = async (page) => (await urlState(page)).get("range").split(",").map(Number);

/** Its file is `build` of viewer_profiles.py. */
export async function processes(page) {
  const lanes = await rowsOf(page, "lanes");
  assert.deepEqual(
    lanes.slice(0, 2).map(({ name, depth }) => [name, depth]),
    [
      ["ninja", 0],
      ["ninja 100", 1],
    ],
  );
  for (let i = 0; i < 70; i++) {
    const source = i < 60 ? `unit${i}.c` : `part${i}/lib/util.c`;
    assert.equal(named(lanes, `cc1 ... ${source}`).remark, (i + 1) * 1e6);
  }
  await findLane(page, "unit7.c");
  await press(page, "Enter Space");
  await page.dispatchEvent("#lanes [aria-selected=true] input", "click");
  assert.match(await page.textContent("#selection"), /^8.00 ms running .* on 1 thread$/);
  assert.ok(await page.isChecked("#lanes [aria-selected=true] input"), "the last one stays picked");
  await page.click("#clear");
  await findLane(page, "process 900");
  await press(page, "Enter");
  assert.match(await page.textContent("#selection"), /^600 ms running .* on 100 threads$/);
  await findLane(page, "thread 999");
  await press(page, "Space");
  assert.match(await page.textContent("#selection"), /^594 ms running .* on 99 threads$/);
  await page.click("#clear");
  const ruler = await page.locator(".ruler canvas").boundingBox();
  await page.mouse.move(Math.round(ruler.x + ruler.width / 4), ruler.y + 5);
  await page.mouse.down();
  await page.mouse.move(Math.round(ruler.x + ruler.width / 2), ruler.y + 5);
  await page.mouse.up();
  assert.deepEqual((await shownRange(page)).map(Math.round), [25, 50]);
  await page.focus("#lanes");
  await press(page, "Shift+ArrowRight ]");
  await untilUrl(page, /range=(29\.9|30).*,(59\.9|60)/);
}

/** Its file is of tests/targets/eventful.c. */
export async function scopes(page, { report }) {
  assert.ok(named(await rowsOf(page, "lanes"), "4 deeper rows"));
  await findLane(page, "counter 14");
  await findLane(page, "^depth 11$");
  const { slowest } = report("--table", "slowest");
  const narrow = slowest
    .filter(({ name }) => name.startsWith("narrow"))
    .sort((a, b) => a.start_ns - b.start_ns);
  const { start_ns, duration_ns } = narrow[0];
  const pixel = duration_ns / 3;
  const first = await findLane(page, "^narrow 0$");
  await goTo(page, {
    ...Object.fromEntries(await urlState(page)),
    span: [0, first.width].map((x) => (start_ns + (x - 100) * pixel) / 1e6),
  });
  for (const [i, { name }] of narrow.entries())
    for (const x of [0, 2])
      assert.equal(
        (await tipAt(page, first.x + 100 + 3 * i + x, first.y + 8)).split("\n")[0],
        name,
      );
  await page.mouse.click(first.x + 104, first.y + 8);
  assert.deepEqual(await shownRange(page), [
    narrow[1].start_ns / 1e6,
    (narrow[1].start_ns + duration_ns) / 1e6,
  ]);

  await page.click("#clear");
  await findLane(page, "^tick ");
  const [frame] = slowest
    .filter(({ kind }) => kind === "frame")
    .sort((a, b) => a.start_ns - b.start_ns);
  await press(page, "Enter");
  assert.equal((await shownRange(page))[0], frame.start_ns / 1e6);

  await goTo(page, { tab: "events", table: "objects", range: "0,1e6" });
  assert.match((await rowsOf(page, "events"))[0].where, /^eventful\.c:\d+ in /);
  await goTo(page, { tab: "events", table: "slowest" });
  const hottest = await rowsOf(page, "events");
  assert.ok(
    hottest.some((row) => row.name === "nap" && /% waiting in sleep_ms$/.test(row.hottest)),
  );
  // Two functions may have the same share.
  const shares = (rows) =>
    rows.map((row) => `${row.start_ns} ${row.duration_ns} ${row.hottest.split(" ")[0]}`).sort();
  assert.deepEqual(shares(hottest), shares(slowest));
}

export async function thinned(page) {
  assert.equal(named(await rowsOf(page, "lanes"), "spiky").remark, "to 9K");
  await goTo(page, { tab: "events", table: "counters" });
  assert.equal(named(await rowsOf(page, "events"), "spiky").count, 500000);
  await goTo(page, { tab: "events", table: "counters", range: "0,1e6" });
  const { max, lacksEvents } = named(await rowsOf(page, "events"), "spiky");
  assert.deepEqual([max, lacksEvents], [9000, "yes"]);
}

export async function holders(page) {
  await findLane(page, "cache_mutex");
  await press(page, "Enter z");
  const { x, y, width } = await page.locator("#lanes [aria-selected=true] canvas").boundingBox();
  assert.match(await tipAt(page, x + width / 2, y + 8), /^cache_mutex.*\nwaited .* within these /s);
  await goTo(page, { tab: "events", table: "holders" });
  const [{ held_by, other }] = await rowsOf(page, "events");
  assert.match(`${held_by} ${other}`, /^\w+ \(locks\.c:\d+\) .* \(\d+\)$/);
}
