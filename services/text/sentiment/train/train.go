package main

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"heaviside/services/text/sentiment"
)

const (
	// classWeight is the total weight of the examples of one label in one source, before the source's own weight.
	classWeight = 30_000
	// negativeShare tips close calls towards Positive, because satisfied reviewers often spend most of their words on faults.
	negativeShare = 0.85
	// maxFeatures bounds the model's size, so that its table stays in a processor's cache.
	maxFeatures = 32_000
	// lexiconScale eases the L2 penalty on the lexicon's classes, which hold for every kind of product.
	lexiconScale = 3
)

var nonAnswer = regexp.MustCompile(`(?i)^\W*(none|nothing|n/a|not (any|many|much|really)\W*$|` +
	`no(t any)? (real |major |big )?(cons?|problems?|complaints?)\b)|` +
	`\bnone\b|(n't|not|nt|yet to) (really )?(found|find|think of|seen|discovered|had) (any|one)`)

// isNonAnswer reports whether an example is an answer such as "none so far", given as a con or as a pro.
// Its label is the reverse of its meaning, so it is left out of training.
func isNonAnswer(e example) bool {
	return e.source == prosAndCons && len(e.text) <= 60 && nonAnswer.MatchString(e.text)
}

// train fits a model to examples. The same examples always give the same model.
func train(featureNames []string, examples []example) sentiment.Weights {
	examples = slices.DeleteFunc(slices.Clone(examples), isNonAnswer)
	polaritySamples, opinionSamples := makeSamples(examples)
	polarity := regression{scales: leaningScales(featureNames, polaritySamples)}.fit(polaritySamples)
	opinion := regression{scales: evenScales(featureNames), intercept: -sentiment.OpinionThreshold}.fit(opinionSamples)

	model := sentiment.Weights{}
	for _, id := range bestFeatures(countOccurrences(len(featureNames), polaritySamples), polarity, opinion) {
		model[featureNames[id]] = sentiment.Weight{Polarity: round(polarity[id]), Opinion: round(opinion[id])}
	}
	return model
}

// bestFeatures returns the ids of at most maxFeatures features. A feature is worth more for large weights, and for being common.
func bestFeatures(occurrences, polarity, opinion []float64) []int {
	worth := make([]float64, len(occurrences))
	var ids []int
	for id, count := range occurrences {
		worth[id] = math.Sqrt(count) * max(math.Abs(polarity[id]), math.Abs(opinion[id]))
		if worth[id] > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(worth[b], worth[a]) })
	return ids[:min(len(ids), maxFeatures)]
}

// makeSamples gives each example a target and a weight in each of the two regressions.
// A label's total weight in a source does not depend on how many examples it has.
func makeSamples(examples []example) (polarity, opinion []sample) {
	type class struct {
		source source
		label  sentiment.Label
	}
	classSizes := map[class]float64{}
	for _, e := range examples {
		classSizes[class{e.source, e.label}]++
	}
	for i := range examples {
		current := &examples[i]
		weight := current.source.weight * classWeight / classSizes[class{current.source, current.label}]
		if current.source == facts {
			polarity = append(polarity, sample{example: current, target: 0.5, weight: 1})
			opinion = append(opinion, sample{example: current, target: 0, weight: weight})
			continue
		}
		if current.label == sentiment.Positive {
			polarity = append(polarity, sample{example: current, target: 1, weight: weight})
		} else {
			polarity = append(polarity, sample{example: current, target: 0, weight: weight * negativeShare})
		}
		opinion = append(opinion, sample{example: current, target: 1, weight: weight})
	}
	return polarity, opinion
}

// round keeps the two decimals that the model's file keeps, so that the reported figures are those of the stored model.
func round(weight float64) float32 { return float32(math.Round(weight*100) / 100) }

// evenScales returns the scales of a regression that penalises all words alike.
func evenScales(names []string) []float64 {
	scales := make([]float64, len(names))
	for id, name := range names {
		scales[id] = 1
		if sentiment.FromLexicon(name) {
			scales[id] = lexiconScale
		}
	}
	return scales
}

// leaningScales returns scales that penalise a word less, the more it leans to one label by itself (Wang and Manning, 2012).
// A word that is common under both labels then gets almost no weight, and cannot add up to a lean in a long review.
func leaningScales(names []string, samples []sample) []float64 {
	const smoothing, base, slope = 3, 0.2, 1.5
	positive, negative := make([]float64, len(names)), make([]float64, len(names))
	for _, sample := range samples {
		for _, feature := range sample.features {
			positive[feature.id] += sample.weight * sample.target
			negative[feature.id] += sample.weight * (1 - sample.target)
		}
	}
	scales := evenScales(names)
	for id, name := range names {
		if !sentiment.FromLexicon(name) {
			scales[id] = base + slope*math.Abs(math.Log((positive[id]+smoothing)/(negative[id]+smoothing)))
		}
	}
	return scales
}
