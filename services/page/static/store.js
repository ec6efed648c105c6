// The state that the panels share, and the events that tell them when it changes.

import { recall, remember } from "./address.js";
import { dayOf } from "./format.js";

/** @typedef {"rates" | "dates" | "selection" | "day"} StoreEvent */

/** @type {Record<StoreEvent, ((changed: Map<string, string | undefined>) => void)[]>} */
const listeners = { rates: [], dates: [], selection: [], day: [] };

export const store = {
  /** Each symbol's rate, as decimal text. @type {Map<string, string>} */
  rates: new Map(),
  /** Whether the first rates have arrived. */
  loaded: false,
  /** The currency in which the rates are quoted, or "" until that is known. */
  base: "",
  /** How many decimal places the table keeps. */
  places: Infinity,
  /** The days of the oldest and the newest rate, or "" if they are not known. */
  oldestDay: "",
  newestDay: "",
  /** The symbols that still have a rate, although their source no longer publishes one. @type {Set<string>} */
  retired: new Set(),
  /** The symbols that are known to have a history. @type {Set<string>} */
  recorded: new Set(),
  /** The symbol whose history is shown. */
  selected: recall("symbol").toUpperCase(),
  /** The day that the history panel and the converter show, or "" for the latest rates. */
  day: "",
};

/** @type {string[] | undefined} */
let cachedSymbols;
let notifiedDates = "";

/** Returns the symbols in order. The array is cached until a symbol is added or deleted. */
export function sortedSymbols() {
  cachedSymbols ??= [...store.rates.keys()].sort();
  return cachedSymbols;
}

/** Returns, in order, the symbols that have a history but no rate. */
export function formerSymbols() {
  return [...store.recorded].filter((symbol) => !store.rates.has(symbol) && symbol !== store.base).sort();
}

/**
 * @param {StoreEvent} event
 * @param {(changed: Map<string, string | undefined>) => void} listener is called with the previous rate of each changed symbol
 */
export function subscribe(event, listener) {
  listeners[event].push(listener);
}

/**
 * @param {StoreEvent} event
 * @param {Map<string, string | undefined>} [changed]
 */
function notify(event, changed = new Map()) {
  for (const listener of listeners[event]) listener(changed);
}

/** @param {[string, string | null][]} changes pairs of a symbol and its new rate, or null for a delete */
export function applyChanges(changes) {
  const changed = new Map();
  for (const [symbol, rate] of changes) {
    const old = store.rates.get(symbol);
    if (old === (rate ?? undefined)) continue;
    changed.set(symbol, old);
    if (old === undefined || rate === null) cachedSymbols = undefined;
    if (rate === null) {
      store.rates.delete(symbol);
      store.recorded.add(symbol);
    } else {
      store.rates.set(symbol, rate);
    }
  }
  store.loaded = true;
  const selectionDeleted = changed.has(store.selected) && !store.rates.has(store.selected);
  if (!store.selected || selectionDeleted) select(nextSelection());
  notify("rates", changed);
}

/** @param {Record<string, string>} rates all the rates, which replace those in the store */
export function applySnapshot(rates) {
  /** @type {[string, null][]} */
  const deleted = sortedSymbols().filter((symbol) => !Object.hasOwn(rates, symbol)).map((symbol) => [symbol, null]);
  applyChanges([...deleted, ...Object.entries(rates)]);
}

/** Returns the symbol to select when the selected one is gone: the next in order, or else the last. */
function nextSelection() {
  const all = sortedSymbols();
  return all.find((symbol) => symbol > store.selected) ?? all.at(-1) ?? "";
}

/** @param {string} symbol */
export function select(symbol) {
  if (symbol === store.selected) return;
  store.selected = symbol;
  remember("symbol", symbol);
  notify("selection");
}

/** @param {string} day */
export function chooseDay(day) {
  if (day === store.day) return;
  store.day = day;
  remember("day", day);
  notify("day");
}

/**
 * @param {string} oldestDay
 * @param {string} newestDay
 * @param {string[]} retired
 */
export function setDates(oldestDay, newestDay, retired) {
  // The rates grow older even while nothing changes, so the present day is part of what is compared.
  const dates = JSON.stringify([oldestDay, newestDay, retired, dayOf(Date.now())]);
  if (dates === notifiedDates) return;
  notifiedDates = dates;
  Object.assign(store, { oldestDay, newestDay, retired: new Set(retired) });
  notify("dates");
}

/**
 * @param {string} base
 * @param {number} places
 */
export function setTable(base, places) {
  store.base = base;
  store.places = places;
  notify("rates");
  notify("selection");
}
