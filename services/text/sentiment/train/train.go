package main

import (
	"math"
	"regexp"
	"slices"

	"heaviside/services/text/sentiment"
)

const (
	// classWeight is the total weight of the examples of one label in one source, before the source's own weight.
	classWeight = 10_000
	// factsWeight is the total weight of the texts with no opinion. A higher value keeps
	// more such texts Neutral, and also makes more terse reviews Neutral by mistake.
	factsWeight = 5000
	// minFeatureWeight drops the features from which the model learned nothing.
	minFeatureWeight = 0.1
	// lexiconScale eases the L2 penalty on the lexicon's classes, which hold for every kind of product.
	lexiconScale = 3
	// lexiconShare is the share in the polarity of a second model that sees only the lexicon. Beside the words of a
	// known domain the lexicon is under-trained, and yet in a new domain it is most of the evidence.
	lexiconShare = 0.5
)

var nonAnswer = regexp.MustCompile(`(?i)^\W*(none|nothing|n/a|not (any|many|much|really)\W*$|` +
	`no(t any)? (real |major |big )?(cons?|problems?|complaints?)\b)|` +
	`\bnone\b|(n't|not|nt|yet to) (really )?(found|find|think of|seen|discovered|had) (any|one)`)

// isNonAnswer reports whether an example is an answer such as "none so far", given as a con or as a pro.
// Its label is the reverse of its meaning, so it is left out of training.
func isNonAnswer(e example) bool {
	return e.source == prosAndConsSource && len(e.text) <= 60 && nonAnswer.MatchString(e.text)
}

// train fits a model to examples. The same examples always give the same model.
func train(featureNames []string, examples []example) sentiment.Weights {
	examples = slices.DeleteFunc(slices.Clone(examples), isNonAnswer)
	polaritySamples, opinionSamples := makeSamples(examples)
	polarity := regression{scales: allFeatures(featureNames), perSourceWeights: true}.fit(polaritySamples)
	lexiconPolarity := regression{scales: lexiconFeatures(featureNames)}.fit(polaritySamples)
	opinion := regression{scales: allFeatures(featureNames), intercept: -sentiment.OpinionThreshold}.fit(opinionSamples)

	model := sentiment.Weights{}
	for id, name := range featureNames {
		combinedPolarity := polarity[id] + lexiconShare*lexiconPolarity[id]
		if max(math.Abs(combinedPolarity), math.Abs(opinion[id])) >= minFeatureWeight {
			model[name] = sentiment.Weight{Polarity: round(combinedPolarity), Opinion: round(opinion[id])}
		}
	}
	return model
}

// makeSamples gives each example a target and a weight in each of the two regressions.
// The weights make each label of a source count the same, however many examples it has.
func makeSamples(examples []example) (polarity, opinion []sample) {
	type class struct {
		source int
		label  sentiment.Label
	}
	classSizes := map[class]float64{}
	for _, e := range examples {
		classSizes[class{e.source, e.label}]++
	}
	for i := range examples {
		current := &examples[i]
		classSize := classSizes[class{current.source, current.label}]
		if current.source == factsSource {
			polarity = append(polarity, sample{example: current, target: 0.5, weight: 1})
			opinion = append(opinion, sample{example: current, target: 0, weight: factsWeight / classSize})
			continue
		}
		weight := sources[current.source].weight * classWeight / classSize
		target := 0.0
		if current.label == sentiment.Positive {
			target = 1
		}
		polarity = append(polarity, sample{example: current, target: target, weight: weight})
		opinion = append(opinion, sample{example: current, target: 1, weight: weight})
	}
	return polarity, opinion
}

// round keeps the two decimals that the model's file keeps, so that the reported figures are those of the stored model.
func round(weight float64) float32 { return float32(math.Round(weight*100) / 100) }

// lexiconFeatures returns the scales of a regression that sees only the lexicon's classes.
func lexiconFeatures(names []string) []float64 {
	scales := make([]float64, len(names))
	for id, name := range names {
		if sentiment.FromLexicon(name) {
			scales[id] = lexiconScale
		}
	}
	return scales
}

// allFeatures returns the scales of a regression that also sees words.
func allFeatures(names []string) []float64 {
	scales := lexiconFeatures(names)
	for id, name := range names {
		if !sentiment.FromLexicon(name) {
			scales[id] = 1
		}
	}
	return scales
}
