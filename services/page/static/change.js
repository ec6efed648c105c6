// Writes one rate, on condition that it still is what the user saw.
// A write does not update the page directly. The change appears when it has come through the pipeline.

import { HTTPError, currencyPath, readTagged, write } from "./api.js";
import { Objection } from "./dialog.js";
import { formatDecimal } from "./number.js";
import { sleep } from "./throttle.js";

/**
 * @typedef {object} Change
 * @property {string} symbol
 * @property {string | undefined} seen the rate that the user saw, or undefined if there was none
 * @property {string | undefined} rate the new rate, or undefined for a delete
 * @property {string} reason
 * @property {boolean} [force] whether to pass the service's --max-change
 */

/** After a 412, the other user's write may still be on its way to the reader. It is looked for this many times. */
const conflictReads = 12;
const conflictPauseMs = 250;

/**
 * Sends a change. It throws an Objection if someone else changed the rate first, or if the move is larger than the service allows.
 * @param {Change} change
 */
export async function sendChange(change) {
  const { symbol, seen, rate, reason, force } = change;
  /** @type {Record<string, string>} */
  let condition = { "If-None-Match": "*" };
  if (seen !== undefined) {
    const current = await readRate(symbol);
    if (current.rate !== seen) throw conflict(change, current.rate);
    condition = { "If-Match": current.tag };
  }
  const query = new URLSearchParams({ ...(reason && { reason }), ...(force && { force: "true" }) });
  const path = `${currencyPath(symbol)}?${query}`;
  try {
    if (rate === undefined) await write("DELETE", path, undefined, condition);
    else await write("PUT", path, JSON.stringify({ rate }), condition);
  } catch (error) {
    throw error instanceof HTTPError ? await explain(change, error) : error;
  }
}

/**
 * @param {string} symbol
 * @returns {Promise<{rate: string | undefined, tag: string}>}
 */
async function readRate(symbol) {
  try {
    const { body, tag } = await readTagged(currencyPath(symbol));
    return { rate: body.rate, tag };
  } catch (error) {
    if (error instanceof HTTPError && error.status === 404) return { rate: undefined, tag: "" };
    throw error;
  }
}

/**
 * Turns the service's refusal into the user's terms.
 * @param {Change} change
 * @param {HTTPError} error
 */
async function explain(change, error) {
  const { symbol, seen, rate, force } = change;
  if (error.status === 422 && seen && rate && !force) {
    const message = `From ${formatDecimal(seen)} to ${formatDecimal(rate)} is a larger move than the service allows. Check it for a typing error.`;
    return new Objection(message, "Save anyway", () => sendChange({ ...change, force: true }));
  }
  if (error.status !== 412) return error;
  for (let i = 0; i < conflictReads; i++) {
    const current = await readRate(symbol);
    if (current.rate !== seen) return conflict(change, current.rate);
    await sleep(conflictPauseMs);
  }
  return new Error(`Someone else has changed ${symbol}, so nothing was saved. Their change has not reached this page yet.`);
}

/**
 * @param {Change} change
 * @param {string | undefined} theirs the rate as it now is
 */
function conflict(change, theirs) {
  const { symbol, seen, rate } = change;
  const overrule = () => sendChange({ ...change, seen: theirs, force: false });
  if (theirs === undefined) {
    if (rate === undefined) return new Error(`Someone else has already deleted ${symbol}.`);
    return new Objection(`Someone else has deleted ${symbol}, so nothing was saved.`, "Add it again", overrule);
  }
  const message = seen === undefined
    ? `${symbol} already has a rate, ${formatDecimal(theirs)}.`
    : `Someone else has changed ${symbol} from ${formatDecimal(seen)} to ${formatDecimal(theirs)}.`;
  return new Objection(message, rate === undefined ? "Delete anyway" : "Replace it", overrule);
}
