package binlog

import (
	"context"
	"slices"
	"time"

	"heaviside/internal/infoschema"
	"heaviside/internal/sqlrows"
)

// These limit how many bytes of earlier binlog are searched for a definition that the server does not show.
const (
	shortSearchBytes = 64 << 20
	// longSearchBytes applies when the stream would have to stop if the definition were not found.
	longSearchBytes = 2 << 30
)

// definitionCache answers a trace's questions about the server's objects, and keeps the answers until the next DDL.
// A stream creates one at its first write that was logged as a statement.
type definitionCache struct {
	stream  *Stream
	history ddlHistory

	definitions       map[object]definition
	views             map[TableName]bool
	cascadeRules      map[TableName][]cascadeRule
	columns           map[TableName][]string
	capturedDatabases map[string]bool
	// builtIns is never cleared, because DDL cannot change it.
	builtIns map[string]bool
}

func newDefinitionCache(stream *Stream) *definitionCache {
	at := stream.read.coordinates
	return &definitionCache{
		stream:            stream,
		history:           ddlHistory{server: stream.server, from: at, to: at},
		definitions:       map[object]definition{},
		views:             map[TableName]bool{},
		cascadeRules:      map[TableName][]cascadeRule{},
		columns:           map[TableName][]string{},
		capturedDatabases: map[string]bool{},
		builtIns:          map[string]bool{},
	}
}

// observe takes the statements of a transaction that the stream has read, and drops the answers that they may change.
func (c *definitionCache) observe(statements []Statement) {
	for _, statement := range statements {
		change, isDDL := c.stream.server.parseDDL(statement)
		if isDDL {
			c.history.add(change)
			clear(c.definitions)
			clear(c.views)
			clear(c.capturedDatabases)
		}
		if isDDL || statement.words().is("ALTER") { // any ALTER may add a foreign key or a column
			clear(c.cascadeRules)
			clear(c.columns)
		}
	}
}

// cached returns the answer for a key from one of the cache's maps. If there is none, it calls find and stores the result.
func cached[K comparable, V any](c *definitionCache, answers map[K]V, key K, find func(context.Context, K) (V, error)) (V, error) {
	answer, ok := answers[key]
	if ok {
		return answer, nil
	}
	ctx := c.stream.Context()
	if beforeWait := c.stream.opts.BeforeWait; beforeWait != nil {
		if err := beforeWait(ctx); err != nil {
			return answer, err
		}
	}
	err := AwaitConnection(ctx, c.stream.opts.Log, func() (err error) {
		answer, err = find(ctx, key)
		return err
	})
	if err == nil {
		answers[key] = answer
	}
	return answer, err
}

// definitionOf returns an object's definition at the stream's point, for a statement that ran at ranAt.
//
// That is the server's current definition, unless the account may not see it or later DDL has dropped it.
// In those cases, definitionOf looks for the object's creation in the last searchBytes of the binlog.
func (c *definitionCache) definitionOf(target object, ranAt time.Time, searchBytes uint64) (definition, error) {
	return cached(c, c.definitions, target, func(ctx context.Context, target object) (definition, error) {
		return c.findDefinition(ctx, target, ranAt, searchBytes)
	})
}

func (c *definitionCache) findDefinition(ctx context.Context, target object, ranAt time.Time, searchBytes uint64) (definition, error) {
	at := c.stream.read.coordinates
	current, later, err := c.showCurrent(ctx, target, ranAt)
	if err != nil {
		return current, err
	}
	current.triggers = slices.DeleteFunc(current.triggers, func(t trigger) bool { return c.history.createdSince(t.object, at) })
	if current.unknown == nil && !later.dropped {
		return current, nil
	}
	// A dropped table had no triggers if the server has never loaded one. That is proof only
	// on MariaDB, because MySQL forgets that it has loaded a trigger once the trigger is dropped.
	if server := c.stream.server; later.wasTable && !current.isView && server.MariaDB {
		if none, _ := server.hasLoadedNoTrigger(ctx, target.name.Database, ranAt); none {
			return definition{}, nil
		}
	}

	replayed, complete := c.history.replay(target, at)
	for _, maxBytes := range []uint64{shortSearchBytes, searchBytes} {
		if complete {
			break
		}
		if err := c.history.extendBack(ctx, at, maxBytes); err != nil {
			return current, err
		}
		replayed, complete = c.history.replay(target, at)
	}
	if complete {
		return replayed, nil
	}
	if later.dropped {
		replayed.unknown = &uncertainty{reason: "later DDL has dropped or replaced what the server knew of " + target.String()}
		return replayed, nil
	}
	replayed.isView = current.isView
	replayed.unknown = current.unknown
	return replayed, nil
}

// showCurrent returns the server's definition of an object, under the name that the object has now, and what DDL has
// done to the object since the stream's point. The binlog is read after the server has answered, so that no DDL is missed.
// If that turns up another rename, the answer was about the wrong name, and showCurrent asks again.
func (c *definitionCache) showCurrent(ctx context.Context, target object, ranAt time.Time) (definition, laterChanges, error) {
	const attempts = 3
	at := c.stream.read.coordinates
	later := c.history.changesSince(target, at)
	var current definition
	for range attempts {
		var err error
		current, err = c.stream.server.showDefinition(ctx, later.currentName, ranAt)
		if err != nil {
			return current, later, err
		}
		if err := c.history.extendToEnd(ctx, at); err != nil {
			return current, later, err
		}
		knownRenames := later.renameCount
		later = c.history.changesSince(target, at)
		if later.renameCount == knownRenames {
			return current, later, nil
		}
	}
	return current, laterChanges{dropped: true}, nil // the name keeps changing, so the server's answer cannot be used
}

// columnsOf returns, in lower case, the names of a table's columns that the account can see.
func (c *definitionCache) columnsOf(table TableName) ([]string, error) {
	return cached(c, c.columns, table, func(ctx context.Context, table TableName) ([]string, error) {
		const query = "SELECT LOWER(COLUMN_NAME) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
		rows, err := sqlrows.AllText(ctx, c.stream.server.DB, query, table.Database, table.Table)
		return slices.Concat(rows...), err
	})
}

func (c *definitionCache) isView(name TableName) (bool, error) {
	return cached(c, c.views, name, func(ctx context.Context, name TableName) (bool, error) {
		tableType, err := infoschema.TableType(ctx, c.stream.server.DB, name.Database, name.Table)
		return tableType == "VIEW", err
	})
}

// cascadesFrom returns the rules of the foreign keys that refer to a table.
func (c *definitionCache) cascadesFrom(parent TableName) ([]cascadeRule, error) {
	return cached(c, c.cascadeRules, parent, c.stream.server.showCascadeRules)
}

func (c *definitionCache) isBuiltIn(function string) (bool, error) {
	return cached(c, c.builtIns, function, c.stream.server.isBuiltIn)
}

// mayHoldCapturedTable reports whether a database's tables are captured by default,
// or whether one of its tables that the account can see is captured.
func (c *definitionCache) mayHoldCapturedTable(database string) (bool, error) {
	return cached(c, c.capturedDatabases, database, func(ctx context.Context, database string) (bool, error) {
		stream := c.stream
		if stream.writeMatters(TableName{database, anyTable}) {
			return true, nil
		}
		tables, err := sqlrows.AllText(ctx, stream.server.DB, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", database)
		return slices.ContainsFunc(tables, func(cells []string) bool { return stream.writeMatters(TableName{database, cells[0]}) }), err
	})
}
