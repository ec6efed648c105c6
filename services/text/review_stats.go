package text

import "heaviside/pipeline"

// stats counts reviews by verdict. It is stored, and served, as JSON.
type stats struct {
	Positive int64 `json:"positive"`
	Negative int64 `json:"negative"`
	Neutral  int64 `json:"neutral"`
	Rejected int64 `json:"rejected"`
}

// statsOfOne returns the counts of a single review.
func statsOfOne(v verdict) stats {
	return [...]stats{positive: {Positive: 1}, negative: {Negative: 1}, neutral: {Neutral: 1}, rejected: {Rejected: 1}}[v]
}

func (s stats) plus(other stats) stats {
	return stats{
		Positive: s.Positive + other.Positive,
		Negative: s.Negative + other.Negative,
		Neutral:  s.Neutral + other.Neutral,
		Rejected: s.Rejected + other.Rejected,
	}
}

// statsKey returns the key of one product's counts. An empty productID gives the key of the counts of all reviews.
func statsKey(productID string) string {
	if productID == "" {
		return "all"
	}
	return "product:" + productID
}

func statsRepartition(topic string) pipeline.Repartition[stats] {
	return pipeline.Repartition[stats]{Topic: topic, Merge: stats.plus, Codec: pipeline.JSON[stats]()}
}
