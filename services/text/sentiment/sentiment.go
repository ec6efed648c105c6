// Package sentiment labels English product reviews as positive, negative or neutral, with a small embedded model.
//
// A text is split into tokens (tokens.go), from which [Features] makes features: words, pairs of words, and the classes
// of phrases in a lexicon of opinions. Each is marked if it is negated or only wished for (scope.go). The model is two
// linear scores over those features. The opinion score says whether the text holds an opinion at all, and the polarity
// score says which way it leans. The command in ./train fits both.
//
// Start reading at [Model.Judge].
package sentiment

import (
	_ "embed"
	"sync"

	"heaviside/services/text/hashtable"
)

// Label is the sentiment of a text.
type Label string

// The three labels. A text with no opinion is Neutral, and one with mixed opinions gets the side that it leans to.
const (
	Positive Label = "Positive"
	Negative Label = "Negative"
	Neutral  Label = "Neutral"
)

// OpinionThreshold is the opinion score below which a text is Neutral. It is above zero so
// that a text of unknown words, such as one in another language, is Neutral.
const OpinionThreshold = 1.0

// Model is a set of weights, indexed for fast look-up.
type Model struct{ weights hashtable.Table[Weight] }

// NewModel indexes weights.
func NewModel(weights Weights) Model {
	byHash := make(map[uint64]Weight, len(weights))
	for name, weight := range weights {
		feature := parseFeature(name)
		byHash[feature.hash] = weight
	}
	return Model{weights: hashtable.New(byHash)}
}

// Judge returns the label of text. It is safe for concurrent use.
func (m Model) Judge(text string) Label {
	var polarity, opinion float64
	Features(text, func(feature Feature, value float64) {
		weight := m.weights.Get(feature.hash)
		polarity += value * float64(weight.Polarity)
		opinion += value * float64(weight.Opinion)
	})
	switch {
	case opinion < OpinionThreshold:
		return Neutral
	case polarity < 0:
		return Negative
	default:
		return Positive
	}
}

//go:embed model.tsv
var modelFile string

// Embedded returns the model that ships in the binary. The first call parses it.
var Embedded = sync.OnceValue(func() Model {
	weights, err := parseWeights(modelFile)
	if err != nil {
		panic("sentiment: the embedded model is damaged: " + err.Error())
	}
	return NewModel(weights)
})
