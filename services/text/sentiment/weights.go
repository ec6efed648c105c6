package sentiment

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Weight is what one feature adds to each of the two scores, for each unit of its value.
type Weight struct{ Polarity, Opinion float32 }

// Weights holds the weight of each feature, by [Feature.Name].
type Weights map[string]Weight

// Write writes the model's file: sorted lines of name, polarity and opinion, with tabs between them and two decimals.
func (w Weights) Write(out io.Writer) error {
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if _, err := fmt.Fprintf(out, "%s\t%.2f\t%.2f\n", name, w[name].Polarity, w[name].Opinion); err != nil {
			return err
		}
	}
	return nil
}

// parseWeights reads what [Weights.Write] wrote.
func parseWeights(file string) (Weights, error) {
	weights := make(Weights, strings.Count(file, "\n"))
	for line := range strings.Lines(file) {
		name, numbers, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		polarityText, opinionText, _ := strings.Cut(numbers, "\t")
		polarity, err := strconv.ParseFloat(polarityText, 32)
		if err != nil {
			return nil, fmt.Errorf("feature %q: %w", name, err)
		}
		opinion, err := strconv.ParseFloat(opinionText, 32)
		if err != nil {
			return nil, fmt.Errorf("feature %q: %w", name, err)
		}
		weights[name] = Weight{Polarity: float32(polarity), Opinion: float32(opinion)}
	}
	return weights, nil
}
