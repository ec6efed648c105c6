// The dialogs that add, edit and delete a rate.

import { sendChange } from "./change.js";
import { openDialog } from "./dialog.js";
import { find } from "./dom.js";
import { formatCount } from "./format.js";
import { asTyped, decimalPlaces, parseRate } from "./number.js";
import { store } from "./store.js";

/**
 * @param {string} symbol the symbol to edit, or "" to add a new one
 * @returns {Promise<string>} the symbol that was saved, or "" if the user cancelled
 */
export async function editRate(symbol) {
  const symbolField = find("#edit-symbol", HTMLInputElement);
  const rateField = find("#edit-rate", HTMLInputElement);
  const reasonField = find("#edit-reason", HTMLInputElement);
  const seen = symbol ? store.rates.get(symbol) : undefined;
  find("#edit-title").textContent = symbol ? `Edit ${symbol}` : "Add a rate";
  find("#edit-unit").textContent = store.base ? `Units per 1 ${store.base}` : "Rate";
  symbolField.value = symbol;
  symbolField.readOnly = symbol !== "";
  rateField.value = asTyped(seen ?? "");
  rateField.placeholder = asTyped("0.87058");
  reasonField.value = "";
  let target = "";
  const closed = openDialog("#edit-dialog", () => {
    target = symbolField.value.trim().toUpperCase();
    const rate = parseRate(rateField.value);
    validate(target, rate);
    return sendChange({ symbol: target, seen, rate, reason: reasonField.value.trim() });
  });
  const firstField = symbol ? rateField : symbolField;
  firstField.focus();
  firstField.select();
  return (await closed) ? target : "";
}

/**
 * @param {string} symbol
 * @param {string} rate
 */
function validate(symbol, rate) {
  // The symbol goes into a path, where a browser would resolve one such as "..".
  if (!/^[A-Z0-9]{2,12}$/.test(symbol)) throw new Error("A symbol is 2 to 12 letters or digits, such as EUR.");
  if (symbol === store.base && rate !== "1") throw new Error(`${symbol} is the base currency, so its rate is always 1.`);
  if (decimalPlaces(rate) > store.places) throw new Error(`The table keeps at most ${formatCount(store.places, "decimal place")}.`);
}

/** @param {string} symbol */
export function deleteRate(symbol) {
  const reasonField = find("#delete-reason", HTMLInputElement);
  const seen = store.rates.get(symbol);
  find("#delete-title").textContent = `Delete ${symbol}?`;
  reasonField.value = "";
  return openDialog("#delete-dialog", () => sendChange({ symbol, seen, rate: undefined, reason: reasonField.value.trim() }));
}
