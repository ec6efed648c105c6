// The history panel, which charts the selected currency's past rates.

import { HTTPError, currencyPath, read } from "./api.js";
import { newChart } from "./chart.js";
import { find, setChildren, setText } from "./dom.js";
import { decimalElement, formatCount } from "./format.js";
import { store, subscribe } from "./store.js";
import { poll } from "./throttle.js";

/** @typedef {{time: string, rate: string | null, base: string, source: string}} Point */

/** This is about one point for each pixel. The service downsamples a range that has more. */
const maxPoints = 600;

/** How long to give the history service to record a change before asking for it. */
const recordingDelayMs = 1000;

const plot = find("#chart");

/** @type {uPlot} */
let chart;
/** @type {Point[]} */
let points = [];
/** The index of the point under the cursor. @type {number | null} */
let hoveredIndex = null;

export function startHistory() {
  chart = newChart(plot, hoverPoint);
  plot.onkeydown = moveCursorByKey;
  plot.onblur = () => chart.setCursor({ left: -10, top: -10 }); // A position outside the chart hides the cursor.
  const reload = poll(10_000, load); // An import can add past days without changing any current rate, so no event reports it.
  const restart = () => {
    setText(find("#history-pair"), store.selected && store.base ? `${store.selected} per 1 ${store.base}` : store.selected);
    hoveredIndex = null;
    draw([], "Loading…");
    reload();
  };
  find("#ranges").onchange = restart;
  subscribe("selection", restart);
  let reloadTimer = 0;
  subscribe("rates", (changed) => {
    if (!changed.has(store.selected)) return;
    drawReadout();
    if (reloadTimer) return;
    reloadTimer = setTimeout(() => {
      reloadTimer = 0;
      reload();
    }, recordingDelayMs);
  });
}

function selection() {
  return { symbol: store.selected, days: find("#ranges :checked", HTMLInputElement).value };
}

async function load() {
  const { symbol, days } = selection();
  if (!symbol) return draw([], "A currency’s history appears here once it has a rate.");
  const query = new URLSearchParams({ points: String(maxPoints) });
  if (days) query.set("from", new Date(Date.now() - Number(days) * 86_400_000).toISOString());
  /** @type {Point[]} */
  let newPoints = [];
  /** @type {unknown} */
  let emptyMessage = `${symbol} did not change in this range.`;
  try {
    /** @type {{base: string, points: Point[]}} */
    const series = await read(`${currencyPath(symbol)}/history?${query}`);
    newPoints = series.points.filter((point) => point.base === series.base);
  } catch (error) {
    const notFound = error instanceof HTTPError && error.status === 404;
    emptyMessage = notFound ? `${symbol} has no history yet.` : error;
  }
  // The user may have selected something else while the request was in flight.
  if (selection().symbol === symbol && selection().days === days) draw(newPoints, emptyMessage);
}

/**
 * @param {Point[]} newPoints
 * @param {unknown} emptyMessage a text or an Error, which is shown if there are no points
 */
function draw(newPoints, emptyMessage) {
  points = newPoints;
  const empty = find("#history-empty");
  setText(empty, emptyMessage);
  empty.hidden = points.length > 0;
  plot.style.visibility = points.length ? "" : "hidden";
  plot.ariaLabel = `A chart of ${formatCount(points.length, "rate")} of ${store.selected}`;
  const times = points.map((point) => Date.parse(point.time) / 1000);
  const rates = points.map((point) => (point.rate === null ? null : Number(point.rate)));
  if (points.length) {
    // The last rate is still in effect, so its line is extended to the present.
    times.push(Math.max(Date.now() / 1000, times[times.length - 1] + 5));
    rates.push(rates[rates.length - 1]);
  }
  chart.setData([times, rates]);
  drawReadout();
}

/** @param {KeyboardEvent} event */
function moveCursorByKey(event) {
  const current = hoveredIndex ?? points.length;
  const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(wanted, points.length));
  chart.setCursor({ left: chart.valToPos(chart.data[0][index], "x") + 0.01, top: 0 });
  hoverPoint(index); // Several points can share a pixel, so the cursor's position may not identify this one.
}

/** @param {number | null} index */
function hoverPoint(index) {
  hoveredIndex = index;
  drawReadout();
}

/** Shows the point under the cursor, or else the live rate. */
function drawReadout() {
  const point = hoveredIndex === null ? undefined : points[hoveredIndex];
  const rate = point ? point.rate : store.rates.get(store.selected);
  setChildren(find("#history-rate"), rate ? [decimalElement(rate)] : []);
  const liveCaption = rate ? "latest" : "";
  setText(find("#history-time"), point ? describePoint(point) : liveCaption);
  plot.ariaValueMax = String(points.length);
  plot.ariaValueNow = String(hoveredIndex ?? points.length);
  plot.ariaValueText = find(".reading").textContent;
}

/** @param {Point} point */
function describePoint({ time, rate, source }) {
  const when = new Date(time);
  if (source === "published") return `published ${when.toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" })}`;
  const verb = rate === null ? "deleted" : "set";
  return `${verb} ${when.toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" })}`;
}
