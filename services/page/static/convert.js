// The currency converter. The service does the arithmetic, so that it is exact.

import { read } from "./api.js";
import { find, setChildren, setText } from "./dom.js";
import { decimalElement } from "./format.js";
import { sortedSymbols, store, subscribe } from "./store.js";
import { throttle } from "./throttle.js";

/** The user can type any symbol, but only this many are suggested. */
const maxSuggestions = 300;

const amount = find("#amount", HTMLInputElement);
const from = find("#from", HTMLInputElement);
const to = find("#to", HTMLInputElement);

/** Until the user chooses a currency, the converter follows the selected row of the rates table. */
let userChoseCurrency = false;

const symbolIn = (/** @type {HTMLInputElement} */ field) => field.value.trim().toUpperCase();

export function startConverter() {
  const update = throttle(200, convert);
  const form = find("#convert");
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = (event) => {
    if (event.target !== amount) userChoseCurrency = true;
    update();
  };
  find("#swap").onclick = () => {
    [from.value, to.value] = [to.value, from.value];
    userChoseCurrency = true;
    update();
  };
  from.onfocus = suggestSymbols;
  to.onfocus = suggestSymbols;
  subscribe("selection", () => {
    if (!userChoseCurrency) {
      from.value = store.base;
      to.value = store.selected;
    }
    update();
  });
  subscribe("rates", (changed) => {
    if (changed.has(symbolIn(from)) || changed.has(symbolIn(to)) || find("#result").textContent === "") update();
  });
}

function suggestSymbols() {
  const suggestions = new Set([store.base, ...sortedSymbols().slice(0, maxSuggestions)]);
  setChildren(find("#symbols"), [...suggestions].map((symbol) => new Option(symbol)));
}

async function convert() {
  const query = { from: symbolIn(from), to: symbolIn(to), amount: amount.value.trim() };
  const unknown = [query.from, query.to].find((symbol) => symbol !== store.base && !store.rates.has(symbol));
  if (!query.from || !query.to || !query.amount) return showResult([], "Give an amount and two currencies.");
  if (unknown) return showResult([], `There is no rate for ${unknown}.`);
  try {
    /** @type {Record<"from" | "to" | "rate" | "result", string>} */
    const conversion = await read(`convert?${new URLSearchParams(query)}`);
    const result = [decimalElement(conversion.result), new Text(` ${conversion.to}`)];
    showResult(result, `1 ${conversion.from} = ${conversion.rate} ${conversion.to}`);
  } catch (error) {
    showResult([], error);
  }
}

/**
 * @param {Node[]} result
 * @param {unknown} note a text or an Error
 */
function showResult(result, note) {
  setChildren(find("#result"), result);
  setText(find("#result-note"), note);
}
