package main

import (
	"bytes"
	"os"
	"path/filepath"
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

func TestABadRowIsNamed(t *testing.T) {
	_, err := loadCorpus(writeSources(t, "positive\t5\tfine\ngood\t5\tfine\n"))
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestBalancedAccuracyCountsNeutralAsWrong(t *testing.T) {
	examples := []example{
		{text: "good", label: sentiment.Positive}, {text: "bad", label: sentiment.Negative},
		{text: "poor", label: sentiment.Negative}, {text: "meh", label: sentiment.Negative}, {text: "not good", label: sentiment.Negative},
	}
	if got := balancedAccuracy(keywordBaseline, examples); got != 75 {
		t.Errorf("got %v, want 75", got)
	}
}
