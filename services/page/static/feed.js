// Follows the reader's event stream, GET /events. It puts the rates in the store, and shows whether they are live or stale.

import { HTTPError, parseExact, read, retryDelayMs } from "./api.js";
import { find, setText } from "./dom.js";
import { formatDuration } from "./format.js";
import { applyChanges, applySnapshot, setDates, setTable, store } from "./store.js";
import { throttle } from "./throttle.js";

/** The lag at which the rates, or a stage of the pipeline, are shown as stale. */
export const staleAfterSeconds = 5;

/** The reader sends a status every second, so this long with no event means that the connection is dead. */
const idleTimeoutMs = 8000;

const stateLabels = { live: "Live", stale: "Stale", incomplete: "Incomplete", starting: "Starting", disconnected: "Disconnected" };

/** @type {EventSource | undefined} */
let currentStream;
let reconnectTimer = 0;

export function startFeed() {
  document.addEventListener("visibilitychange", connect);
  connect();
}

/** Replaces the stream. A hidden tab has none, because a browser allows only six connections to a host across all tabs. */
function connect() {
  currentStream?.close();
  clearTimeout(reconnectTimer);
  if (document.hidden) return;
  const stream = new EventSource("events");
  currentStream = stream;
  /** @type {(name: string, handle: (data: any) => void) => void} */
  const listen = (name, handle) => stream.addEventListener(name, (event) => {
    resetIdleTimeout();
    handle(parseExact(event.data));
  });
  listen("snapshot", applySnapshot);
  listen("change", (changes) => applyChanges(Object.entries(changes)));
  listen("status", showStatus);
  stream.onerror = () => {
    // The browser reconnects by itself after a broken connection. After an error response it closes the stream instead.
    if (stream.readyState !== EventSource.CLOSED) return showDisconnected();
    explainErrorResponse();
    clearTimeout(reconnectTimer);
    reconnectTimer = setTimeout(connect, retryDelayMs);
  };
  resetIdleTimeout();
}

function resetIdleTimeout() {
  clearTimeout(reconnectTimer);
  reconnectTimer = setTimeout(() => {
    showDisconnected();
    connect();
  }, idleTimeoutMs);
}

/** EventSource does not reveal the body of an error response, so this gets the same message from GET /status. */
async function explainErrorResponse() {
  try {
    await read("status");
  } catch (error) {
    if (error instanceof HTTPError) return showState("starting", error.message);
  }
  showDisconnected();
}

function showDisconnected() {
  const aboutRates = store.loaded ? ", so these are the last rates that it sent" : "";
  showState("disconnected", `The service does not answer${aboutRates}. Trying again…`);
}

/** The page works without knowing the base currency. So a failure here is ignored, and a later status event tries again. */
const loadBase = throttle(5000, async () => {
  if (store.base) return;
  const table = await read("table").catch(() => null);
  if (table) setTable(table.base, Number(table.places));
});

/**
 * @param {{age_seconds: string | null, incomplete?: string, rates_date?: string, oldest_rates_date?: string, retired?: string[]}} status
 */
function showStatus({ age_seconds: age, incomplete, rates_date: newest, oldest_rates_date: oldest, retired }) {
  loadBase();
  setDates(oldest ?? "", newest ?? "", retired ?? []);
  if (age === null) {
    showState("stale", "The age of these rates is not known, because no tailer has reported its progress.");
  } else if (Number(age) >= staleAfterSeconds) {
    const suffix = ` · ${formatDuration(Number(age))}`;
    showState("stale", "These rates may be out of date. The pipeline below shows which stage is behind.", suffix);
  } else if (incomplete) {
    showState("incomplete", `Some rates may be missing: ${incomplete}.`);
  } else {
    showState("live", "");
  }
}

/**
 * Updates the badge in the page's header, and the notice below it.
 * @param {keyof stateLabels} state
 * @param {string} explanation the notice's text; if it is empty, the notice is hidden
 * @param {string} [labelSuffix]
 */
function showState(state, explanation, labelSuffix = "") {
  const badge = find("#state");
  const notice = find("#notice");
  document.body.dataset.feed = state;
  badge.dataset.state = state;
  notice.dataset.state = state;
  setText(badge, stateLabels[state] + labelSuffix);
  setText(notice, explanation);
  notice.hidden = !explanation;
}
