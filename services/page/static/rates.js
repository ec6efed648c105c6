// The table of rates. It draws only one page of rows, however many rates there are.
// Only the selected row is in the tab order, and the arrow keys move the selection.

import { find, setText } from "./dom.js";
import { deleteRate, editRate } from "./edit.js";
import { currencyName, decimalElement, decimalPlaces, formatCount, isGreater } from "./format.js";
import { select, sortedSymbols, store, subscribe } from "./store.js";
import { throttle } from "./throttle.js";

const pageSize = 100;

const body = find("#rate-rows");
const filter = find("#filter", HTMLInputElement);

/** The rows of the current page, by symbol. @type {Map<string, HTMLElement>} */
const rows = new Map();
let page = 0;

export function startRates() {
  subscribe("rates", throttle(100, draw));
  subscribe("selection", markSelection);
  filter.oninput = () => goToPage(0);
  find("#previous").onclick = () => goToPage(page - 1);
  find("#next").onclick = () => goToPage(page + 1);
  find("#add").onclick = () => editRate("");
  body.onkeydown = moveSelectionByKey;
}

/** @param {number} wanted */
function goToPage(wanted) {
  page = wanted;
  draw();
  find("#rates-scroll").scrollTop = 0;
}

function draw() {
  const search = filter.value.trim().toUpperCase();
  const matches = search ? sortedSymbols().filter((symbol) => symbol.includes(search)) : sortedSymbols();
  const pages = Math.ceil(matches.length / pageSize);
  page = Math.max(0, Math.min(page, pages - 1));
  const shown = matches.slice(page * pageSize, (page + 1) * pageSize);
  drawRows(shown);

  const first = page * pageSize + 1;
  const last = page * pageSize + shown.length;
  const range = pages > 1 ? `${first.toLocaleString("en")}–${last.toLocaleString("en")} of ` : "";
  setText(find("#rates-count"), matches.length ? range + formatCount(matches.length, "rate") : "");
  setText(find("#rates-base"), store.base ? `per 1 ${store.base}` : "");
  drawPageButtons(pages);

  const empty = find("#rates-empty");
  empty.hidden = shown.length > 0;
  if (!store.loaded) return;
  if (store.rates.size > 0) {
    setText(empty, `No symbol has “${search}”.`);
  } else {
    setText(empty, "No rates yet. Add one here, or load a file of them with “heaviside import”.");
  }
}

/** @param {number} pages */
function drawPageButtons(pages) {
  const previous = find("#previous");
  const next = find("#next");
  previous.hidden = pages < 2;
  next.hidden = pages < 2;
  previous.ariaDisabled = String(page === 0);
  next.ariaDisabled = String(page === pages - 1);
}

/**
 * Adds and removes rows to match shown. A row that stays is updated in place, so that it keeps the focus.
 * @param {string[]} shown
 */
function drawRows(shown) {
  const hadFocus = body.contains(document.activeElement);
  const kept = new Set(shown);
  for (const [symbol, row] of rows) {
    if (kept.has(symbol)) continue;
    row.remove();
    rows.delete(symbol);
  }
  let places = 0;
  shown.forEach((symbol, i) => {
    const row = rows.get(symbol) ?? body.insertBefore(newRow(symbol), body.children[i] ?? null);
    const rate = store.rates.get(symbol) ?? "";
    rows.set(symbol, row);
    drawRate(find(".rate", HTMLElement, row), rate);
    places = Math.max(places, decimalPlaces(rate));
  });
  // panels.css uses this string to align the decimal points.
  body.style.setProperty("--longest", `".${"0".repeat(places)}"`);
  markSelection();
  if (hadFocus && !body.contains(document.activeElement)) focusSelection();
}

/**
 * @param {HTMLElement} cell
 * @param {string} rate
 */
function drawRate(cell, rate) {
  const old = cell.textContent;
  if (old === rate) return;
  if (old) cell.dataset.move = isGreater(rate, old) ? "up" : "down";
  cell.replaceChildren(decimalElement(rate));
}

/** @param {string} symbol */
function newRow(symbol) {
  const row = find("tr", HTMLElement, document.importNode(find("#rate-row", HTMLTemplateElement).content, true));
  const part = (/** @type {string} */ selector) => find(selector, HTMLElement, row);
  row.dataset.symbol = symbol;
  part("b").textContent = symbol;
  part(".note").textContent = currencyName(symbol);
  part(".edit").ariaLabel = `Edit ${symbol}`;
  part(".delete").ariaLabel = `Delete ${symbol}`;
  row.onclick = () => select(symbol);
  part(".edit").onclick = () => editRate(symbol);
  part(".delete").onclick = async () => {
    await deleteRate(symbol);
    if (!row.isConnected) focusSelection();
  };
  return row;
}

/** Returns the row at which the Tab key stops. */
function tabStopRow() {
  return rows.get(store.selected) ?? body.firstElementChild;
}

function markSelection() {
  const tabStop = tabStopRow();
  for (const [symbol, row] of rows) {
    row.ariaCurrent = String(symbol === store.selected);
    for (const button of row.querySelectorAll("button")) button.tabIndex = row === tabStop ? 0 : -1;
  }
}

function focusSelection() {
  (tabStopRow()?.querySelector("button") ?? find("#add", HTMLElement)).focus();
}

/** @param {KeyboardEvent} event */
function moveSelectionByKey(event) {
  const row = /** @type {Element} */ (event.target).closest("tr");
  const targets = {
    ArrowUp: row?.previousElementSibling,
    ArrowDown: row?.nextElementSibling,
    Home: body.firstElementChild,
    End: body.lastElementChild,
  };
  const target = targets[/** @type {keyof targets} */ (event.key)];
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  select(target.dataset.symbol ?? "");
  focusSelection();
}
