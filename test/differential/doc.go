// Package differential proves that `heaviside tail` can replace Maxwell. It runs the real Maxwell and the tailer
// on one binlog, with the same options, and compares their Kafka records byte for byte and partition by partition.
// Every known difference is listed in differences_test.go, and a listed difference that does not occur fails too.
// Other tests hand a running stream from one program to the other, and read the tailer's output with Kafka's Java consumer.
//
// Run it with scripts/differential, which fetches Maxwell. The tests are behind the build tag "peers".
// Start reading at pair_test.go.
package differential
