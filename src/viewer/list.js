// A list of any length that is one Tab stop, with a cursor. Only the rows in sight exist.
import { clamp, firstPassing } from "./basics.js";
import { keepScroll, make, takeKey } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Listing
 * @property {Row[]} rows
 * @property {number} cursor A row's place, or -1.
 * @property {unknown} cursorKey When it changes, the cursor is brought into sight.
 * @property {(row: Row, inSight: Row[]) => HTMLElement} build
 * @property {(row: Row) => void} moveTo A key has led there.
 * @property {(row: Row) => Record<string, (() => void) | undefined>} [keys] Those of the cursor's row.
 * @property {(row: Row) => number} [heightOf]
 * @property {() => HTMLElement[]} [head]
 */

const LIST_ROW = 23;

/** @param {string} id @param {string} ariaLabel @param {string} role */
export function createList(id, ariaLabel, role = "grid") {
  const head = make("div", { className: "head" });
  const body = make("div", { className: "body" });
  const element = make("div", { id, className: "list", tabIndex: 0, role, ariaLabel }, head, body);
  /** @type {Listing<any>} */
  let listing;
  /** Where each row starts, and where the last ends. */
  let tops = new Float64Array(1);
  /** @type {unknown} */
  let revealed;

  const room = () => element.clientHeight - head.offsetHeight;

  /** @param {number} y */
  const rowAt = (y) => firstPassing(listing.rows.length, (index) => tops[index + 1] > y);

  const paintHead = () => head.replaceChildren(...(listing.head?.() ?? []));

  function paint() {
    const first = rowAt(element.scrollTop);
    const inSight = listing.rows.slice(first, rowAt(element.scrollTop + room()) + 1);
    const elements = inSight.map((row, place) => {
      const index = first + place;
      const made = Object.assign(listing.build(row, inSight), {
        id: `${id}-${index}`,
        role: role === "tree" ? "treeitem" : "row",
        ariaSelected: `${index === listing.cursor}`,
      });
      made.classList.add("row");
      made.style.top = `${tops[index]}px`;
      made.style.height = `${tops[index + 1] - tops[index]}px`;
      return made;
    });
    body.replaceChildren(...elements);
  }

  /** A row that is far off comes to the middle. */
  function revealCursor() {
    const [top, bottom] = [tops[listing.cursor], tops[listing.cursor + 1]];
    const nearest = clamp(element.scrollTop, bottom - room(), top);
    const isFar = Math.abs(nearest - element.scrollTop) > 2 * (bottom - top);
    element.scrollTop = isFar ? (top + bottom - room()) / 2 : nearest;
  }

  const restoreScroll = keepScroll(element, paint);

  element.onkeydown = (event) => {
    const { rows, cursor, moveTo, keys } = listing;
    if (!rows.length) return;
    const from = cursor < 0 ? rowAt(element.scrollTop) - 1 : cursor;
    const page = Math.max(1, Math.floor(room() / LIST_ROW) - 1);
    const moving = (/** @type {number} */ to) => () => moveTo(rows[clamp(to, 0, rows.length - 1)]);
    takeKey(event, {
      ArrowDown: moving(from + 1),
      ArrowUp: moving(from - 1),
      PageDown: moving(from + page),
      PageUp: moving(from - page),
      Home: moving(0),
      End: moving(Infinity),
      ...keys?.(rows[Math.max(cursor, 0)]),
    });
  };

  return {
    element,
    repaint() {
      paintHead();
      paint();
    },
    /** @template Row @param {HTMLElement} parent @param {Listing<Row>} next */
    show(parent, next) {
      listing = next;
      const { rows, cursor, cursorKey, heightOf = () => LIST_ROW } = next;
      tops = new Float64Array(rows.length + 1);
      rows.forEach((row, index) => (tops[index + 1] = tops[index] + heightOf(row)));
      body.style.height = `${tops[rows.length]}px`;
      element.ariaRowCount = `${rows.length}`;
      element.setAttribute("aria-activedescendant", cursor < 0 ? "" : `${id}-${cursor}`);
      if (element.parentNode !== parent) {
        parent.replaceChildren(element);
        restoreScroll();
      }
      paintHead();
      if (cursor >= 0 && cursorKey !== revealed) revealCursor();
      revealed = cursorKey;
      paint();
    },
  };
}
