package text

import (
	"heaviside/services/text/blocklist"
	"heaviside/services/text/sentiment"
)

// A judgement has either a review's sentiment, or the reason for its rejection.
type judgement struct {
	Sentiment sentiment.Label `json:"sentiment,omitempty"`
	Reason    string          `json:"reason,omitempty"`
}

// judge depends only on its arguments, so the send route can tell the sender what the pipeline will decide.
func judge(blockList *blocklist.List, text string) judgement {
	if word, found := blockList.Find(text); found {
		return judgement{Reason: "inappropriate language: " + word}
	}
	return judgement{Sentiment: sentiment.Embedded().Judge(text)}
}
