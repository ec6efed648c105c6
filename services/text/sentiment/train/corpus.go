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

var sources = [...]source{{"clothing.tsv", 1}, {"pros_cons.tsv", 1}, {"huliu.tsv", 0.5}}

// An example's source is an index in sources, or factsSource.
const (
	prosAndConsSource = 1
	factsSource       = len(sources)
)

// facts are model-written texts with no opinion, one to a line. The review files have no such texts:
// a three-star review holds mixed opinions, so their "neutral" rows are not used.
//
//go:embed facts.txt
var facts string

// An example is one labelled text, with its features.
type example struct {
	text     string
	label    sentiment.Label
	source   int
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

// loadCorpus reads every source from dir, and adds the facts.
func loadCorpus(dir string) (*corpus, error) {
	data := &corpus{featureIDs: map[string]int32{}}
	for i, source := range sources {
		if err := data.readFile(filepath.Join(dir, source.file), i); err != nil {
			return nil, err
		}
	}
	for line := range strings.Lines(facts) {
		data.add(strings.TrimSpace(line), sentiment.Neutral, factsSource)
	}
	return data, nil
}

func (c *corpus) readFile(path string, source int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lineNumber := 0
	for line := range strings.Lines(string(content)) {
		lineNumber++
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), "\t", 3)
		if len(fields) != 3 {
			return fmt.Errorf("%s, line %d: want a label, stars and text, with tabs between", path, lineNumber)
		}
		label, text := fields[0], fields[2]
		switch label {
		case "positive":
			c.add(text, sentiment.Positive, source)
		case "negative":
			c.add(text, sentiment.Negative, source)
		case "neutral":
			continue // the comment on facts says why
		default:
			return fmt.Errorf("%s, line %d: the label %q is not positive, negative or neutral", path, lineNumber, label)
		}
	}
	return nil
}

func (c *corpus) add(text string, label sentiment.Label, source int) {
	added := example{text: text, label: label, source: source}
	sentiment.Features(text, func(f sentiment.Feature, value float64) {
		added.features = append(added.features, feature{id: c.featureID(f.Name()), value: float32(value)})
	})
	c.examples = append(c.examples, added)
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
