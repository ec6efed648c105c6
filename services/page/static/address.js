// Keeps what the user has chosen in the URL's fragment, so that a reload or a link shows the same view.

import { throttle } from "./throttle.js";

const choices = new URLSearchParams(location.hash.slice(1));

// The panels read the choices when they start, so a fragment that the user edits needs a new start.
addEventListener("hashchange", () => location.reload());

/** Safari throws an error if the URL is replaced more than about three times a second. */
const save = throttle(350, () => history.replaceState(null, "", `#${choices}`));

/** @param {string} name */
export function recall(name) {
  return choices.get(name) ?? "";
}

/**
 * @param {string} name
 * @param {string} value "" forgets the choice
 */
export function remember(name, value) {
  if (value === recall(name)) return;
  if (value) choices.set(name, value);
  else choices.delete(name);
  save();
}
