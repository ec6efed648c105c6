// A currency's history as the service sends it, and the words for each of its points.

import { currencyPath, read } from "./api.js";
import { formatDay, formatTime } from "./format.js";

/**
 * @typedef {{via?: string, import?: string, file?: string, reason?: string}} Origin
 * @typedef {{time: string, rate: string | null, base: string, source: string, origin?: Origin}} Point
 * @typedef {{points: Point[], previous?: Point, thinned: boolean}} Series previous is the point in force when the range begins
 */

/** This is about one point for each pixel. The service thins a range that has more. */
const maxPoints = 600;

/**
 * Reads a range of a currency's history. Points from a time when the table had another base currency are left out.
 * @param {string} symbol
 * @param {Record<string, string>} range the parameters from and to
 * @returns {Promise<Series>}
 */
export async function readSeries(symbol, range) {
  /** @type {{base: string, points: Point[], previous?: Point, thinned?: boolean}} */
  const { base, points, previous, thinned = false } =
    await read(`${currencyPath(symbol)}/history?${new URLSearchParams({ points: String(maxPoints), ...range })}`);
  return { points: points.filter((point) => point.base === base), previous: previous?.base === base ? previous : undefined, thinned };
}

/**
 * Says what happened and when, as in "published Jan 31, 2024".
 * @param {Point} point
 */
export function describeEvent({ time, rate, source }) {
  if (source === "published") return `published ${formatDay(time)}`;
  return `${rate === null ? "deleted" : "set"} ${formatTime(time)}`;
}

/**
 * Says where a point came from and why, as in "through the API: “Typo”". It returns "" if that was not recorded.
 * @param {Point} point
 */
export function describeOrigin({ source, origin = {} }) {
  const file = origin.file ? ` of ${origin.file}` : "";
  /** @type {Record<string, string | undefined>} */
  const phrases = { api: "through the API", sql: "by SQL", import: `by an import${file}`, undo: `by undoing an import${file}` };
  const where = phrases[origin.via ?? ""] ?? (source === "snapshot" ? "found by a snapshot" : "");
  return origin.reason ? `${where}: “${origin.reason}”` : where;
}
