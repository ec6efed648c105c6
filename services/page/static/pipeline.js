// The two panels that poll GET /pipeline: each stage's lag, and the latest row changes.

import { read } from "./api.js";
import { createElement, find, setChildren, setText } from "./dom.js";
import { staleAfterSeconds } from "./feed.js";
import { decimalElement, formatCount, formatDuration } from "./format.js";
import { formatDecimal } from "./number.js";
import { poll } from "./throttle.js";

/**
 * @typedef {{lag_seconds: string | null, count: string}} Stage
 * @typedef {{type: string, time: string, symbol: string, rate?: string, old_symbol?: string, old_rate?: string}} Change
 * @typedef {{stages: Record<string, Stage>, changes: Change[], skipped: boolean, fault?: string}} Pipeline
 */

/** What each stage counts. */
const countedNouns = { updater: "request", tailer: "message", listener: "message", reader: "rate", history: "change" };

export function startPipeline() {
  poll(1000, refresh);
}

async function refresh() {
  try {
    /** @type {Pipeline} */
    const pipeline = await read("pipeline");
    setText(find("#pipeline-note"), "How far each stage may be behind MySQL");
    drawStages(pipeline.stages);
    drawChanges(pipeline);
  } catch (error) {
    setText(find("#pipeline-note"), error);
    drawStages({});
  }
}

/** @param {Record<string, Stage | undefined>} stages */
function drawStages(stages) {
  for (const [name, noun] of Object.entries(countedNouns)) {
    const stage = stages[name];
    setText(find(`#stage-${name} .note`), stage ? formatCount(Number(stage.count), noun) : "–");
    const lag = document.querySelector(`#stage-${name} .lag`);
    if (!(lag instanceof HTMLElement)) continue; // The updater writes to MySQL, so it has no lag.
    const seconds = Number(stage?.lag_seconds ?? NaN);
    if (Number.isNaN(seconds)) {
      lag.dataset.state = "unknown";
      setText(lag, "unknown");
    } else {
      lag.dataset.state = seconds < staleAfterSeconds ? "live" : "stale";
      setText(lag, formatDuration(seconds));
    }
  }
}

/** @param {Pipeline} pipeline */
function drawChanges({ changes, skipped, fault: readError }) {
  const note = skipped ? "Some may be missing: the topic was too busy to read it all" : "The latest on the maxwell topic";
  setText(find("#changes-note"), readError ? new Error(`The ${readError}.`) : note);
  find("#changes-empty").hidden = changes.length > 0;
  setChildren(find("#change-list"), changes.map(changeItem));
}

/** @param {Change} change */
function changeItem({ type, time, symbol, rate, old_symbol: oldSymbol, old_rate: oldRate }) {
  const when = new Date(time);
  const today = when.toDateString() === new Date().toDateString();
  const kind = type === "bootstrap-insert" ? "snapshot" : type;
  const before = createElement("span", "fine", oldRate ? `${formatDecimal(oldRate)} → ` : "");
  return createElement("li", "",
    createElement("span", "note", today ? when.toLocaleTimeString([], { hourCycle: "h23" }) : when.toLocaleDateString()),
    createElement("span", `kind ${kind}`, kind),
    createElement("b", "", oldSymbol ? `${oldSymbol} → ${symbol}` : symbol),
    createElement("span", "values", before, rate ? decimalElement(rate) : ""));
}
