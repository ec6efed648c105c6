// Package broker is a one-node Kafka broker that runs inside this process, for trying Heaviside out and for development.
//
// It wraps kfake, franz-go's fake broker. kfake can keep its data on disk, but is not safe for real data by itself:
//
//   - It continues after a failed write, and ignores a failed fsync.
//   - A crash can leave a transaction committed on only some of its partitions. It can also leave a transaction
//     with no commit or abort marker, which the producer's next commit would then include.
//   - Its log cleaner expires compacted topics by age, lets an uncommitted record replace a committed one,
//     and deletes a partition's files before it has written the new ones.
//   - It keeps an index of every batch in memory, and reads every batch when it starts.
//
// So kfake is left only to serve requests and append to its files, and this package does the rest:
//
//   - It syncs the files before each response (journal.go), and makes each commit atomic (commit_log.go).
//   - It halts kfake at the first failed write (broker.go).
//   - At each start, before kfake reads the files, it repairs them (recover.go).
//   - It moves each full segment's committed records to the partition's [archive] (archiver.go), and answers the fetches
//     for them (serve.go). So kfake's memory, and the work of a start, are those of one segment for each partition.
//   - It applies retention (clean.go) and compaction (compact.go) to the archives, while the broker runs.
//
// This ties the package to kfake's file format, which layout.go describes and the tests check. Start reading at [Start].
package broker
