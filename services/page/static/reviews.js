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

/** Sentiment and the word count are separate pipelines, so the text is sent to both. */
async function send() {
  const field = find("#review-text", HTMLTextAreaElement);
  const status = find("#review-status");
  const button = find("#review-send");
  const text = field.value.trim();
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  setText(status, "Sending…");
  try {
    await write("POST", "api/reviews/send", JSON.stringify({ text }));
    field.value = "";
    await write("POST", "api/words/send", text).catch((error) => {
      throw new Error(`The review was sent, but its words were not. ${error.message}`);
    });
    setText(status, `Sent “${text}”`);
  } catch (error) {
    setText(status, error);
  }
  button.ariaDisabled = null;
}

async function refresh() {
  try {
    const [stats, words] = await Promise.all([read("api/reviews/stats"), read("api/words?top=12")]);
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
    setText(find(`#count-${verdict}`), Number(stats[verdict]).toLocaleString("en"));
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
  const countElement = createElement("span", "fine", Number(count).toLocaleString("en"));
  return createElement("li", "", createElement("bdi", "", word), " ", countElement);
}
