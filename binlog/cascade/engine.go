package cascade

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/internal/infoschema"
	"heaviside/internal/retry"
)

// Config says which tables an [Engine] follows, and what it yields.
type Config struct {
	Server *binlog.Server
	// Snapshots reads the key indexes. It may be nil for an engine that is never started.
	Snapshots *snapshot.Source
	// Followed reports whether the caller wants the effects on a table. It is asked about tables that appear later too.
	Followed func(binlog.TableName) bool
	// Known may list the tables of which the caller already has copies. The server does not list a table that
	// the account may no longer read, so [New] finds such a table, and gives it a [Problem], only if it is here.
	Known []binlog.TableName
	// Forbidden, if set, names the tables that must not be read. A followed table that depends on one has a [Problem].
	Forbidden func(binlog.TableName) bool
	// Rows asks for an effect for each row, and not for each condition. See [Effect].
	Rows bool
	// Unsure says that a cascade may have changed a followed table in a way that no effect describes. The caller's copy
	// is wrong until it has read the table again, and that read should wait for [Engine.Ready].
	//
	// It is called from the stream's goroutine, and may be called for one change after another.
	Unsure func(table binlog.TableName, reason string)
	// Log receives news of the key indexes. Nil means [slog.Default].
	Log *slog.Logger
}

// Effect is what a cascade did to a followed table. It is valid only during the call that receives it.
//
// By default, it applies to every row that has all the values of Before, which has the foreign key's columns.
// There may be no such row. Under [Config.Rows] it applies to one row, and both images also have that row's primary key.
// Either way, the values are spelled exactly as in the table's own rows.
type Effect struct {
	// Table is the shape of both images. The pointer stays the same until DDL changes an involved table.
	Table *row.Table
	// Key is the foreign key whose rule acted.
	Key *binlog.ForeignKey
	// After has the new values of the columns that change. It is nil if the rows were deleted.
	Before, After *row.Image
}

// Problem is a reason why the engine cannot see the cascades that reach a followed table.
type Problem struct {
	Table binlog.TableName
	binlog.Problem
}

// Engine yields the effects of cascades. Use it from the stream's goroutine only. After any error, only close it.
type Engine struct {
	cfg    Config
	stream *binlog.Stream
	// beforeWait may be nil.
	beforeWait func(context.Context) error

	definitions *definitions
	graph       *graph
	backlog     backlog
	// live follows the stream's changes, with the indexes that are loaded.
	live    *propagator
	decoder decoder
	// load is nil while no index is being loaded. failedLoads counts the attempts since the last that succeeded.
	load        *load
	failedLoads int
	// loadFailure is why the last of those attempts failed.
	loadFailure error
	// needsLoad is set when an index may be missing.
	needsLoad bool
	// undecodable has the ancestors whose rows cannot be decoded until the next DDL statement.
	undecodable map[binlog.TableName]bool
}

