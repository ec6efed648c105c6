package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jonreiter/govader"

	"heaviside/services/text/sentiment"
)

// A classifier is the model, or one of the baselines that it is compared with.
type classifier func(text string) sentiment.Label

// report scores each source with a model that was trained without that source, beside two baselines.
// Each of those models is also trained without a third of the facts, and is then tested on that third.
func report(data *corpus) string {
	var table strings.Builder
	table.WriteString("Balanced accuracy in percent, with Neutral counted as wrong:\n\n")
	table.WriteString("| File left out | Model | govader | Keywords |\n| --- | --- | --- | --- |\n")
	vader := newVaderBaseline()
	var testedFacts, neutralFacts int
	for heldOut, source := range sources {
		training, test, testFacts := data.split(heldOut)
		model := sentiment.NewModel(train(data.featureNames, training))
		fmt.Fprintf(&table, "| %s | %.1f | %.1f | %.1f |\n", source.file,
			balancedAccuracy(model.Judge, test), balancedAccuracy(vader, test), balancedAccuracy(keywordBaseline, test))
		for _, fact := range testFacts {
			testedFacts++
			if model.Judge(fact.text) == sentiment.Neutral {
				neutralFacts++
			}
		}
	}
	fmt.Fprintf(&table, "\nTexts with no opinion, left out of training: %d of %d are Neutral.\n", neutralFacts, testedFacts)
	return table.String()
}

// split holds out one source, and the third of the facts that goes with it.
func (c *corpus) split(heldOut int) (training, test, testFacts []example) {
	for i, example := range c.examples {
		switch {
		case example.source == heldOut:
			test = append(test, example)
		case example.source == factsSource && i%len(sources) == heldOut:
			testFacts = append(testFacts, example)
		default:
			training = append(training, example)
		}
	}
	return training, test, testFacts
}

// balancedAccuracy is the mean of the recalls on positive and negative examples, in percent.
func balancedAccuracy(classify classifier, examples []example) float64 {
	correct := map[sentiment.Label]float64{}
	total := map[sentiment.Label]float64{}
	for _, example := range examples {
		total[example.label]++
		if classify(example.text) == example.label {
			correct[example.label]++
		}
	}
	positiveRecall := correct[sentiment.Positive] / total[sentiment.Positive]
	negativeRecall := correct[sentiment.Negative] / total[sentiment.Negative]
	return 100 * (positiveRecall + negativeRecall) / 2
}

// newVaderBaseline returns govader, with the thresholds that VADER's authors give.
func newVaderBaseline() classifier {
	analyzer := govader.NewSentimentIntensityAnalyzer()
	return func(text string) sentiment.Label {
		score := analyzer.PolarityScores(text).Compound
		switch {
		case score >= 0.05:
			return sentiment.Positive
		case score <= -0.05:
			return sentiment.Negative
		default:
			return sentiment.Neutral
		}
	}
}

// keywordBaseline looks for a few fixed keywords, as the tutorial version of this pipeline does.
func keywordBaseline(text string) sentiment.Label {
	text = strings.ToLower(text)
	containsAny := func(keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(keyword string) bool { return strings.Contains(text, keyword) })
	}
	switch {
	case containsAny("good", "great", "excellent"):
		return sentiment.Positive
	case containsAny("bad", "horrible", "terrible", "awful", "poor", "stupid"):
		return sentiment.Negative
	default:
		return sentiment.Neutral
	}
}
