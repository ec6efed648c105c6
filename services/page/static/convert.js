// The currency converter. The service does the arithmetic and the rounding, so that both are exact.

import { recall, remember } from "./address.js";
import { HTTPError, isTemporary, read, retryDelayMs } from "./api.js";
import { find, setChildren, setText } from "./dom.js";
import { ageIfOld, currencyName, formatDay, warningLabel } from "./format.js";
import { formatMoney, parseAmount, roundRate } from "./number.js";
import { formerSymbols, sortedSymbols, store, subscribe } from "./store.js";
import { postpone, throttle } from "./throttle.js";

/**
 * @typedef {Record<"from" | "to" | "amount" | "rate" | "result", string>
 *   & {date: string | null, minor_units?: string, rounding?: string, retired?: string[]}} Conversion
 */

/** The user can type any symbol, but only this many are suggested. */
const maxSuggestions = 300;

const amount = find("#amount", HTMLInputElement);
const from = find("#from", HTMLInputElement);
const to = find("#to", HTMLInputElement);

/** Until the user chooses a currency, the converter follows the selected row of the rates table. */
let userChoseCurrency = Boolean(recall("from") || recall("to"));

const symbolIn = (/** @type {HTMLInputElement} */ field) => field.value.trim().toUpperCase();

const update = throttle(200, convert);
const retryLater = postpone(retryDelayMs, update);

export function startConverter() {
  for (const field of [amount, from, to]) field.value = recall(field.id) || field.value;
  const onEdit = (/** @type {boolean} */ ofCurrency) => {
    userChoseCurrency ||= ofCurrency;
    for (const field of userChoseCurrency ? [amount, from, to] : [amount]) remember(field.id, field.value);
    update();
  };
  find("#convert").onsubmit = (event) => event.preventDefault();
  amount.oninput = () => onEdit(false);
  for (const field of [from, to]) {
    field.oninput = () => onEdit(true);
    field.onfocus = suggestSymbols;
  }
  find("#swap").onclick = () => {
    [from.value, to.value] = [to.value, from.value];
    onEdit(true);
  };
  subscribe("selection", () => {
    if (!userChoseCurrency) {
      from.value = store.base;
      to.value = store.selected;
    }
    update();
  });
  subscribe("day", update);
  subscribe("dates", update);
  subscribe("rates", (changed) => {
    if (changed.has(symbolIn(from)) || changed.has(symbolIn(to)) || find("#result").textContent === "") update();
  });
}

function suggestSymbols() {
  const symbols = [store.base, ...sortedSymbols(), ...(store.day ? formerSymbols() : [])].slice(0, maxSuggestions);
  setChildren(find("#symbols"), [...new Set(symbols)].map((symbol) => new Option(currencyName(symbol), symbol)));
}

async function convert() {
  const pair = { from: symbolIn(from), to: symbolIn(to) };
  const { day } = store;
  if (!pair.from || !pair.to || !amount.value.trim()) return showMessage("Give an amount and two currencies.");
  const unknown = [pair.from, pair.to].find((symbol) => symbol !== store.base && !store.rates.has(symbol));
  if (unknown && !day) return showMessage(`There is no current rate for ${unknown}.`);
  try {
    const { decimal, remark } = parseAmount(amount.value);
    showConversion(await readConversion({ ...pair, amount: decimal, ...(day && { date: day }) }), day, remark);
  } catch (error) {
    showMessage(error);
    if (isTemporary(error)) retryLater();
  }
}

/**
 * Asks for a result in minor units. The service refuses that for a currency that has none, such as gold or a token.
 * @param {Record<string, string>} query
 * @returns {Promise<Conversion>}
 */
async function readConversion(query) {
  if (currencyName(query.to)) {
    try {
      return await read(`convert?${new URLSearchParams({ ...query, round: "minor" })}`);
    } catch (error) {
      if (!(error instanceof HTTPError && [400, 422].includes(error.status))) throw error;
    }
  }
  return read(`convert?${new URLSearchParams(query)}`);
}

/**
 * @param {Conversion} conversion
 * @param {string} day the day that was asked for, or ""
 * @param {string} remark
 */
function showConversion(conversion, day, remark) {
  const { date, minor_units: minorUnits, rounding, retired = [] } = conversion;
  const rate = roundRate(conversion.rate);
  const unrounded = roundRate(conversion.result);
  setText(find("#result"), minorUnits === undefined
    ? `${unrounded.text}\u00a0${conversion.to}`
    : formatMoney(conversion.result, conversion.to, Number(minorUnits)));
  find("#result").title = rounding ? `Rounded ${rounding}` : "";
  setText(find("#result-amount"), `${formatMoney(conversion.amount, conversion.from)} ${minorUnits === undefined ? unrounded.sign : "="}`);
  setText(find("#result-note"), `1\u00a0${conversion.from} ${rate.sign} ${rate.text}\u00a0${conversion.to}`);
  setChildren(find("#result-date"), [
    new Text(date ? `Rates of ${formatDay(date)}` : "The date of these rates is not known."),
    ...warningLabel(date ? ageIfOld(date, day) : ""),
    ...retired.flatMap((symbol) => warningLabel(`${symbol} is retired`)),
  ]);
  setText(find("#result-remark"), remark);
}

/** @param {unknown} message a text or an Error */
function showMessage(message) {
  for (const part of ["#result", "#result-amount", "#result-date", "#result-remark"]) setText(find(part), "");
  setText(find("#result-note"), message);
}
