package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jonreiter/govader"

	"heaviside/services/text/sentiment"
)

// A classifier is the model, or one of the baselines that it is compared with.
type classifier func(text string) sentiment.Label

// reportAccuracy scores a model on each of the files, beside two baselines.
func reportAccuracy(model sentiment.Model, paths []string) (string, error) {
	var table strings.Builder
	table.WriteString("Balanced accuracy in percent, with Neutral counted as wrong:\n\n")
	table.WriteString("| File | Model | govader | Keywords | Positive reviews that the model calls Negative |\n")
	table.WriteString("| --- | --- | --- | --- | --- |\n")
	vader := newVaderBaseline()
	for _, path := range paths {
		rows, err := readRows(path)
		if err != nil {
			return "", err
		}
		results := classifyAll(model.Judge, rows)
		fmt.Fprintf(&table, "| %s | %.1f | %.1f | %.1f | %.1f |\n", filepath.Base(path), results.balancedAccuracy(),
			classifyAll(vader, rows).balancedAccuracy(), classifyAll(keywordBaseline, rows).balancedAccuracy(),
			results.percent(sentiment.Positive, sentiment.Negative))
	}
	return strings.ReplaceAll(table.String(), "NaN", "-"), nil // A file of positive reviews alone has no balanced accuracy.
}

// reportFacts trains a model without every third fact, and says how many of those it calls Neutral.
func reportFacts(data *corpus) string {
	var training []example
	var heldOut []row
	for i, example := range data.examples {
		if example.source == facts && i%3 == 0 {
			heldOut = append(heldOut, example.row)
		} else {
			training = append(training, example)
		}
	}
	results := classifyAll(sentiment.NewModel(train(data.featureNames, training)).Judge, heldOut)
	return fmt.Sprintf("Of %d texts with no opinion, left out of training, %.0f%% are Neutral.\n",
		len(heldOut), results.percent(sentiment.Neutral, sentiment.Neutral))
}

// A confusion counts rows by their label, and then by a classifier's answer.
type confusion map[sentiment.Label]map[sentiment.Label]float64

func classifyAll(classify classifier, rows []row) confusion {
	counts := confusion{sentiment.Positive: {}, sentiment.Negative: {}, sentiment.Neutral: {}}
	for _, row := range rows {
		counts[row.label][classify(row.text)]++
	}
	return counts
}

// percent returns the share of the rows with a label that got an answer.
func (c confusion) percent(label, answer sentiment.Label) float64 {
	answers := c[label]
	return 100 * answers[answer] / (answers[sentiment.Positive] + answers[sentiment.Negative] + answers[sentiment.Neutral])
}

// balancedAccuracy is the mean of the recalls on positive and negative rows, in percent.
func (c confusion) balancedAccuracy() float64 {
	return (c.percent(sentiment.Positive, sentiment.Positive) + c.percent(sentiment.Negative, sentiment.Negative)) / 2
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
