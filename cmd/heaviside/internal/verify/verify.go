// Package verify compares a table with a copy of it while writes continue, and repairs the differences.
// The copy is a mirror's topic or, for the currency table, a reader's rates.
//
// A write token (see package writetoken) guarantees only that a copy has all writes up to
// some point; the copy may have later ones too. So the comparison has two passes:
//
//  1. The first pass takes no locks, and keeps only hashes. It reads the copy, then the table, and then
//     the copy's changes up to that moment. A key is fine if the copy had the table's value at any time.
//     If other keys remain, it reads the table and the copy's changes once more. A key that still
//     differs is a true difference, unless it is busy: it may have been written meanwhile.
//  2. The second pass takes a shared lock on the busy keys, for at most [maxLockTime],
//     and waits until the copy has caught up. A key that still differs is a true difference.
//
// Start at [Verifier.Compare]. compare.go has the first pass, confirm.go the second, and repair.go has [Verifier.Repair].
// A [rowSource] reads the table, and a [tableCopy] the copy: see currency.go and client.go, and mirrored.go and topic.go.
package verify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/services/tailer"
)

// Config says what to compare.
type Config struct {
	// Timeout is how long to wait for a step that makes no progress.
	Timeout time.Duration
	// Topic is the compacted topic that has the copy. For a reader, Kafka is contacted only if a key must be deleted from it.
	Kafka kafka.Config
	Topic string
	Log   *slog.Logger

	// These are for [ForReader]. MySQL names the server, and the database that holds the currency table.
	// URL is the reader's address. SchemaDatabase holds the tailer's table of snapshot requests.
	MySQL          *mysql.Config
	URL            string
	SchemaDatabase string

	// These are for [ForMirror]. Tailer has the options of the tailer that feeds the mirror, which name the server too.
	Table  binlog.TableName
	Tailer tailer.Config
}

// Verifier compares one table with one copy.
type Verifier struct {
	cfg    Config
	table  *table
	source rowSource
	copy   tableCopy
	words  wording
	// resend has the tailer with the given client id send the table again, and returns once the copy can be compared.
	// doubt is not nil if the snapshot was not seen to end. It is the error to give if differences remain.
	resend func(ctx context.Context, clientID string) (doubt, err error)
	// resentFrom is an offset of the topic after which the mirror has published every row that it knows. It is 0 if none is known.
	resentFrom int64
}

// rowSource reads a table's rows, and turns them into the records that a correct copy has.
type rowSource interface {
	// open returns the shape of the rows. Its PrimaryKey has the columns by which a row is looked up.
	open(ctx context.Context) (*row.Table, error)
	// scan calls use with every row, and takes no locks.
	scan(ctx context.Context, use func(*row.Table, *row.Image) error) error
	// record returns a nil value for a row that a copy leaves out. The results are valid until the next call.
	record(ctx context.Context, shape *row.Table, image *row.Image) (key, value []byte, err error)
	// hidesKey reports whether a record's key has hashes in place of the row's values.
	hidesKey(shape *row.Table) bool
	close()
}

// tableCopy is a copy of a table, read as a series of records. A record replaces the earlier ones of its key, and a nil value deletes the key.
type tableCopy interface {
	// await returns once the copy has every write that the token covers. It fails if the copy makes no progress.
	await(ctx context.Context, token string) (copyStatus, error)
	// read calls use with the records that it has not passed yet, at least up to the token, which may be empty.
	// If keys is not nil, it may leave out all others. It may return [errBehind] in place of waiting.
	read(ctx context.Context, token string, keys []string, use func(key, value []byte)) error
	// rewind makes the next read start with the first record.
	rewind()
	// showsEveryWrite reports whether read has a record for each key that was written, even if the value is the same again.
	showsEveryWrite() bool
	// keyOf returns the key that read gives for a key of the topic.
	keyOf(topicKey []byte) []byte
	close()
}

// copyStatus is what a copy says about itself.
type copyStatus struct {
	// clientID identifies the tailer that feeds the copy.
	clientID string
	// incomplete is the reason, if there is one, why the copy may lack rows.
	incomplete string
}

var (
	errBehind  = errors.New("the reader has not caught up")
	errTimeout = errors.New("--timeout must be positive")
)

// Close closes the connections to MySQL and Kafka.
func (v *Verifier) Close() {
	v.copy.close()
	v.source.close()
	_ = v.table.db.Close()
}

// Compare compares the table with the copy. It returns an error, and never a
// difference, if the table cannot be read or the copy is unreachable or stale.
func (v *Verifier) Compare(ctx context.Context) (*Report, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		report, err := v.compareOnce(ctx)
		// DDL has ended a scan of the table. A row must not be counted twice, so all starts again.
		isInterrupted := errors.Is(err, snapshot.ErrRestart) || errors.Is(err, snapshot.ErrBusy)
		if !isInterrupted || attempt == attempts || !retry.Sleep(ctx, time.Second) {
			return report, err
		}
	}
}

// waitForCopy waits until the copy has every write made so far.
func (v *Verifier) waitForCopy(ctx context.Context) (copyStatus, error) {
	token, err := currentToken(ctx, v.table.db)
	if err != nil {
		return copyStatus{}, err
	}
	return v.copy.await(ctx, token)
}
