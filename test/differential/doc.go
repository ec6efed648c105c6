// Package differential proves that `heaviside tail` can replace Maxwell and Debezium. It runs the real Maxwell and the tailer
// on one binlog, with the same options, and compares their Kafka records byte for byte and partition by partition.
// Every known difference is listed in differences_test.go, and a listed difference that does not occur fails too.
// Other tests hand a running stream from one program to the other, and read the tailer's output with Kafka's Java consumer.
//
// The files debezium_*_test.go do the same with Debezium's connectors in Kafka Connect, and list their own differences.
// debezium_sink_test.go has Debezium's JDBC sink rebuild tables from the tailer's topics.
//
// Run it with scripts/differential, which fetches those programs. The tests are behind the build tag "peers".
// Start reading at pair_test.go for Maxwell, and debezium_pair_test.go for Debezium.
package differential
