// The dialogs that add, edit and delete a rate.
// A write does not update the page directly. The change appears when it has come through the pipeline.

import { currencyPath, write } from "./api.js";
import { openDialog } from "./dialog.js";
import { find } from "./dom.js";
import { store } from "./store.js";

/** @param {string} symbol the symbol to edit, or "" to add a new one */
export function editRate(symbol) {
  const symbolField = find("#edit-symbol", HTMLInputElement);
  const rateField = find("#edit-rate", HTMLInputElement);
  find("#edit-title").textContent = symbol ? `Edit ${symbol}` : "Add a rate";
  find("#edit-unit").textContent = store.base ? `Units per 1 ${store.base}` : "Rate";
  symbolField.value = symbol;
  symbolField.readOnly = symbol !== "";
  rateField.value = store.rates.get(symbol) ?? "";
  openDialog("#edit-dialog", () => {
    const target = symbolField.value.trim().toUpperCase();
    if (!symbol && store.rates.has(target)) throw new Error(`${target} already has a rate. Edit its row to change it.`);
    return write("PUT", "currencies", JSON.stringify({ [target]: rateField.value.trim() }));
  });
  const firstField = symbol ? rateField : symbolField;
  firstField.focus();
  firstField.select();
}

/** @param {string} symbol */
export function deleteRate(symbol) {
  find("#delete-title").textContent = `Delete ${symbol}?`;
  return openDialog("#delete-dialog", () => write("DELETE", currencyPath(symbol)));
}
