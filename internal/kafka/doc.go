// Package kafka is Heaviside's only wrapper around the Kafka client libraries. Its API has none of their types.
//
// # Where to start
//
//   - A [Client] manages topics, looks up offsets, and sends records outside transactions.
//   - A [Producer] sends records in transactions.
//   - A [Reader] reads partitions of any topics from given offsets, and a [Consumer] those of one topic, a record at a time.
//   - A [Subscriber] reads the topics of a cache.
//   - A [Group] is a Consumer that shares a topic with the other members of a consumer group.
//     A [GroupProducer] commits that group's offsets in the same transaction as its records.
//   - A [Lease] elects one leader among several processes.
//
// All of them take a [Config]. An error that a retry cannot fix, such as a missing ACL,
// satisfies [heaviside/internal/retry.Permanent].
//
// # Two client libraries
//
// A Subscriber, a Lease and the administration of topics use confluent-kafka-go, which wraps librdkafka. Everything else uses
// franz-go. It implements KIP-890, which gives each transaction its own producer epoch, and it uses no CPU while it waits.
// Users give settings once, under librdkafka's names: config.go passes them to librdkafka, and
// franz_config.go translates them for franz-go.
//
// # Exactly-once delivery
//
// A transaction is committed whole or not at all, even if the network delays a request until
// after the client has given up on it. Read guard.go for the rules that ensure this, and then producer.go.
package kafka
