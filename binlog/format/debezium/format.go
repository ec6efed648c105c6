// Package debezium writes the messages of Debezium's MySQL and MariaDB connectors.
//
// Each kind of message, such as one table's deletes, is planned once as a [connect.Record]: see table.go.
// The user's transforms rewrite that plan, and the converters compile it: see output.go. For a row, only the compiled writers run.
//
//	settings    the connector's properties
//	connect     Kafka Connect's schemas, values and records
//	coltype     a column's schema and values
//	transform   single message transforms
//	converter   JSON, Avro and the schema registry
package debezium

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/internal/topicname"
)

// Format is a [format.Format], a [format.Preparer], a [format.TransactionEncoder] and a [format.HeartbeatEncoder].
type Format struct {
	opts *Options
	// contextHeaders go on the messages about rows and DDL.
	contextHeaders []connect.Field

	// The readers of every plan take their values from these.
	source      sourceBlock
	clock       clock
	transaction transaction
	notice      notice

	// clearKeyColumns has the columns that warnOfClearKey has logged.
	clearKeyColumns map[string]bool

	out outbox
	// The plans below are nil unless their messages are asked for.
	begin, end, heartbeat, schemaChange *compiledRecord
}

// New returns the format. It makes no request.
func New(opts *Options) (*Format, error) {
	f := &Format{opts: opts, clearKeyColumns: map[string]bool{}}
	if opts.contextHeaders {
		runID, err := uuid.NewV7()
		if err != nil {
			return nil, err
		}
		for _, header := range [][2]string{
			{"connectorLogicalName", opts.TopicPrefix}, {"taskId", "0"}, {"connectorName", opts.connector()}, {"runId", runID.String()},
		} {
			f.contextHeaders = append(f.contextHeaders, field("__debezium.context."+header[0], constantText(header[1])))
		}
	}
	if err := f.planTransactionMarkers(); err != nil {
		return nil, fmt.Errorf("transaction metadata: %w", err)
	}
	if err := f.planHeartbeat(); err != nil {
		return nil, fmt.Errorf("heartbeats: %w", err)
	}
	if err := f.planNotice(); err != nil {
		return nil, fmt.Errorf("schema-change notices (include.schema.changes): %w", err)
	}
	return f, nil
}

// Properties implements [format.Format].
func (f *Format) Properties() format.Properties {
	properties := format.Properties{
		Name:           "debezium",
		Topic:          f.opts.topicTemplate(),
		Queries:        f.opts.queries,
		GTIDs:          true,
		Declarations:   true,
		Truncates:      !f.opts.skips(opTruncate),
		SnapshotPlaces: true,
		Unmarked:       true,
		Transactions:   f.opts.transactions,
		HeartbeatEvery: f.opts.HeartbeatEvery,
		Notices:        f.opts.notices,
	}
	if f.opts.notices != format.NoNotices && !f.opts.mayRoute {
		properties.SchemaChangeTopic = f.opts.TopicPrefix
	}
	return properties
}

func (o *Options) topicTemplate() string {
	return o.TopicPrefix + o.delimiter + topicname.DatabaseField + o.delimiter + topicname.TableField
}

// TopicOf implements [format.Format].
func (f *Format) TopicOf(database, table string) string {
	if f.opts.mayRoute {
		return ""
	}
	return topicname.ForTable(f.opts.topicTemplate(), database, table)
}

// Unprepared implements [format.Preparer].
func (f *Format) Unprepared() bool { return f.opts.Converters.Unprepared() }

// Prepare implements [format.Preparer].
func (f *Format) Prepare(ctx context.Context) error { return f.opts.Converters.Prepare(ctx) }
