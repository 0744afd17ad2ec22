// What the viewer's tests share: ways to read a page, and `sprof report` to hold it against.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

export const reportOf = (sprof, results, ...options) =>
  JSON.parse(
    execFileSync(sprof, ["report", results, "--format", "json", ...options], {
      maxBuffer: Infinity,
    }),
  );

export const named = (rows, name) => rows.find((row) => row.name === name);

export const near = (text, number) =>
  assert.ok(Math.abs(parseFloat(text.match(/[\d.]+%/)) - number) <= 0.06, `${text}, not ${number}`);

/** The URL follows a run of keys with a short delay. */
export const untilUrl = (page, pattern) =>
  page.waitForFunction((source) => new RegExp(source).test(location.hash), pattern.source);

export const urlState = async (page) =>
  new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));

/** As if the user had edited the URL. */
export const goTo = (page, state) =>
  page.evaluate(
    (hash) => {
      if (hash === location.hash) return;
      const changed = new Promise((done) =>
        addEventListener("hashchange", () => done(), { once: true }),
      );
      location.hash = hash;
      return changed;
    },
    `#${new URLSearchParams(state)}`,
  );

/** Scrolls through a list. A row has each cell's exact number or its text, and `texts` as shown. */
export const rowsOf = (page, id) =>
  page.evaluate((id) => {
    const list = document.getElementById(id);
    const [rows, start] = [[], list.scrollTop];
    function scrollTo(top) {
      list.scrollTop = top;
      list.dispatchEvent(new Event("scroll"));
    }
    const room = list.clientHeight - list.firstChild.offsetHeight;
    for (let top = 0; top < list.lastChild.offsetHeight; top += room) {
      scrollTo(top);
      for (const element of list.querySelectorAll(".body .row")) {
        const row = { texts: {}, depth: element.ariaLevel - 1, section: element.dataset.section };
        for (const cell of element.querySelectorAll("[data-key], .label .name, .label .remark")) {
          const { key = cell.classList[cell.classList.length - 1], value } = cell.dataset;
          row[key] = value === undefined ? cell.textContent : Number(value);
          row.texts[key] ??= cell.textContent;
        }
        rows[element.id.split("-").at(-1)] = row;
      }
    }
    scrollTo(start);
    return rows;
  }, id);

/** The text of a list's cursor, which must be in sight. */
export async function cursorText(page, id) {
  const cursor = page.locator(`#${id} [aria-selected=true]`);
  const [row, list] = [await cursor.boundingBox(), await page.locator(`#${id}`).boundingBox()];
  assert.ok(
    row.y >= list.y && row.y + row.height <= list.y + list.height + 1,
    "it is out of sight",
  );
  return cursor.textContent();
}

export async function press(page, keys) {
  for (const key of keys.split(" ")) await page.keyboard.press(key);
}

export async function tipAt(page, x, y) {
  await page.mouse.move(Math.round(x), Math.round(y));
  return page.evaluate(() => {
    const tip = document.getElementById("tip");
    return tip.hidden ? "" : tip.textContent;
  });
}

/** Moves down a board, near its left edge, until the tip names the function. */
export async function hover(page, name, board = "#flame", left = 5) {
  const box = await page.locator(board).boundingBox();
  for (let y = box.y + 9; y < box.y + box.height; y += 19) {
    const text = await tipAt(page, box.x + left, y);
    if (text.startsWith(`${name}\n`)) return { x: box.x + left, y, text };
  }
  assert.fail(`no box for ${name}`);
}
