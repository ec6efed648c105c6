package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heaviside/services/text/sentiment"
)

// writeSources returns a folder in which every source has these rows.
func writeSources(t *testing.T, rows string) string {
	t.Helper()
	dir := t.TempDir()
	for _, s := range sources {
		if err := os.WriteFile(filepath.Join(dir, s.file), []byte(rows), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestTrainingLearnsNewWordsAndIsReproducible(t *testing.T) {
	dir := writeSources(t, strings.Repeat("positive\t5\tvery zorpy\nnegative\t1\tvery blicky\nneutral\t3\tblicky\n", 10))
	var files [2]bytes.Buffer
	for i := range files {
		data, err := loadCorpus(dir)
		if err != nil {
			t.Fatal(err)
		}
		model := train(data.featureNames, data.examples)
		labels := map[string]sentiment.Label{"zorpy": sentiment.Positive, "blicky": sentiment.Negative, "a box": sentiment.Neutral}
		for text, want := range labels {
			if got := sentiment.NewModel(model).Judge(text); got != want {
				t.Errorf("Judge(%q) = %s, want %s", text, got, want)
			}
		}
		if err := model.Write(&files[i]); err != nil {
			t.Fatal(err)
		}
	}
	if files[0].String() != files[1].String() {
		t.Error("two runs gave different models")
	}
}

func TestTheModelKeepsOnlyItsBestFeatures(t *testing.T) {
	const total = maxFeatures + 10
	occurrences, polarity := make([]float64, total), make([]float64, total)
	for id := range total {
		occurrences[id], polarity[id] = 1, -float64(id)
	}
	if ids := bestFeatures(occurrences, polarity, make([]float64, total)); len(ids) != maxFeatures || slices.Min(ids) != 10 {
		t.Errorf("kept %d features, from id %d", len(ids), slices.Min(ids))
	}
}

func TestABadRowIsNamed(t *testing.T) {
	_, err := loadCorpus(writeSources(t, "positive\t5\tfine\ngood\t5\tfine\n"))
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestBalancedAccuracyCountsNeutralAsWrong(t *testing.T) {
	rows := []row{
		{text: "good", label: sentiment.Positive}, {text: "bad", label: sentiment.Negative},
		{text: "poor", label: sentiment.Negative}, {text: "meh", label: sentiment.Negative}, {text: "not good", label: sentiment.Negative},
	}
	if got := classifyAll(keywordBaseline, rows).balancedAccuracy(); got != 75 {
		t.Errorf("got %v, want 75", got)
	}
}
