// The table of rates. It draws only one page of rows, however many rates there are.
// Only the selected row is in the tab order, and the arrow keys move the selection.

import { read } from "./api.js";
import { find, setChildren, setText } from "./dom.js";
import { deleteRate, editRate } from "./edit.js";
import { ageIfOld, currencyName, decimalElement, formatCount, formatDay, warningLabel } from "./format.js";
import { decimalPlaces, isGreater } from "./number.js";
import { listedSymbols } from "./search.js";
import { formerSymbols, select, store, subscribe } from "./store.js";
import { throttle } from "./throttle.js";

const pageSize = 100;

const body = find("#rate-rows");
const filter = find("#filter", HTMLInputElement);
const withFormer = find("#former", HTMLInputElement);

/** The rows of the current page, by symbol. @type {Map<string, HTMLElement>} */
const rows = new Map();
let page = 0;
/** The symbol to bring into view as soon as it has a row, or "". */
let symbolToReveal = store.selected;

export function startRates() {
  subscribe("rates", throttle(100, draw));
  subscribe("dates", draw);
  subscribe("selection", markSelection);
  const loadRecorded = throttle(2000, readRecordedSymbols);
  loadRecorded();
  filter.oninput = () => {
    goToPage(0);
    loadRecorded();
  };
  withFormer.onchange = async () => {
    if (withFormer.checked) await readRecordedSymbols();
    reveal(withFormer.checked ? formerSymbols()[0] ?? "" : store.selected);
  };
  find("#previous").onclick = () => goToPage(page - 1);
  find("#next").onclick = () => goToPage(page + 1);
  find("#add").onclick = addRate;
  body.onkeydown = moveSelectionByKey;
}

/** The table works without the former currencies. So a failure here is ignored, and the next search tries again. */
async function readRecordedSymbols() {
  const response = await read("history/currencies").catch(() => null);
  for (const symbol of response?.symbols ?? []) store.recorded.add(symbol);
  draw();
}

async function addRate() {
  const symbol = await editRate("");
  if (!symbol) return;
  filter.value = "";
  store.recorded.delete(symbol); // Otherwise a former currency's old row would be revealed, before the new one comes.
  select(symbol);
  reveal(symbol);
}

/** @param {string} symbol */
function reveal(symbol) {
  symbolToReveal = symbol;
  draw();
}

/** @param {number} wanted */
function goToPage(wanted) {
  page = wanted;
  symbolToReveal = "";
  draw();
  find("#rates-scroll").scrollTop = 0;
}

function draw() {
  if (!store.loaded) return;
  const search = filter.value.trim();
  const matches = listedSymbols(search, withFormer.checked);
  const revealIndex = symbolToReveal ? matches.indexOf(symbolToReveal) : -1;
  if (revealIndex >= 0) page = Math.floor(revealIndex / pageSize);
  const pages = Math.ceil(matches.length / pageSize);
  page = Math.max(0, Math.min(page, pages - 1));
  const shown = matches.slice(page * pageSize, (page + 1) * pageSize);
  drawRows(shown);
  drawDate();
  if (revealIndex >= 0) {
    scrollToRow(symbolToReveal);
    symbolToReveal = "";
  }

  const first = page * pageSize + 1;
  const last = page * pageSize + shown.length;
  const range = pages > 1 ? `${first.toLocaleString()}–${last.toLocaleString()} of ` : "";
  const live = matches.filter((symbol) => store.rates.has(symbol)).length;
  const former = matches.length > live ? ` and ${(matches.length - live).toLocaleString()} former` : "";
  setText(find("#rates-count"), matches.length ? range + formatCount(live, "rate") + former : "");
  setText(find("#rates-base"), store.base ? `per 1 ${store.base}` : "");
  drawPageButtons(pages);

  const empty = find("#rates-empty");
  empty.hidden = shown.length > 0;
  if (store.rates.size > 0) {
    setText(empty, `No symbol or name has “${search}”.`);
  } else {
    setText(empty, "No rates yet. Add one here, or load a file of them with “heaviside import”.");
  }
}

function drawDate() {
  const { oldestDay, newestDay } = store;
  if (!newestDay) return setChildren(find("#rates-date"), []);
  const oneDay = !oldestDay || oldestDay === newestDay;
  const days = oneDay ? formatDay(newestDay) : `${formatDay(oldestDay)} to ${formatDay(newestDay)}`;
  const age = ageIfOld(oldestDay || newestDay);
  setChildren(find("#rates-date"), [new Text(`Rates of ${days}`), ...warningLabel(age && !oneDay ? `up to ${age}` : age)]);
}

/**
 * Scrolls the list, but not the page, until a row is in the middle of it.
 * @param {string} symbol
 */
function scrollToRow(symbol) {
  const list = find("#rates-scroll");
  const row = rows.get(symbol);
  if (row) list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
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
    // A currency that gains or loses its rate moves to the other part of the list, so it gets a new row.
    if (kept.has(symbol) && row.classList.contains("former") !== store.rates.has(symbol)) continue;
    row.remove();
    rows.delete(symbol);
  }
  let places = 0;
  shown.forEach((symbol, i) => {
    const row = rows.get(symbol) ?? body.insertBefore(newRow(symbol), body.children[i] ?? null);
    const rate = store.rates.get(symbol) ?? "";
    rows.set(symbol, row);
    drawRate(find(".rate", HTMLElement, row), rate);
    drawFlag(row, symbol, rate);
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
  const old = cell.dataset.rate;
  if (old === rate) return;
  if (old) cell.dataset.move = isGreater(rate, old) ? "up" : "down";
  cell.dataset.rate = rate;
  cell.replaceChildren(rate ? decimalElement(rate) : "history only");
}

/**
 * @param {HTMLElement} row
 * @param {string} symbol
 * @param {string} rate
 */
function drawFlag(row, symbol, rate) {
  // Only SQL can give the base currency another rate. The user may then edit it back.
  const wrongBase = symbol === store.base && rate !== "1";
  const retired = store.retired.has(symbol) ? "retired" : "";
  row.classList.toggle("base", symbol === store.base && !wrongBase);
  setChildren(find(".flag", HTMLElement, row), warningLabel(wrongBase ? "should be 1" : retired));
}

/** @param {string} symbol */
function newRow(symbol) {
  const row = find("tr", HTMLElement, document.importNode(find("#rate-row", HTMLTemplateElement).content, true));
  const part = (/** @type {string} */ selector) => find(selector, HTMLElement, row);
  row.dataset.symbol = symbol;
  row.classList.toggle("former", !store.rates.has(symbol));
  part("b").textContent = symbol;
  part(".note").textContent = currencyName(symbol);
  part(".edit").ariaLabel = `Edit ${symbol}`;
  part(".delete").ariaLabel = `Delete ${symbol}`;
  row.onclick = () => {
    select(symbol);
    row.scrollIntoView({ block: "nearest" }); // On a phone the selected row grows, to show its buttons.
  };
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
