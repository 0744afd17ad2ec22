// Scenarios of viewer.mjs: keeping one's place, finding things, the keyboard and small windows.
// Their file is `tangle` of viewer_profiles.py.
import assert from "node:assert/strict";
import {
  cursorText,
  goTo,
  hover,
  named,
  near,
  press,
  rowsOf,
  untilUrl,
  urlState,
} from "./viewer_page.mjs";

const BEFORE_THE_TINY = "0,366";

async function search(page, text) {
  await page.fill("#search", text);
  return page.textContent("#matched");
}

async function select(page, name) {
  await search(page, `^${name}$`);
  await press(page, "Enter Escape");
  assert.equal(await page.textContent("#name"), name);
}

const currentTab = (page) => page.textContent("[role=tab][aria-selected=true]");

export async function history(page, { open }) {
  for (const tab of ["top-down", "table"]) await page.click(`#tab-${tab}`);
  await page.evaluate(() => window.history.back());
  await untilUrl(page, /tab=top-down/);
  assert.equal(await currentTab(page), "Top-down");
  await page.evaluate(() => window.history.forward());
  await untilUrl(page, /tab=table/);
  assert.equal(await currentTab(page), "Table");

  await goTo(page, { tab: "top-down", range: BEFORE_THE_TINY });
  await select(page, "deep79");
  await select(page, "leaf");
  const rows = await rowsOf(page, "top-down");
  assert.ok(named(rows, "deep79"), "what was opened stays open");
  await open(await urlState(page));
  assert.deepEqual(await rowsOf(page, "top-down"), rows);
  for (const tab of ["top-down", "bottom-up", "table"]) {
    await page.click(`#tab-${tab}`);
    assert.match(await cursorText(page, tab), /leaf/);
  }

  await page.click("#tab-flame");
  await select(page, "deep79");
  await press(page, "1 Enter");
  await open(await urlState(page));
  await hover(page, "deep79", "#flame", 1000);
}

export async function keepsScroll(page) {
  await goTo(page, { tab: "table", sort: "name" });
  await page.$eval("#table", (list) => (list.scrollTop = 2300));
  await page.waitForSelector("#table-105");
  const { x, y } = await page.locator("#table-105").boundingBox();
  await page.mouse.click(x + 400, y + 10);
  const name = await page.textContent("#name");
  await press(page, "d 1 4");
  await page.setViewportSize({ width: 1200, height: 800 });
  assert.equal(await page.$eval("#table", (list) => list.scrollTop), 2300);
  assert.ok((await page.textContent("#table-105")).includes(name));
  await page.setViewportSize({ width: 1400, height: 800 });
}

export async function searching(page, { report }) {
  const { functions } = report();
  const total = (name) => named(functions, name).total_percent;
  near(await search(page, "^(leaf|deep79)$"), total("leaf") + total("deep79"));
  for (const text of ["le.f", "lea+f", "(leaf)", "l[a-e]{2}f"])
    near(await search(page, text), total("leaf"));
  near(await search(page, "operator()"), total("operator()"));
  for (const text of ["nothing", "nothing|", "operator||x("])
    assert.match(await search(page, text), /^no match/);
  await goTo(page, { tab: "top-down", range: "0,5000" });
  assert.match(await search(page, "leaf"), /^2 results/);
  for (const [key, place] of [
    ["Enter", 1],
    ["Enter", 2],
    ["Enter", 1],
    ["Shift+Enter", 2],
  ]) {
    await press(page, key);
    assert.match(await page.textContent("#matched"), new RegExp(`^${place} of 2`));
    assert.match(
      await cursorText(page, "top-down"),
      place === 1 ? /200 ms.*leaf/ : /50\.0 ms.*leaf/,
    );
  }
  await press(page, "Escape");
  assert.deepEqual(
    [await page.inputValue("#search"), await page.textContent("#matched")],
    ["", ""],
  );
  assert.equal((await urlState(page)).get("range"), "0,5000");
}

export async function steps(page, { open }) {
  const tree = async () =>
    (await rowsOf(page, "top-down"))
      .map(({ depth, name, total }) => `${depth} ${name} ${total / 1e6}`)
      .join(", ");
  await goTo(page, { tab: "top-down", range: BEFORE_THE_TINY });
  await select(page, "walk");
  await page.click("#step-focus");
  await press(page, "c");
  const collapsed = "0 walk 350, 1 leaf 250, 1 qsort 100, 2 msort 100, 3 compare 100";
  assert.equal(await tree(), collapsed);
  await select(page, "msort");
  await press(page, "l");
  assert.equal(await page.textContent("#name"), "all of libc.so.6");
  await open(await urlState(page));
  assert.equal(await tree(), "0 walk 350, 1 leaf 250, 1 all of libc.so.6 100, 2 compare 100");
  await press(page, "u");
  assert.equal(await tree(), collapsed);
  await page.click("#filters button:has-text('Focus: walk')");
  assert.match(await tree(), /^0 main 365, /);
}

export async function keyboard(page) {
  await page.click("#tab-top-down");
  await select(page, "walk");
  await page.focus("#search");
  const stops = [];
  for (let i = 0; i < 7; i++) {
    await press(page, "Tab");
    stops.push(
      await page.evaluate(() => {
        const { id, parentElement } = document.activeElement;
        const outline = getComputedStyle(document.activeElement).outlineStyle;
        const isSeen =
          outline === "solid" ||
          getComputedStyle(parentElement, "::after").borderTopStyle === "solid";
        return isSeen ? id : `${id}, unseen`;
      }),
    );
  }
  assert.equal(`${stops}`, "theme,measure-cpu,lanes,tab-top-down,top-down,step-focus,neighbours");
  await press(page, "ArrowDown ArrowDown Enter");
  assert.equal(await page.textContent("#name"), "main");
  await page.focus("#tab-top-down");
  await press(page, "ArrowRight");
  assert.equal(await currentTab(page), "Bottom-up");
  await press(page, "4 Home ArrowRight");
  await untilUrl(page, /sort=-total/);
}

/** The buttons and numbers that are not wholly in the window, or in their cells. */
const cutOff = (page) =>
  page.$$eval("body > :not(dialog) button, #pane .body [data-value] span", (elements) =>
    elements
      .filter((element) => {
        const [box, cell] = [element, element.closest("[data-value]") ?? document.body].map((at) =>
          at.getBoundingClientRect(),
        );
        return (
          box.left < Math.max(0, cell.left) || box.right > Math.min(innerWidth, cell.right) + 0.5
        );
      })
      .map((element) => element.textContent),
  );

export async function smallWindow(page) {
  await page.setViewportSize({ width: 600, height: 700 });
  await goTo(page, { range: "1,5000", tab: "top-down" });
  await select(page, "deep79");
  for (const tab of "123456") {
    await press(page, `${tab} ArrowRight ArrowRight`);
    if (tab !== "5") assert.deepEqual(await cutOff(page), [], `in view ${tab}`);
  }
  await page.setViewportSize({ width: 600, height: 400 });
  const [pane, panel, footer] = await Promise.all(
    ["#pane", "#details", "footer"].map((part) => page.locator(part).boundingBox()),
  );
  assert.ok(pane.height >= 150 && panel.y + panel.height <= footer.y + 1, "a short window scrolls");
  await page.setViewportSize({ width: 1400, height: 800 });
}
