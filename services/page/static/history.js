// The history panel. It charts the selected currency's past rates, reads out one of them, and lists the changes.

import { recall, remember } from "./address.js";
import { HTTPError, isTemporary, retryDelayMs } from "./api.js";
import { newChart } from "./chart.js";
import { createElement, find, setChildren, setText } from "./dom.js";
import { dayMs, dayOf, decimalElement, formatCount, formatDay, formatTime, warningLabel } from "./format.js";
import { formatDecimal, roundRate } from "./number.js";
import { describeEvent, describeOrigin, readSeries } from "./points.js";
import { chooseDay, store, subscribe } from "./store.js";
import { poll, postpone } from "./throttle.js";

/** @import {Point, Series} from "./points.js" */

/** How long to give the history service to record a change before asking for it. */
const recordingDelayMs = 1000;

const maxListedChanges = 100;

const plot = find("#chart");

/** @type {Series} */
const noSeries = { points: [], thinned: false };

/** @type {uPlot} */
let chart;
/** The selected range. */
let range = noSeries;
/** The points on the chart, which begin with the one in force at the start of the range. @type {Point[]} */
let points = [];
/** The chosen day, or the error that kept it from being read. It is undefined until either is known. @type {Series | Error | undefined} */
let chosen;
/** The index of the point under the cursor. @type {number | null} */
let hoveredIndex = null;

/** An import can add past days without changing any current rate, so no event reports it. */
const reloadIntervalMs = 10_000;

export function startHistory() {
  chart = newChart(plot, { onHover: hoverPoint, onPick: pickTime, markedTime: () => Date.parse(store.day) / 1000 });
  plot.onkeydown = handleKey;
  plot.onblur = hideCursor;
  for (const option of find("#ranges").querySelectorAll("input")) option.checked ||= option.value === recall("range");
  const reloadRange = poll(reloadIntervalMs, () => loadRange(retry));
  const reloadDay = poll(reloadIntervalMs, () => loadDay(retry));
  const reload = () => Promise.all([reloadRange(), reloadDay()]);
  const reloadSoon = postpone(recordingDelayMs, reload);
  const retryLater = postpone(retryDelayMs, reload);
  /** @param {unknown} error */
  function retry(error) {
    if (isTemporary(error)) retryLater();
  }

  const restartRange = () => {
    setText(find("#history-pair"), store.selected && store.base ? `${store.selected} per 1 ${store.base}` : store.selected);
    hoveredIndex = null;
    drawRange(noSeries, "Loading…");
    reloadRange();
  };
  const restartDay = () => {
    chosen = undefined;
    hideCursor();
    chart.redraw(false);
    drawChanges();
    reloadDay();
  };
  find("#ranges").onchange = () => {
    remember("range", selectedRange());
    restartRange();
  };
  subscribe("selection", restartRange);
  subscribe("selection", restartDay);
  subscribe("day", restartDay);
  subscribe("dates", drawReading);
  subscribe("rates", (changed) => {
    if (!changed.has(store.selected)) return;
    drawReading();
    reloadSoon();
  });
}

/** Returns a number of days, or "all". */
function selectedRange() {
  return find("#ranges :checked", HTMLInputElement).value;
}

function rangeStartMs() {
  return selectedRange() === "all" ? -Infinity : Date.now() - Number(selectedRange()) * dayMs;
}

const isNotFound = (/** @type {unknown} */ error) => error instanceof HTTPError && error.status === 404;

/** @param {(error: unknown) => void} onFailure */
async function loadRange(onFailure) {
  const [symbol, days] = [store.selected, selectedRange()];
  if (!symbol) return drawRange(noSeries, "A currency’s history appears here once it has a rate.");
  let series = noSeries;
  /** @type {unknown} */
  let emptyMessage = `${symbol} had no rate in this range. Choose a longer one.`;
  try {
    series = await readSeries(symbol, days === "all" ? {} : { from: new Date(rangeStartMs()).toISOString() });
  } catch (error) {
    emptyMessage = isNotFound(error) ? `${symbol} has no history yet.` : error;
    onFailure(error);
  }
  // The user may have selected something else while the request was in flight.
  if (store.selected === symbol && selectedRange() === days) drawRange(series, emptyMessage);
}

/**
 * Reads the chosen day by itself, because the chart may be thinned or may not reach that far.
 * @param {(error: unknown) => void} onFailure
 */
async function loadDay(onFailure) {
  const { selected: symbol, day } = store;
  if (!symbol || !day) return;
  const series = await readSeries(symbol, { from: day, to: day }).catch((error) => {
    onFailure(error);
    return isNotFound(error) ? noSeries : /** @type {Error} */ (error);
  });
  if (store.selected !== symbol || store.day !== day) return;
  chosen = series;
  drawReading();
  drawChanges();
}

