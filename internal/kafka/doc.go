// Package kafka is Heaviside's only wrapper around the Kafka client libraries. Its API has none of their types.
//
// # Where to start
//
//   - A [Client] manages topics, looks up offsets, and sends records outside transactions.
//   - A [Producer] sends records in transactions.
//   - A [Consumer] reads the partitions of one topic from given offsets.
//   - A [Group] is a Consumer that shares a topic with the other members of a consumer group.
//     A [GroupProducer] commits that group's offsets in the same transaction as its records.
//   - A [Lease] elects one leader among several processes.
//
// All of them take a [Config]. An error that a retry cannot fix, such as a missing ACL,
// satisfies [heaviside/internal/retry.Permanent].
//
// # Two client libraries
//
// Records are read and written with franz-go. It implements KIP-890, which gives each transaction its own producer
// epoch, and it uses no CPU while it waits. The administration of topics and a Lease use confluent-kafka-go, which wraps librdkafka.
// Users give settings once, under librdkafka's names: config.go passes them to librdkafka, and
// franz_config.go translates them for franz-go.
//
// # Exactly-once delivery
//
// A transaction is committed whole or not at all, even if the network delays a request until
// after the client has given up on it. Read guard.go for the rules that ensure this, and then producer.go.
package kafka