// New reads the cascading keys that lead to the followed tables. On a server that logs cascades, the engine does nothing.
func New(ctx context.Context, cfg Config) (*Engine, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	e := &Engine{cfg: cfg, definitions: newDefinitions(cfg), graph: new(graph), undecodable: map[binlog.TableName]bool{}}
	e.live = &propagator{indexes: map[*table]*index{}, rows: cfg.Rows, doubt: e.doubt}
	if cfg.Server.LogsCascades() {
		return e, nil
	}
	tables, err := possibleChildren(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := e.readKeys(ctx, tables); err != nil {
		return nil, err
	}
	return e, nil
}

// possibleChildren returns the tables whose keys a new engine must read.
func possibleChildren(ctx context.Context, cfg Config) ([]binlog.TableName, error) {
	names, err := infoschema.BaseTables(ctx, cfg.Server.DB)
	if err != nil {
		return nil, fmt.Errorf("list the tables, to find their foreign keys: %w", err)
	}
	var followed []binlog.TableName
	listed := map[binlog.TableName]bool{}
	for _, name := range names {
		if table := binlog.TableName(name); cfg.Followed(table) {
			followed = append(followed, table)
			listed[table] = true
		}
	}
	unlisted := slices.DeleteFunc(slices.Clone(cfg.Known), func(table binlog.TableName) bool { return listed[table] })
	withKeys, err := cfg.Server.MayHaveForeignKeys(ctx, followed)
	return slices.Concat(withKeys, unlisted), err
}

// Inherit takes over the key indexes of a closed engine, so that cascades in a backlog need no new read of the tables.
// That engine must have had every change before the new stream's position, and no other. Call Inherit before [Engine.Start].
func (e *Engine) Inherit(earlier *Engine) {
	e.live.indexes = earlier.live.indexes
	e.replaceGraph(e.graph)
}

// Close stops the loading of indexes.
func (e *Engine) Close() { e.stopLoad() }

// Problems returns what keeps followed tables from being right, such as an ancestor that the account may not read.
// DDL can change the result.
func (e *Engine) Problems() []Problem { return e.graph.problems }

// Affects reports whether a table is followed and has a cascading key.
func (e *Engine) Affects(name binlog.TableName) bool {
	t := e.graph.tables[name]
	return t != nil && t.followed && len(t.keys) > 0
}

// Captures reports whether the engine needs a table's changes. DDL can change the answer.
// Add these tables to those of the catalogue, and leave out its changes to the ones that you do not want yourself.
func (e *Engine) Captures(database, table string) bool {
	t := e.graph.tables[binlog.TableName{Database: database, Table: table}]
	return t != nil && t.problem == nil
}

// Widen returns options under which a stream also gives the changes that the engine needs. If the rows of a
// table that only the engine needs cannot be decoded, the stream skips them, and the engine becomes unsure.
//
// [Engine.Change] calls the options' BeforeWait before it reads ahead in a backlog, which can be slow.
func (e *Engine) Widen(opts binlog.Options) binlog.Options {
	e.beforeWait = opts.BeforeWait
	opts.Auxiliary, opts.MissedWrite, opts.MissedRows = e.Captures, e.missWrite, e.missRows
	wanted, complete := opts.Captured, opts.Complete
	if wanted == nil || complete == nil {
		return opts
	}
	opts.Complete = func(ctx context.Context, shape *row.Table, at binlog.Point) error {
		if wanted(shape.Database, shape.Name) {
			return complete(ctx, shape, at)
		}
		name := binlog.TableName{Database: shape.Database, Table: shape.Name}
		if !e.undecodable[name] {
			if err := complete(ctx, shape, at); !retry.Permanent(err) {
				return err
			}
			e.undecodable[name] = true
		}
		e.distrust(name, fmt.Sprintf("rows of %s changed while its definition was not known", name))
		return binlog.ErrSkipEvent
	}
	return opts
}

// Start gives the engine its stream. Call it once, before the stream's first event.
func (e *Engine) Start(stream *binlog.Stream) {
	e.stream = stream
	stream.Wake() // so that the first Poll does not wait for an event
}

// Ready reports whether the engine has all that it needs to follow the cascades into a table.
// A read of the table that starts earlier may be spoilt by a call of [Config.Unsure].
func (e *Engine) Ready(name binlog.TableName) bool {
	t := e.graph.tables[name]
	if t == nil || len(t.keys) == 0 {
		return true
	}
	return !slices.ContainsFunc(t.lineage, func(source *table) bool { return e.lacksIndex(source) || e.changesLater(source) })
}

// Watches reports whether [Engine.Change] needs the changes of a table. The others may be left out.
func (e *Engine) Watches(shape *binlog.Table) bool { return e.decoder.bind(e.graph, shape) != nil }

// Change takes a change from the stream, and calls use with each of its effects, in order.
// Call it once for each change, whatever filters there are. An error from use is returned as it is.
func (e *Engine) Change(logged *binlog.Change, use func(*Effect) error) error {
	bound := e.decoder.bind(e.graph, logged.Table)
	if bound == nil {
		return nil
	}
	change, matters, err := e.decoder.decode(bound, logged)
	if err != nil {
		e.missRows(bound.table.name, fmt.Errorf("a key of %s cannot be read: %w", bound.table.name, err))
		return nil
	}
	if !matters {
		return nil
	}
	e.record(change)
	if change.cascades {
		if err := e.checkBacklog(&change); err != nil {
			return err
		}
	}
	e.live.use = use
	err = e.live.apply(e.stream.Context(), change)
	e.needsLoad = e.needsLoad || e.lacksIndex(change.table)
	return err
}

// lacksIndex reports whether a table's index has yet to be loaded.
func (e *Engine) lacksIndex(t *table) bool { return t.indexed && e.live.indexes[t] == nil }

// doubt says that a table's rows may have changed in an unknown way.
func (e *Engine) doubt(t *table, reason string) {
	if e.live.indexes[t] != nil {
		delete(e.live.indexes, t)
		e.needsLoad = true
	}
	if t.followed {
		e.cfg.Unsure(t.name, reason)
	}
}

// distrust says that the engine has missed changes of a table, and so the cascades that they may have set off.
func (e *Engine) distrust(name binlog.TableName, reason string) {
	if t := e.graph.tables[name]; t != nil {
		e.dropIndex(t)
		e.live.giveUp(slices.Concat(t.onDelete.firings, t.onUpdate.firings), reason)
	}
}

// missRows takes changes of a table that cannot be decoded.
func (e *Engine) missRows(name binlog.TableName, cause error) { e.distrust(name, cause.Error()) }

// missWrite takes a write that was logged as a statement. If it can cascade into a captured table, the stream stops.
// So it matters only to the indexes.
func (e *Engine) missWrite(name binlog.TableName) {
	for _, t := range e.graph.named(name) {
		if t.indexed {
			e.dropIndex(t)
		}
	}
}

// dropIndex discards a table's index, and any load whose journal lacks the table's changes.
func (e *Engine) dropIndex(t *table) {
	if e.load != nil && e.load.depends[t] {
		e.stopLoad()
	}
	delete(e.live.indexes, t)
	e.needsLoad = true
}
