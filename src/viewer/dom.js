// Elements. Names reach the page only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} className @param {(Node | string)[]} children */
export const span = (className, ...children) => make("span", { className }, ...children);

/** Says why a pane has nothing to show. @param {HTMLElement} pane @param {string} text */
export const showEmpty = (pane, text) =>
  pane.replaceChildren(make("p", { className: "empty" }, text));

/**
 * By its id, it keeps the focus when it is made again.
 * @param {string} id @param {string} text @param {() => void} onclick
 * @param {{title?: string, pressed?: boolean}} more
 */
export function button(id, text, onclick, { pressed, title = "" } = {}) {
  return make("button", { id, onclick, title, ariaPressed: pressed?.toString() ?? null }, text);
}

/**
 * @param {string} id @param {string} ariaLabel @param {[number, string][]} choices
 * @param {number} chosen @param {(choice: number) => void} choose
 */
export function menu(id, ariaLabel, choices, chosen, choose) {
  const select = make("select", { id, ariaLabel, onchange: () => choose(+select.value) });
  for (const [value, text] of choices)
    select.add(new Option(text, `${value}`, false, value === chosen));
  return select;
}

/** @param {[string, string][]} entries each a colour and its meaning */
export function legend(entries) {
  const items = entries.map(([shade, meaning]) => {
    const item = span("swatch", meaning);
    item.style.setProperty("--swatch", shade);
    return item;
  });
  return span("legend", ...items);
}

/** @param {MouseEvent} [event] @param {string} [text] Without it, the tip goes away. */
export function tip(event, text) {
  const box = byId("tip");
  box.hidden = !text;
  if (!event || !text) return;
  box.textContent = text;
  box.style.left = "0";
  box.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 20))}px`;
  box.style.top = `${Math.min(event.clientY + 16, innerHeight - box.offsetHeight - 4)}px`;
}

/**
 * Runs the action that a key has, if it has one.
 * @param {KeyboardEvent} event @param {Record<string, (() => void) | undefined>} actions
 */
export function takeKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

/**
 * An element forgets how far it was scrolled while it is out of the page. The result puts that back.
 * @param {HTMLElement} element @param {() => void} onScroll
 */
export function keepScroll(element, onScroll) {
  let [left, top] = [0, 0];
  element.onscroll = () => {
    if (!element.isConnected) return;
    [left, top] = [element.scrollLeft, element.scrollTop];
    onScroll();
  };
  return () => element.scrollTo(left, top);
}