/**
 * @param {Series} series
 * @param {unknown} emptyMessage a text or an Error, which is shown if there are no points
 */
function drawRange(series, emptyMessage) {
  // The history of a currency that is no longer published just stops, so its last point is not in force for ever.
  const isLive = store.rates.has(store.selected) || store.selected === store.base;
  const carriedIn = series.previous?.rate && (isLive || series.points.length) ? [series.previous] : [];
  range = series;
  points = [...carriedIn, ...series.points];
  const empty = find("#history-empty");
  setText(empty, emptyMessage);
  empty.hidden = points.length > 0;
  find("#history-thinned").hidden = !series.thinned;
  plot.style.visibility = points.length ? "" : "hidden";
  plot.ariaLabel = `A chart of ${formatCount(points.length, "rate")} of ${store.selected}`;
  const startMs = rangeStartMs();
  const times = points.map((point) => Math.max(Date.parse(point.time), startMs) / 1000);
  const rates = points.map((point) => (point.rate === null ? null : Number(point.rate)));
  if (points.length) {
    // The last point needs a step of its own, which for a live rate reaches the present.
    times.push(Math.max(isLive ? Date.now() / 1000 : 0, times[times.length - 1] + 5));
    rates.push(rates[rates.length - 1]);
  }
  chart.setData([times, rates]);
  drawReading();
  drawChanges();
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const current = hoveredIndex ?? points.length;
  if (event.key === "Enter") return points[current] ? pickTime(chart.data[0][current]) : chooseDay("");
  const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(wanted, points.length));
  chart.setCursor({ left: chart.valToPos(chart.data[0][index], "x") + 0.01, top: 0 });
  hoverPoint(index); // Several points can share a pixel, so the cursor's position may not identify this one.
}

/** @param {number} unixSeconds */
function pickTime(unixSeconds) {
  chooseDay(dayOf(Math.min(unixSeconds * 1000, Date.now())));
}

function hideCursor() {
  chart.setCursor({ left: -10, top: -10 }); // A position outside the chart hides the cursor.
  hoverPoint(null);
}

/** @param {number | null} index */
function hoverPoint(index) {
  hoveredIndex = index;
  drawReading();
}

/**
 * Returns what to read out: the point under the cursor, or else the chosen day, or else the live rate.
 * @returns {{rate?: string | null, caption: string | Error, retired?: boolean}}
 */
function currentReading() {
  const describe = (/** @type {Point} */ point) => `${describeEvent(point)} ${describeOrigin(point)}`.trim();
  const hovered = hoveredIndex === null ? undefined : points[hoveredIndex];
  if (hovered) return { rate: hovered.rate, caption: describe(hovered) };
  if (!store.selected) return { caption: "" };
  if (!store.day) {
    const rate = store.rates.get(store.selected);
    return { rate, caption: rate ? "latest" : "no current rate", retired: store.retired.has(store.selected) };
  }
  if (!chosen || chosen instanceof Error) return { caption: chosen ?? "Loading…" };
  const point = chosen.points.at(-1) ?? chosen.previous;
  if (!point) return { caption: `no rate on ${formatDay(store.day)}` };
  return { rate: point.rate, caption: chosen.points.length ? describe(point) : `on ${formatDay(store.day)}, as ${describe(point)}` };
}

function drawReading() {
  const { rate, caption, retired } = currentReading();
  const figure = find("#history-rate");
  const rounded = rate ? roundRate(rate) : { sign: "=", text: "" };
  setText(figure, rounded.sign === "=" ? rounded.text : `≈\u00a0${rounded.text}`);
  figure.title = rate ? formatDecimal(rate) : "";
  setText(find("#history-time"), caption);
  setChildren(find("#history-warning"), warningLabel(retired ? "retired" : ""));
  plot.ariaValueMax = String(points.length);
  plot.ariaValueNow = String(hoveredIndex ?? points.length);
  plot.ariaValueText = find(".reading").textContent;
}

/** Lists the changes of the chosen day, or else of the range, newest first. */
function drawChanges() {
  const series = store.day ? chosen : range;
  const known = series && !(series instanceof Error) ? series : noSeries;
  const changes = known.points.filter((point) => point.source !== "published");
  const some = known.thinned || changes.length > maxListedChanges ? "Some changes" : "Changes";
  find("#origins").hidden = changes.length === 0;
  setText(find("#origins-title"), store.day ? `${some} on ${formatDay(store.day)}` : `${some} in this range`);
  setChildren(find("#origin-list"), changes.slice(-maxListedChanges).reverse().map(changeItem));
}

/** @param {Point} point */
function changeItem(point) {
  return createElement("li", "",
    createElement("span", "note", formatTime(point.time)),
    createElement("span", "value", point.rate === null ? "deleted" : decimalElement(point.rate)),
    createElement("bdi", "origin", describeOrigin(point)));
}
