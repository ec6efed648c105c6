// Formatting. A rate is never converted to a float: it stays the decimal text that the server sent.

import { createElement } from "./dom.js";

/**
 * Reports whether a is greater than b, exactly. Both are decimals with no exponent.
 * @param {string} a
 * @param {string} b
 */
export function isGreater(a, b) {
  const places = Math.max(decimalPlaces(a), decimalPlaces(b));
  const scaled = (/** @type {string} */ text) => BigInt(text.replace(".", "") + "0".repeat(places - decimalPlaces(text)));
  return scaled(a) > scaled(b);
}

/** @param {string} decimal */
export function decimalPlaces(decimal) {
  return decimal.split(".")[1]?.length ?? 0;
}

/**
 * Returns an element with every digit of a decimal. The digits after the fourth decimal place are dimmed.
 * In a number below 1, those four places are counted from the first digit that is not zero.
 * @param {string} decimal
 */
export function decimalElement(decimal) {
  const [whole] = decimal.split(".");
  const fraction = decimal.slice(whole.length);
  const prominentPattern = whole === "0" ? /^\.0*\d{0,4}/ : /^\.\d{0,4}/;
  const [prominent] = prominentPattern.exec(fraction) ?? [""];
  const dimmed = createElement("span", "fine", fraction.slice(prominent.length));
  return createElement("span", "number", createElement("span", "", whole), createElement("span", "fraction", prominent, dimmed));
}

/**
 * Returns a text such as "1 rate" or "5,000 rates".
 * @param {number} n
 * @param {string} noun
 */
export function formatCount(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

const currencyNames = new Intl.DisplayNames("en", { type: "currency", fallback: "none" });

/**
 * Returns the English name of a currency, or "" if the browser does not know it.
 * @param {string} symbol
 */
export function currencyName(symbol) {
  if (!/^[A-Z]{3}$/.test(symbol)) return ""; // Intl throws an error for anything but three letters.
  return currencyNames.of(symbol) ?? "";
}
