// The reviews panel: the form that sends a review, the sentiment counts and the top words.

import { read, write } from "./api.js";
import { createElement, find, setChildren, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { poll } from "./throttle.js";

const verdicts = /** @type {const} */ (["positive", "neutral", "negative", "rejected"]);

export function startReviews() {
  poll(1500, refresh);
  find("#review").onsubmit = (event) => {
    event.preventDefault();
    send();
  };
}

/**
 * The Idempotency-Key of the review in the form. It changes only when a review is accepted, so one that is sent again
 * after a lost reply counts once. The service takes the same key with another text for another review.
 */
let idempotencyKey = newKey();

/** A page on plain HTTP has no crypto.randomUUID. */
function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** @typedef {{sentiment?: string, reason?: string, judged?: boolean, language?: string}} Reply */

async function send() {
  const field = find("#review-text", HTMLTextAreaElement);
  const starsField = find("#review-stars", HTMLSelectElement);
  const status = find("#review-status");
  const button = find("#review-send");
  const text = field.value;
  const stars = starsField.value;
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  setText(status, "Sending…");
  try {
    const review = JSON.stringify({ text: text.trim(), stars: stars ? Number(stars) : undefined });
    /** @type {Reply} */
    const reply = await write("POST", "api/reviews/send", review, { "Idempotency-Key": idempotencyKey });
    // A rejected review stays in the field, to be reworded.
    if (reply.reason) throw new Error(`Your review was rejected (${reply.reason}).`);
    idempotencyKey = newKey();
    // The user may have gone on typing, so only what was sent is removed.
    if (field.value.startsWith(text)) field.setRangeText("", 0, text.length);
    if (starsField.value === stars) starsField.value = "";
    const verdict = describeVerdict(reply);
    // Top words knows only English stop words, so those of another language would crowd it.
    if (!reply.language) {
      await countWords(text).catch((error) => {
        throw new Error(`${verdict} Its words were not counted. ${error.message}`);
      });
    }
    setText(status, verdict);
  } catch (error) {
    setText(status, error);
  }
  button.ariaDisabled = null;
}

/** @param {Reply} reply */
function describeVerdict({ sentiment, judged, language }) {
  if (judged !== false) return `Your review was judged ${sentiment}.`;
  const name = language && new Intl.DisplayNames("en", { type: "language", fallback: "none" }).of(language);
  const cause = name ? `seems to be in ${name}` : "does not seem to be in English";
  return `Your review ${cause}, so it was not judged and counts as ${sentiment}. Only English text and stars are judged.`;
}

/** Matches a script or style with its content, an HTML comment, tag or entity, a BBCode tag, a URL, or Markdown's underscores. */
const markup = /<(script|style)\b[^]*?<\/\1>|<!--[^]*?-->|<\/?[a-z][^<>]*>|&#?\w+;|\[\/?(?:[biu]|url|img|quote)\b[^[\]]*\]|\b(?:https?:\/\/|www\.)[^\s<]+|\b_+|_+\b/gi;

/**
 * Sends a review's words to the word count, which is a separate pipeline.
 * @param {string} text
 */
async function countWords(text) {
  const prose = text.replace(markup, " ").trim();
  if (prose) await write("POST", "api/words/send", prose);
}

async function refresh() {
  try {
    const [stats, words] = await Promise.all([read("api/reviews/stats"), read("api/words?top=12&only=content")]);
    drawStats(stats);
    drawWords(words);
  } catch (error) {
    setText(find("#reviews-note"), error);
  }
}

/** @param {Record<verdicts[number], string>} stats */
function drawStats(stats) {
  const total = verdicts.reduce((sum, verdict) => sum + Number(stats[verdict]), 0);
  setText(find("#reviews-note"), total ? formatCount(total, "review") : "None judged yet");
  for (const verdict of verdicts) {
    setText(find(`#count-${verdict}`), Number(stats[verdict]).toLocaleString());
    find(`#share-${verdict}`).style.flexGrow = stats[verdict];
  }
}

/** @param {{word: string, count: string}[]} words */
function drawWords(words) {
  find("#words-empty").hidden = words.length > 0;
  setChildren(find("#words"), words.map(wordItem));
}

/** @param {{word: string, count: string}} entry */
function wordItem({ word, count }) {
  const countElement = createElement("span", "fine", Number(count).toLocaleString());
  return createElement("li", "", createElement("bdi", "", word), " ", countElement);
}
