// The HTTP client. Paths are relative, so the page also works under a proxy's path prefix.

import { openDialog } from "./dialog.js";
import { find } from "./dom.js";

/** This is longer than any of the service's own timeouts, because the service's errors are more informative. */
const timeoutMs = 40_000;

/** How long to wait before trying again after a temporary failure. */
export const retryDelayMs = 2000;

/** The bearer token. It is kept only in memory. */
let token = "";

/** An error response from the service. Its message is the service's, written as a sentence. */
export class HTTPError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(`${message.charAt(0).toUpperCase()}${message.slice(1)}.`);
    this.status = status;
  }
}

/** The service gave no response, or a proxy gave one in its place. */
class Unreachable extends Error {}

/**
 * Reports whether the same request may succeed later.
 * @param {unknown} error
 */
export function isTemporary(error) {
  return error instanceof Unreachable || (error instanceof HTTPError && error.status >= 500);
}

/** Matches a JSON string or number. Strings are matched so that the digits inside them are not taken for numbers. */
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Parses JSON, but returns each number as a string, since a float would lose digits of a rate.
 * @param {string} json
 * @returns {any}
 */
export function parseExact(json) {
  const numbersQuoted = json.replace(stringOrNumber, (match) => (match[0] === '"' ? match : `"${match}"`));
  return JSON.parse(numbersQuoted);
}

/** @param {string} symbol */
export function currencyPath(symbol) {
  return `currencies/${encodeURIComponent(symbol)}`;
}

/**
 * Sends a GET request and returns the body, parsed by parseExact. An error response throws an HTTPError.
 * @param {string} path
 */
export async function read(path) {
  return parseResponse(await send(path, {}));
}

/**
 * Is like read, but also returns the response's ETag.
 * @param {string} path
 */
export async function readTagged(path) {
  const response = await send(path, { cache: "no-store" });
  // A proxy that compresses a response marks its tag as weak, and If-Match accepts no weak tag.
  return { body: parseResponse(response), tag: response.tag.replace(/^W\//, "") };
}

/**
 * Sends a write. If the service requires a token, this asks the user for it and tries again.
 * @param {string} method
 * @param {string} path
 * @param {string} [body]
 * @param {Record<string, string>} [headers]
 */
export async function write(method, path, body, headers = {}) {
  for (;;) {
    const response = await send(path, { method, body, headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers });
    if (response.status !== 401) return parseResponse(response);
    await askForToken();
  }
}

/** Sets the token from a dialog. It throws an error if the user cancels. */
async function askForToken() {
  const field = find("#token", HTMLInputElement);
  const initialError = token ? "The service refused that token." : "";
  const saveToken = () => {
    if (/[^ -~]/.test(field.value)) throw new Error("A browser can send only a token of plain ASCII characters.");
    token = field.value.trim();
  };
  token = "";
  await openDialog("#token-dialog", saveToken, initialError);
  field.value = "";
  if (!token) throw new Error("Nothing was changed: writes need the token.");
}

/**
 * @param {string} path
 * @param {RequestInit} request
 */
async function send(path, request) {
  try {
    const response = await fetch(path, { ...request, signal: AbortSignal.timeout(timeoutMs) });
    return { status: response.status, text: await response.text(), tag: response.headers.get("ETag") ?? "" };
  } catch {
    throw new Unreachable(`The service does not answer${request.method ? ", so it is not known whether this was saved" : ""}.`);
  }
}

/** @param {{status: number, text: string}} response */
function parseResponse({ status, text }) {
  let body;
  try {
    body = parseExact(text);
  } catch {
    throw new Unreachable(`The answer, with status ${status}, is not JSON.`); // This is usually a proxy's error page.
  }
  if (status === 200) return body;
  throw new HTTPError(status, String(body?.message ?? `the service answered ${status}`));
}
