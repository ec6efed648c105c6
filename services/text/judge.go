package text

import (
	"heaviside/services/text/blocklist"
	"heaviside/services/text/rating"
	"heaviside/services/text/sentiment"
)

// A judgement has either a review's sentiment, or the reason for its rejection.
type judgement struct {
	Sentiment sentiment.Label `json:"sentiment,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	// Judged is false, and Language is set, for a review that is Neutral only because it is not in English.
	Judged   *bool  `json:"judged,omitempty"`
	Language string `json:"language,omitempty"`
}

// judge depends only on its arguments, so the send route can tell the sender what the pipeline will decide.
// The title and the text can each be empty, and stars is 0 for a review without any.
func judge(blockList *blocklist.List, title, text string, stars rating.Stars) judgement {
	if title != "" {
		text = title + "\n\n" + text // every reader of the text ends a sentence at an empty line
	}
	if word, found := blockList.Find(text); found {
		return judgement{Reason: "inappropriate language: " + word}
	}
	if stars == 0 {
		stars = rating.InText(text)
	}
	if stars != 0 {
		return judgement{Sentiment: stars.Label()}
	}
	return judgement{Sentiment: sentiment.Embedded().Judge(text)}
}
