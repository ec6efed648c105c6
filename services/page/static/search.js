// Decides which currencies the table of rates lists.

import { currencyName } from "./format.js";
import { formerSymbols, sortedSymbols, store } from "./store.js";

/** Drops case and accents, so that "krona" finds "Icelandic Króna". */
const fold = (/** @type {string} */ text) => text.normalize("NFD").replace(/\p{M}/gu, "").toUpperCase();

/**
 * Returns the symbols whose code or name has every word of a search. Former currencies come
 * last, and are listed only if the user asks for them, searches, or has selected one.
 * @param {string} search
 * @param {boolean} withFormer
 */
export function listedSymbols(search, withFormer) {
  const words = fold(search).split(/\s+/).filter(Boolean);
  const former = formerSymbols().filter((symbol) => withFormer || words.length || symbol === store.selected);
  const all = sortedSymbols().concat(former);
  if (!words.length) return all;
  return all.filter((symbol) => {
    const name = currencyName(symbol);
    const text = name ? `${symbol} ${fold(name)}` : symbol;
    return words.every((word) => text.includes(word));
  });
}
