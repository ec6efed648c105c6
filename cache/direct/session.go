package direct

import (
	"context"
	"slices"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/cascade"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/binlog/snapshot"
	"heaviside/cache/internal/feed"
)

const (
	// idleWait is how often an idle stream reports that it is still current.
	idleWait = 250 * time.Millisecond
	// maxBatchTime is how long a backlog is applied before the transactions so far are published.
	maxBatchTime = 5 * time.Millisecond
)

// session follows one connection to a server, from the follower's position to the next fault.
type session struct {
	*follower
	server    *binlog.Server
	snapshots *snapshot.Source
	// These three are set by open.
	cascades *cascade.Engine
	catalog  *catalog.Catalog
	stream   *binlog.Stream

	// byName has the tables by [session.keyOf] their names.
	byName map[binlog.TableName]*table
	// targets has an entry for each shape of a table that has been seen since the last statement.
	targets map[*row.Table]*target
	// nextLoadAt puts off a load that found its table locked.
	nextLoadAt time.Time
	// parallelLoads falls to 1 once the server has had no connection to spare.
	parallelLoads int

	// txStart is where the transaction that is being applied starts.
	txStart binlog.Point
	// midTransaction is set while the maps, the catalogue or the cascade engine have only a part of that transaction.
	midTransaction bool
	lastQuery      lastQuery
	// changed is scratch space for publish.
	changed []feed.Table
}

func newSession(f *follower, server *binlog.Server) *session {
	return &session{
		follower: f, server: server, snapshots: snapshot.NewSource(server, f.spillDir),
		parallelLoads: maxParallelLoads,
		byName:        map[binlog.TableName]*table{}, targets: map[*row.Table]*target{},
	}
}

// close releases the session's connections, and leaves the follower where the next session resumes.
func (s *session) close(ctx context.Context) {
	if s.cascades != nil {
		s.cascades.Close()
	}
	if s.stream == nil {
		return
	}
	s.position = s.stream.Position()
	s.stream.Close()
	s.saveDefinitions()
	s.lastEngine = s.cascades
	if s.midTransaction && ctx.Err() == nil {
		// A change that lacks columns cannot be applied twice, and nor can DDL.
		s.log.Info("a transaction was applied only in part, so every table is loaded again")
		s.startOver()
	}
}

// follow is the main loop. It returns only with an error.
func (s *session) follow(ctx context.Context) error {
	apply := s.apply
	for {
		if err := s.loadStaleTables(ctx); err != nil {
			return err
		}
		s.publish()
		if err := s.readBatch(apply); err != nil {
			return err
		}
		if err := s.cascades.Poll(); err != nil {
			return err
		}
	}
}

// readBatch waits for an event, and then reads those that are ready, for at most maxBatchTime.
// The maps are between two transactions when it returns, because the stream hands over only whole ones.
//
// A batch also ends with a hold, because the next transaction may call for another load.
func (s *session) readBatch(apply func(*binlog.Tx) error) error {
	hadEvent, err := s.stream.Next(idleWait, apply)
	for began := time.Now(); hadEvent && err == nil && time.Since(began) < maxBatchTime && !s.holdHasEnded(); {
		hadEvent, err = s.stream.Next(0, apply)
	}
	return err
}

// publish shows the maps to readers, if together they are in a state that the database had.
func (s *session) publish() {
	if s.anyIsStale() || !s.stream.Reached(s.hold) {
		return
	}
	s.hold = binlog.Point{}
	if s.recoveredAt.IsZero() {
		s.recoveredAt = time.Now()
	}
	s.changed = s.changed[:0]
	for _, t := range s.tables {
		// The stream has passed these points, and they would be wrong after a failover.
		t.window = loadWindow{}
		t.defaults.readAt = binlog.Point{}
		if t.unpublished {
			t.unpublished = false
			s.changed = append(s.changed, t.Table)
		}
	}
	if !s.started {
		s.report() // the first publication ends the program's wait, and it may ask for the status at once
	}
	if len(s.changed) > 0 {
		s.sink.Publish(s.changed...)
		s.started = true
	}
	s.report()
}

// report says how current the published state is. It holds for every table, changed or not.
func (s *session) report() {
	s.noteCurrentAt(s.stream.CurrentAt())
	point := s.stream.Position().Emitted
	for _, t := range s.tables {
		t.reported = feed.Progress{Point: point, Time: s.currentAt}
		if t.missing {
			t.reported.Incomplete = "the table has been dropped or renamed, so its map is empty"
		}
		t.Report(t.reported)
	}
}

func (s *session) anyIsStale() bool {
	return slices.ContainsFunc(s.tables, func(t *table) bool { return t.stale })
}

// keyOf returns the same name for all the spellings that the server takes for one table.
func (s *session) keyOf(name binlog.TableName) binlog.TableName {
	if s.server.Settings["lower_case_table_names"] == "0" {
		return name
	}
	return binlog.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
}

// tableNamed returns nil for a table that is not followed.
func (s *session) tableNamed(name binlog.TableName) *table { return s.byName[s.keyOf(name)] }

func (s *session) follows(database, table string) bool {
	return s.tableNamed(binlog.TableName{Database: database, Table: table}) != nil
}

func (s *session) readerOf(t *table) *snapshot.Reader {
	return s.snapshots.NewReader(snapshot.Request{TableName: s.server.Name(t.Name())})
}
