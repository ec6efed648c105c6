// Command train fits the sentiment model, and reports how it does on data that it has not seen.
//
//	go run ./services/text/sentiment/train FOLDER services/text/sentiment/model.tsv
//
// FOLDER holds the files to train on, and FOLDER/test those to measure on. scripts/train-sentiment prepares them,
// and docs/sentiment.md describes them.
//
// corpus.go reads those files, train.go sets up the regressions that regression.go fits, and report.go measures the result.
package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"heaviside/services/text/sentiment"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: train FOLDER MODEL_FILE")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(dir, modelPath string) error {
	data, err := loadCorpus(dir)
	if err != nil {
		return err
	}
	model := train(data.featureNames, data.examples)
	var file bytes.Buffer
	if err := model.Write(&file); err != nil {
		return err
	}
	if err := os.WriteFile(modelPath, file.Bytes(), 0o644); err != nil {
		return err
	}
	fmt.Printf("Wrote %d features, %d kB, to %s.\n\n", len(model), file.Len()/1000, modelPath)
	fmt.Println(reportFacts(data))
	testFiles, err := filepath.Glob(filepath.Join(dir, "test", "*.tsv"))
	if err != nil || len(testFiles) == 0 {
		return err
	}
	table, err := reportAccuracy(sentiment.NewModel(model), testFiles)
	if err != nil {
		return err
	}
	fmt.Print(table)
	return nil
}
