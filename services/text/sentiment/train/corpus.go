package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"heaviside/services/text/sentiment"
)

// A source is one file of labelled text. Its weight is its share in training, whatever its size.
type source struct {
	file   string
	weight float64
}

// sources are in the folder that the command is given.
var sources = []source{
	{"written.tsv", 2.5},
	prosAndCons,
	{"clothing.tsv", 0.6},
	{"huliu.tsv", 0.2},
	{"film_snippets.tsv", 0.7},
	{"film_reviews.tsv", 0.1},
}

var prosAndCons = source{"pros_cons.tsv", 0.8}

// These two sources are model-written, and are embedded. They have what the others lack.
var (
	// terse has reviews that state a fact and leave the verdict to the reader, such as "Lasted one day" and "No leaks".
	terse = source{"terse.tsv", 0.2}
	// facts has texts with no opinion. A three-star review holds mixed opinions, so the other files' neutral rows are not used.
	// A higher weight keeps more such texts Neutral, and also makes more terse reviews Neutral by mistake.
	facts = source{"facts.txt", 1.5}

	//go:embed terse.tsv
	terseFile string
	//go:embed facts.txt
	factsFile string
)

// A row is one labelled text.
type row struct {
	text  string
	label sentiment.Label
}

// An example is a row with its features.
type example struct {
	row
	source   source
	features []feature
}

// A feature is a [sentiment.Feature], by its id in the corpus, with its value in one example.
type feature struct {
	id    int32
	value float32
}

// A corpus holds all the examples, and numbers their features.
type corpus struct {
	examples []example
	// featureNames is indexed by id, and featureIDs is its inverse.
	featureNames []string
	featureIDs   map[string]int32
}

// loadCorpus reads every source from dir, and adds the embedded ones.
func loadCorpus(dir string) (*corpus, error) {
	data := &corpus{featureIDs: map[string]int32{}}
	for _, source := range sources {
		rows, err := readRows(filepath.Join(dir, source.file))
		if err != nil {
			return nil, err
		}
		data.add(source, rows...)
	}
	rows, err := parseRows(terse.file, terseFile)
	if err != nil {
		return nil, err
	}
	data.add(terse, rows...)
	for line := range strings.Lines(factsFile) {
		data.add(facts, row{text: strings.TrimSpace(line), label: sentiment.Neutral})
	}
	return data, nil
}

func readRows(path string) ([]row, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseRows(path, string(content))
}

// parseRows returns the positive and negative rows of a file.
func parseRows(path, content string) ([]row, error) {
	var rows []row
	lineNumber := 0
	for line := range strings.Lines(content) {
		lineNumber++
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), "\t", 3)
		if len(fields) != 3 {
			return nil, fmt.Errorf("%s, line %d: want a label, stars and text, with tabs between", path, lineNumber)
		}
		label, text := fields[0], fields[2]
		switch label {
		case "positive":
			rows = append(rows, row{text: text, label: sentiment.Positive})
		case "negative":
			rows = append(rows, row{text: text, label: sentiment.Negative})
		case "neutral":
			continue // the comment on facts says why
		default:
			return nil, fmt.Errorf("%s, line %d: the label %q is not positive, negative or neutral", path, lineNumber, label)
		}
	}
	return rows, nil
}

func (c *corpus) add(source source, rows ...row) {
	for _, row := range rows {
		added := example{row: row, source: source}
		sentiment.Features(row.text, func(f sentiment.Feature, value float64) {
			added.features = append(added.features, feature{id: c.featureID(f.Name()), value: float32(value)})
		})
		c.examples = append(c.examples, added)
	}
}

// featureID returns the id of a feature, and gives a new feature the next one.
func (c *corpus) featureID(name string) int32 {
	id, known := c.featureIDs[name]
	if !known {
		id = int32(len(c.featureNames))
		c.featureNames = append(c.featureNames, name)
		c.featureIDs[name] = id
	}
	return id
}
