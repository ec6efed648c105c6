// Package pipeline runs typed functions over Kafka topics, with state, exactly once.
//
// A [Pipeline] declares a consumer group, the topic that it reads, the topics that it writes, the state that it keeps
// and a function that handles each record. [Run] creates the missing topics and runs it. This program counts the
// changes of each table in Maxwell's messages:
//
//	type change struct{ Database, Table string }
//
//	counts := pipeline.Pipeline[change, int]{
//		Group:  "table-counts",
//		Input:  pipeline.Topic{Name: "maxwell"},
//		Decode: pipeline.JSON[change]().DecodeValue,
//		State:  pipeline.State[int]{Topic: "table-counts", Codec: pipeline.JSON[int]()},
//		Handle: func(task *pipeline.Task[int], c change) error {
//			table := c.Database + "." + c.Table
//			count, _ := task.Get(table)
//			task.Set(table, count+1)
//			return nil
//		},
//	}
//	err := pipeline.Run(ctx, pipeline.Config{Brokers: "localhost:9092"}, counts)
//
// The whole program is in examples/tablecounts. Start reading at [Pipeline], and then [Task].
//
// # Exactly once
//
// A pipeline takes the records that have arrived as one batch, up to 20,000 records or 8 MiB. It commits the batch's
// output, its changes of state and its offsets in one Kafka transaction. So a consumer with
// isolation.level=read_committed sees the effect of each input record once, whatever crashes. After a failure the
// handler is called again for the records that were not committed, so an effect outside Kafka, such as a log line or
// an HTTP request, can repeat. A new group starts at the oldest record.
//
// # Partitions and state
//
// Processes that run the same pipeline share the input's partitions. Each partition has a [Task] with its own map
// from string keys to values. The map is held in memory, and is restored from a compacted topic when a process is
// assigned the partition. If records with the same state key can arrive on different partitions, then each
// partition sees only its share of them: use a [Repartition] to get one total.
//
// # Errors
//
// A record that cannot be decoded or handled goes to a dead-letter topic, and the pipeline continues. While Kafka is
// unreachable, the pipeline logs the cause and retries. [Run] returns an error only when retrying cannot help: for a
// wrong declaration, refused credentials, input that Kafka deleted before it was read, or an error that the handler
// marked with [Permanent].
//
// A panic in a pipeline's function is not recovered, so it ends the process with the batch not committed.
//
// # Slow handlers
//
// A batch also ends once it has taken two seconds, so a handler may be slow, as one that calls another service is.
// A single call must return well within Kafka's transaction timeout of 20 seconds.
//
// # Testing
//
// A handler needs no broker. Call it with a task from [NewTask], and then inspect [Task.Get] and [Task.Emitted].
//
// # Building
//
// The package links librdkafka, so it needs cgo and a C compiler.
package pipeline
