// Keeps the monitor's page up to date from sprof's stream, and keeps the last figures once that stops.

/** sprof sends its state every second. */
const SILENCE_MS = 5000;

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** By the id of a part of the page, the HTML that it has.
 * @type {Map<string, string>} */
const shown = new Map();
const stream = new EventSource("?part=events");
let heardAt = new Date();
let silenceTimer = 0;

/** @param {string} cause */
function showLoss(cause) {
  element("lost").textContent =
    `Nothing has come from sprof since ${heardAt.toLocaleTimeString()}: ${cause}. ` +
    "These are the last figures that it sent. What it had written to a file still opens.";
  element("lost").hidden = false;
}

/** A part that has not changed is left alone, so that its text stays selected.
 * @param {MessageEvent<string>} event */
function showPart({ type: id, data: html }) {
  if (shown.get(id) !== html) element(id).innerHTML = html;
  shown.set(id, html);
  heardAt = new Date();
  element("lost").hidden = true;
  clearTimeout(silenceTimer);
  silenceTimer = setTimeout(showLoss, SILENCE_MS, "it is suspended, or very busy");
}

// The page may have been made after the end, when sprof is free to exit.
if (document.querySelector(".ended")) stream.close();

stream.addEventListener("state", showPart);
stream.addEventListener("figures", showPart);

stream.addEventListener("end", () => {
  clearTimeout(silenceTimer);
  stream.close();
});

// The browser goes on trying, in case only the connection was lost.
stream.addEventListener("error", () => {
  clearTimeout(silenceTimer);
  showLoss("it may have been killed");
});
