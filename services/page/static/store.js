// The state that the panels share, and the events that tell them when it changes.

/** @typedef {"rates" | "selection"} StoreEvent */

/** @type {Record<StoreEvent, ((changed: Map<string, string | undefined>) => void)[]>} */
const listeners = { rates: [], selection: [] };

export const store = {
  /** Each symbol's rate, as decimal text. @type {Map<string, string>} */
  rates: new Map(),
  /** Whether the first rates have arrived. */
  loaded: false,
  /** The currency in which the rates are quoted, or "" until that is known. */
  base: "",
  /** The symbol whose history is shown. */
  selected: "",
};

/** @type {string[] | undefined} */
let cachedSymbols;

/** Returns the symbols in order. The array is cached until a symbol is added or deleted. */
export function sortedSymbols() {
  cachedSymbols ??= [...store.rates.keys()].sort();
  return cachedSymbols;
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
    if (rate === null) store.rates.delete(symbol);
    else store.rates.set(symbol, rate);
  }
  store.loaded = true;
  if (!store.rates.has(store.selected)) select(nextSelection());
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
  notify("selection");
}

/** @param {string} base */
export function setBase(base) {
  store.base = base;
  notify("rates");
  notify("selection");
}
