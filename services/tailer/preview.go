package tailer

import (
	"context"
	"fmt"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/format"
	"heaviside/binlog/format/maxwell"
	"heaviside/binlog/row"
	"heaviside/services/tailer/internal/snapshots"
	"heaviside/services/tailer/sink"
)

// Preview gives the messages that a tailer's snapshot would send for the rows of one table, and sends nothing.
// It applies the tailer's filter, column rules and output options. It is not safe for concurrent use.
type Preview struct {
	planner planner
	// plan is for the shape of the latest row.
	plan *tablePlan

	// change, message and keep are fields so that a row takes no allocation. keep copies an emitted message's value into message.
	change  format.Change
	message []byte
	keep    format.Emit
}

// NewPreview reads the tailer's stored state, which has the protections that columns have inherited.
// It fails if the tailer sends the table under other rules for rows or columns than those of cfg.
func NewPreview(ctx context.Context, cfg *Config, server *binlog.Server, table binlog.TableName) (*Preview, error) {
	if err := cfg.validateColumnOptions(); err != nil {
		return nil, err
	}
	state, _, err := readStored(ctx, cfg)
	if err != nil {
		return nil, err
	}
	cfg, _, err = cfg.withStoredFilter(state[filterKey])
	if err != nil {
		return nil, err
	}
	exclusions, err := storedExclusions(cfg, server, state)
	if err != nil {
		return nil, err
	}
	if err := requireSameRules(cfg, exclusions, state, table); err != nil {
		return nil, err
	}
	messageFormat, err := maxwell.New(cfg.Output)
	if err != nil {
		return nil, err
	}
	p := &Preview{planner: planner{cfg: cfg, format: messageFormat, exclusions: exclusions, isMirrored: func(binlog.TableName) bool { return true }}}
	p.keep = func(message *format.Message) error {
		p.message = append(p.message[:0], message.Value...)
		return nil
	}
	return p, nil
}

// storedExclusions returns the column options as they apply at the stored position.
func storedExclusions(cfg *Config, server *binlog.Server, state sink.State) (*columnExclusions, error) {
	stored, err := readCheckpoint(state)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, fmt.Errorf("topic %s has no position for client_id %q: name the tailer's position topic", cfg.PositionTopic, cfg.ClientID)
	}
	return newExclusions(cfg, server, stored)
}

// requireSameRules compares the fingerprint that the options give a table with the one in the table's snapshot record.
// For a table that has no record, only the option columns can be compared, since the checkpoint has its rules.
func requireSameRules(cfg *Config, exclusions *columnExclusions, state sink.State, table binlog.TableName) error {
	fingerprint, isKnown, err := snapshots.StoredFingerprint(state, table)
	if err != nil {
		return err
	}
	var areSame bool
	if isKnown {
		definition := catalog.StoredDefinitions(schemaRecords(state))[schema.Name(table)]
		areSame = cfg.Filter.RowRules(table.Database, table.Table)+exclusions.fingerprint(table, definition) == fingerprint
	} else {
		// The tracker has put the rules of cfg into the checkpoint of exclusions, so the stored ones are read again.
		stored, err := readCheckpoint(state)
		if err != nil {
			return err
		}
		areSame = slices.Equal(stored.Rules, exclusions.checkpoint.Rules)
	}
	if !areSame {
		return fmt.Errorf("the tailer sends %s under another filter, columns, hash_key or exclude_columns than this command was given", table)
	}
	return nil
}

// Row returns a row's message, and the row with its protected values replaced. Both are valid until the next call.
// Both are nil if the filter leaves the row out.
func (p *Preview) Row(ctx context.Context, shape *row.Table, image *row.Image) (message []byte, protected *row.Image, err error) {
	if p.plan == nil || p.plan.table != shape {
		p.plan, err = p.planner.planAnyShape(ctx, shape)
		if err != nil {
			return nil, nil, err
		}
	}
	passes, err := p.plan.filter.MatchSnapshot(image)
	if err != nil || !passes {
		return nil, nil, err
	}
	p.change = format.Change{Op: format.SnapshotRow, After: image}
	change := &p.change
	if p.plan.protection != nil {
		change, err = p.plan.protection.Apply(change)
		if err != nil {
			return nil, nil, err
		}
	}
	if err := p.plan.encoder.Encode(change, p.keep); err != nil {
		return nil, nil, err
	}
	return p.message, change.After, nil
}

// HidesKey reports whether a column rule replaces a value of the table's primary key.
func (p *Preview) HidesKey(shape *row.Table) bool {
	table := binlog.TableName{Database: shape.Database, Table: shape.Name}
	return slices.ContainsFunc(shape.PrimaryKey, func(i int) bool {
		return p.planner.exclusions.tracker.Treatment(table, shape.Columns[i].Name) != filter.Keep
	})
}

// SnapshotProgress is what a tailer has stored about the snapshot of one table.
type SnapshotProgress struct {
	// Unfinished is set while a snapshot is queued or running, and Rows counts the rows that the latest one has sent.
	Unfinished bool
	Rows       int64
	// ReportedAt is the time in the tailer's latest report, in Unix milliseconds.
	ReportedAt int64
}

// ReadSnapshotProgress changes nothing and disturbs no tailer.
func ReadSnapshotProgress(ctx context.Context, cfg *Config, table binlog.TableName) (SnapshotProgress, error) {
	stored, err := readStoredStatus(ctx, cfg)
	found := SnapshotProgress{ReportedAt: stored.CurrentAt}
	for _, snapshot := range stored.Snapshots {
		if snapshot.Table == table {
			found.Unfinished = snapshot.State == snapshots.Queued || snapshot.State == snapshots.Running
			found.Rows = snapshot.Rows
		}
	}
	return found, err
}
