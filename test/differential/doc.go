// Package differential runs the real Maxwell beside `heaviside tail`, and
// compares what they write to Kafka. Its tests are behind the build tag
// "peers", and scripts/differential runs them.
package differential
