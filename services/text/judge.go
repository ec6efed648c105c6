package text

import (
	"sync"

	"heaviside/services/text/blocklist"
	"heaviside/services/text/language"
	"heaviside/services/text/prose"
	"heaviside/services/text/rating"
	"heaviside/services/text/sentiment"
	"heaviside/services/text/threat"
)

// A judgement has either a review's sentiment, or the reason for its rejection.
type judgement struct {
	Sentiment sentiment.Label `json:"sentiment,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	// Judged is false, and Language is set, for a review that is Neutral only because it is not in English.
	Judged   *bool  `json:"judged,omitempty"`
	Language string `json:"language,omitempty"`
}

// splitTexts keeps the memory of split texts from one review to the next.
var splitTexts = sync.Pool{New: func() any { return new(prose.Text) }}

// judge depends only on its arguments, so the send route can tell the sender what the pipeline will decide.
// The title and the text can each be empty, and stars is 0 for a review without any.
func judge(blockList *blocklist.List, title, text string, stars rating.Stars) judgement {
	if title != "" {
		text = title + "\n\n" + text // every reader of the text ends a sentence at an empty line
	}
	split := splitTexts.Get().(*prose.Text)
	defer splitTexts.Put(split)
	split.Set(text)
	// The threat rules read every text, so that foreign words around an English threat do not hide it.
	if threat.Found(*split) {
		return judgement{Reason: "threat of violence"}
	}
	lang := language.Of(*split)
	if word, found := blockList.FindIn(*split, lang); found {
		return judgement{Reason: "inappropriate language: " + word}
	}
	if stars != 0 {
		return judgement{Sentiment: stars.Label()}
	}
	if lang != language.English {
		return judgement{Sentiment: sentiment.Neutral, Judged: new(false), Language: string(lang)}
	}
	if score := rating.InText(text); score != 0 {
		return judgement{Sentiment: score.Label()}
	}
	return judgement{Sentiment: sentiment.Embedded().Judge(text)}
}
