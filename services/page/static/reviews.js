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

async function send() {
  const field = find("#review-text", HTMLTextAreaElement);
  const status = find("#review-status");
  const button = find("#review-send");
  const text = field.value;
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  setText(status, "Sending…");
  try {
    /** @type {{sentiment?: string, reason?: string}} */
    const { sentiment, reason } = await write("POST", "api/reviews/send", JSON.stringify({ text: text.trim() }));
    // A rejected review stays in the field, to be reworded.
    if (reason) throw new Error(`Your review was rejected for ${reason}.`);
    // The user may have gone on typing, so only what was sent is removed.
    if (field.value.startsWith(text)) field.setRangeText("", 0, text.length);
    const verdict = `Your review was judged ${sentiment}.`;
    await countWords(text).catch((error) => {
      throw new Error(`${verdict} Its words were not counted. ${error.message}`);
    });
    setText(status, verdict);
  } catch (error) {
    setText(status, error);
  }
  button.ariaDisabled = null;
}

/** Matches a script or style with its content, an HTML comment, tag or entity, a BBCode tag, or a URL. */
const markup = /<(script|style)\b[^]*?<\/\1>|<!--[^]*?-->|<\/?[a-z][^<>]*>|&#?\w+;|\[\/?(?:[biu]|url|img|quote)\b[^[\]]*\]|\b(?:https?:\/\/|www\.)[^\s<]+/gi;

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
  setText(find("#reviews-note"), total ? `${formatCount(total, "review")} judged` : "None judged yet");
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
