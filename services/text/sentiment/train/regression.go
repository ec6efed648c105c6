package main

import (
	"math"
	"math/rand/v2"
)

const (
	epochs       = 3
	learningRate = 0.4
	// minOccurrences drops the features that are too rare to learn from.
	minOccurrences = 4
)

// A sample is an example with the probability that a regression should give it, and its weight in the loss.
type sample struct {
	*example
	target, weight float64
}

// A regression is a logistic regression with an L2 penalty, fitted by AdaGrad.
type regression struct {
	// scales has a multiplier for each feature, by id. Zero leaves the feature out.
	scales []float64
	// intercept is fixed, and is not learned.
	intercept float64
}

// A parameter is a weight, with the sum of its squared gradients that AdaGrad needs.
type parameter struct{ weight, squaredGradients float64 }

func (p *parameter) step(gradient, penalty float64) {
	gradient += penalty * p.weight
	p.squaredGradients += gradient * gradient
	p.weight -= learningRate * gradient / math.Sqrt(p.squaredGradients+0.1)
}

// fit returns the weight of each feature, by id. It shuffles samples in place, with a fixed seed.
func (r regression) fit(samples []sample) []float64 {
	occurrences := countOccurrences(len(r.scales), samples)
	for id, count := range occurrences {
		if count < minOccurrences {
			r.scales[id] = 0
		}
	}
	parameters := make([]parameter, len(r.scales))
	random := rand.New(rand.NewPCG(1, 2))
	for range epochs {
		random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
		for _, sample := range samples {
			score := r.intercept
			for _, feature := range sample.features {
				score += float64(feature.value) * r.scales[feature.id] * parameters[feature.id].weight
			}
			probability := 1 / (1 + math.Exp(-score))
			residual := (probability - sample.target) * sample.weight
			for _, feature := range sample.features {
				id := feature.id
				if r.scales[id] == 0 {
					continue
				}
				gradient := residual * float64(feature.value) * r.scales[id]
				// Each occurrence of a feature carries a share of its penalty, and the shares sum to one in each epoch.
				parameters[id].step(gradient, 1/occurrences[id])
			}
		}
	}
	weights := make([]float64, len(parameters))
	for id := range parameters {
		weights[id] = parameters[id].weight * r.scales[id]
	}
	return weights
}

// countOccurrences returns how often each feature occurs, by id.
func countOccurrences(features int, samples []sample) []float64 {
	occurrences := make([]float64, features)
	for _, sample := range samples {
		for _, feature := range sample.features {
			occurrences[feature.id]++
		}
	}
	return occurrences
}
