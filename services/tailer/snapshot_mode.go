package tailer

// SnapshotMode says when a connector's tables are sent whole.
type SnapshotMode struct{}
