// A row of buttons is one Tab stop, with arrows inside it.
import { takeKey } from "./dom.js";

const toolbars = /** @type {HTMLElement[]} */ ([
  ...document.querySelectorAll("[role=toolbar], [role=tablist]"),
]);

/** @param {HTMLElement} toolbar */
const controlsOf = (toolbar) =>
  /** @type {HTMLElement[]} */ ([...toolbar.querySelectorAll("button, select")]);

/** Gives each its Tab stop: the control with the focus, or the chosen one, or the first. */
export function settleToolbars() {
  for (const controls of toolbars.map(controlsOf)) {
    const stop =
      controls.find((control) => control === document.activeElement) ??
      controls.find(({ ariaPressed, ariaSelected }) => (ariaPressed ?? ariaSelected) === "true") ??
      controls[0];
    for (const control of controls) control.tabIndex = control === stop ? 0 : -1;
  }
}

/** @param {HTMLElement} toolbar @param {number} step */
function moveInToolbar(toolbar, step) {
  const controls = controlsOf(toolbar);
  const at = controls.findIndex((control) => control === document.activeElement);
  const next = controls[(at + step + controls.length) % controls.length];
  next.focus();
  if (next.role === "tab") next.click();
}

for (const toolbar of toolbars) {
  toolbar.addEventListener("focusin", settleToolbars);
  toolbar.onkeydown = (event) =>
    takeKey(event, {
      ArrowLeft: () => moveInToolbar(toolbar, -1),
      ArrowRight: () => moveInToolbar(toolbar, 1),
    });
}
