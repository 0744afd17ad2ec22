// Numbers and names for people.

/** @param {number} value @param {string[]} units each a thousand of the one before */
function scaled(value, units) {
  let step = 0;
  for (; Math.abs(value) >= 999.5 && step < units.length - 1; step++) value /= 1000;
  const size = Math.abs(value);
  return `${value.toFixed(size >= 99.95 || !step ? 0 : size >= 9.995 ? 1 : 2)} ${units[step]}`;
}

/** @param {number} ns */
export const duration = (ns) => (ns ? scaled(ns, ["ns", "µs", "ms", "s"]) : "0");

/** @param {number} events */
export const eventCount = (events) =>
  events < 1e6 ? `${Math.round(events)}` : scaled(events, ["", "k", "M", "G", "T", "P"]);

/** @param {number} bytes */
export const byteSize = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);

/** @param {(value: number) => string} format @param {number} value */
export const signed = (format, value) =>
  `${value < 0 ? "−" : value ? "+" : ""}${format(Math.abs(value))}`;

/** @param {number} part @param {number} whole */
export const share = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Joins the parts that are not empty. @param {string} separator @param {unknown[]} parts */
export const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
