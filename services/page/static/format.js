// Formatting of rates, counts, times and names.

import { createElement } from "./dom.js";
import { decimalParts } from "./number.js";

export const dayMs = 86_400_000;

/** Central banks publish nothing for up to five days, as from the Thursday before Easter to the Tuesday after it. */
const oldAfterDays = 5;

/**
 * Returns an element with every digit of a decimal. The digits after the fourth decimal place are dimmed.
 * In a number below 1, those four places are counted from the first digit that is not zero.
 * @param {string} decimal
 */
export function decimalElement(decimal) {
  const { whole, fraction } = decimalParts(decimal);
  const leadingZeros = /^0\.(0*)/.exec(decimal)?.[1].length ?? 0;
  const characters = [...fraction];
  const prominent = characters.splice(0, ".0000".length + leadingZeros).join("");
  const dimmed = createElement("span", "fine", characters.join(""));
  return createElement("span", "number", createElement("span", "", whole), createElement("span", "fraction", prominent, dimmed));
}

/**
 * Returns a text such as "1 rate" or "5,000 rates".
 * @param {number} n
 * @param {string} noun
 */
export function formatCount(n, noun) {
  return `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${seconds.toLocaleString([], { minimumFractionDigits: 1, maximumFractionDigits: 1 })} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/**
 * Returns the day of a time in the form 2024-01-31. Days are in UTC, as they are in the service.
 * @param {number} unixMs
 */
export function dayOf(unixMs) {
  return new Date(unixMs).toISOString().slice(0, 10);
}

const dayFormat = new Intl.DateTimeFormat([], { dateStyle: "medium", timeZone: "UTC" });
const timeFormat = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/** @param {string} day */
export function formatDay(day) {
  return dayFormat.format(new Date(day));
}

/** @param {string} time */
export function formatTime(time) {
  return timeFormat.format(new Date(time));
}

/**
 * Returns a text such as "9 days old" if a day's rates are old by the time of another day, and otherwise "".
 * @param {string} day
 * @param {string} [until] today by default
 */
export function ageIfOld(day, until) {
  const days = (Date.parse(until || dayOf(Date.now())) - Date.parse(day)) / dayMs;
  return days > oldAfterDays ? `${formatCount(days, "day")} old` : "";
}

/**
 * Returns a warning's label, with a space before it, or nothing if the text is empty.
 * @param {string} text
 */
export function warningLabel(text) {
  return text ? [new Text(" "), createElement("span", "warning", text)] : [];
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
