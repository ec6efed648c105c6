package binlog

import (
	"context"
	"slices"
	"time"
)

// How many bytes of the binlog are read back, to find a definition that the server does not show.
const (
	// farBack is for when the stream would otherwise have to stop.
	farBack  = 2 << 30
	nearBack = 64 << 20
)

// dictionary finds the definitions that held at a stream's place. A stream has
// one from its first statement-format write on. Answers are kept until the next DDL.
type dictionary struct {
	stream *Stream
	log    ddlLog

	definitions map[object]definition
	views       map[TableName]bool
	cascades    map[TableName][]cascade
	columns     map[TableName][]string
	capturing   map[string]bool
	builtIns    map[string]bool
}

func newDictionary(s *Stream) *dictionary {
	d := &dictionary{stream: s, log: ddlLog{server: s.server, from: s.read.place, to: s.read.place}, builtIns: map[string]bool{}}
	d.forget()
	return d
}

func (d *dictionary) forget() {
	d.definitions, d.views = map[object]definition{}, map[TableName]bool{}
	d.cascades, d.capturing = map[TableName][]cascade{}, map[string]bool{}
	d.columns = map[TableName][]string{}
}

// pass takes the statements of a transaction that the stream has read.
func (d *dictionary) pass(statements []Statement) {
	for _, st := range statements {
		if change, ok := d.stream.server.parseDDL(st); ok {
			d.log.pass(change)
			d.forget()
		} else if w := st.words(); w.is("ALTER") { // it may add a foreign key
			clear(d.cascades)
			clear(d.columns)
		}
	}
}

// cached returns a kept answer, or else finds and keeps one.
func cached[K comparable, V any](d *dictionary, answers map[K]V, key K, find func(context.Context, K) (V, error)) (V, error) {
	answer, ok := answers[key]
	if ok {
		return answer, nil
	}
	ctx := d.stream.dump.ctx
	if before := d.stream.opts.BeforeWait; before != nil {
		if err := before(ctx); err != nil {
			return answer, err
		}
	}
	err := AwaitConnection(ctx, d.stream.opts.Log, func() (err error) {
		answer, err = find(ctx, key)
		return err
	})
	if err == nil {
		answers[key] = answer
	}
	return answer, err
}

// definitionOf believes the server unless later DDL has changed the object.
// Where it cannot, it looks for the object's creation in the last back bytes of the binlog.
func (d *dictionary) definitionOf(o object, ranAt time.Time, back uint64) (definition, error) {
	return cached(d, d.definitions, o, func(ctx context.Context, o object) (definition, error) {
		at := d.stream.read.place
		shown, since, err := d.showToday(ctx, o, ranAt)
		if err != nil {
			return shown, err
		}
		shown.triggers = slices.DeleteFunc(shown.triggers, func(t trigger) bool { return d.log.createdSince(t.object, at) })
		if shown.doubt == nil && !since.changed {
			return shown, nil
		}
		// MySQL forgets that it has loaded a trigger once that is dropped, and MariaDB does not.
		if server := d.stream.server; since.wasTable && !shown.view && server.MariaDB {
			if none, _ := server.hasLoadedNoTrigger(ctx, o.name.Database, ranAt); none {
				return definition{}, nil
			}
		}

		logged, complete := d.log.replay(o, at)
		for _, limit := range []uint64{nearBack, back} {
			if complete {
				break
			}
			if err := d.log.readBack(ctx, at, limit); err != nil {
				return shown, err
			}
			logged, complete = d.log.replay(o, at)
		}
		switch {
		case complete:
		case since.changed:
			logged.doubt = &doubt{why: "later DDL has dropped or replaced what the server knew of " + o.String()}
		case shown.doubt == nil:
			return shown, nil
		default:
			logged.view, logged.doubt = shown.view, shown.doubt
		}
		return logged, nil
	})
}

// showToday returns the server's definition of an object under the name that it has by now, and what DDL has done to it since.
func (d *dictionary) showToday(ctx context.Context, o object, ranAt time.Time) (shown definition, since fate, err error) {
	const attempts = 3
	at := d.stream.read.place
	since = d.log.fateOf(o, at)
	for range attempts {
		asked := since
		if shown, err = d.stream.server.show(ctx, asked.today, ranAt); err != nil {
			return shown, since, err
		}
		if err := d.log.readAhead(ctx, at); err != nil {
			return shown, since, err
		}
		since = d.log.fateOf(o, at)
		if since.renames == asked.renames {
			return shown, since, nil
		}
	}
	return shown, fate{changed: true}, nil
}

// columnsOf returns, in lower case, the names of a table's columns that the account can see.
func (d *dictionary) columnsOf(table TableName) ([]string, error) {
	return cached(d, d.columns, table, func(ctx context.Context, table TableName) ([]string, error) {
		rows, err := query(ctx, d.stream.server.DB, "SELECT LOWER(COLUMN_NAME) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
			table.Database, table.Table)
		return slices.Concat(rows...), err
	})
}

func (d *dictionary) isView(name TableName) (bool, error) {
	return cached(d, d.views, name, func(ctx context.Context, name TableName) (bool, error) {
		kind, err := d.stream.server.tableType(ctx, name)
		return kind == "VIEW", err
	})
}

func (d *dictionary) cascadesFrom(parent TableName) ([]cascade, error) {
	return cached(d, d.cascades, parent, d.stream.server.showCascades)
}

func (d *dictionary) isBuiltIn(name string) (bool, error) {
	return cached(d, d.builtIns, name, d.stream.server.isBuiltIn)
}

// capturesIn reports whether a database may hold a captured table:
// one that the account can see, or one that no rule singles out.
func (d *dictionary) capturesIn(database string) (bool, error) {
	return cached(d, d.capturing, database, func(ctx context.Context, database string) (bool, error) {
		s := d.stream
		if s.captured(TableName{database, anyTable}) {
			return true, nil
		}
		tables, err := query(ctx, s.server.DB, "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", database)
		return slices.ContainsFunc(tables, func(row []string) bool { return s.captured(TableName{database, row[0]}) }), err
	})
}
