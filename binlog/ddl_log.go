package binlog

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// maxLogged is how many statements a ddlLog keeps behind the stream.
const maxLogged = 50_000

// ddlLog is the DDL of an unbroken stretch of the binlog around a stream's place.
// The server shows only today's definitions, and the stream may be far behind.
type ddlLog struct {
	server   *Server
	from, to Point
	entries  []ddl
}

// split returns the DDL before a place, and that after it.
func (l *ddlLog) split(at Point) (earlier, later []ddl) {
	i, found := slices.BinarySearchFunc(l.entries, at, func(d ddl, at Point) int { return d.end.Compare(at) })
	for found && i < len(l.entries) && l.entries[i].end.Compare(at) == 0 {
		i++
	}
	return l.entries[:i], l.entries[i:]
}

// pass takes a statement that the stream has read.
func (l *ddlLog) pass(d ddl) {
	if d.end.Compare(l.to) <= 0 {
		return
	}
	if len(l.entries) >= maxLogged {
		l.entries, l.from = nil, d.end
	} else {
		l.entries = append(l.entries, d)
	}
	l.to = d.end
}

// readAhead extends the log to the end of the binlog. The stream has passed it all DDL before at.
func (l *ddlLog) readAhead(ctx context.Context, at Point) error {
	if l.to.Compare(at) < 0 {
		l.to = at
	}
	end, err := l.server.Place(ctx, l.server.DB)
	if err != nil {
		return err
	}
	found, reached, err := l.scan(ctx, l.to, end)
	if err == nil {
		l.entries, l.to = append(l.entries, found...), reached
	}
	return err
}

// readBack extends the log to the start of the earliest file that is at most limit bytes before at.
func (l *ddlLog) readBack(ctx context.Context, at Point, limit uint64) error {
	files, err := query(ctx, l.server.DB, "SHOW BINARY LOGS")
	if err != nil {
		return err
	}
	var distance uint64
	for _, file := range slices.Backward(files) {
		start := Point{Server: l.server.ID, File: file[0], Offset: firstOffset}
		if start.Compare(at) > 0 {
			continue
		}
		size, _ := strconv.ParseUint(file[1], 10, 64)
		if file[0] == at.File {
			size = at.Offset
		}
		distance += size
		if distance > limit {
			break
		}
		if start.Compare(l.from) >= 0 {
			continue
		}
		found, _, err := l.scan(ctx, start, l.from)
		if _, unreadable := errors.AsType[*Error](err); unreadable {
			break // it has just been purged, or is from before GTIDs were switched on
		}
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(d ddl) bool { return d.end.Compare(l.from) > 0 })
		l.entries, l.from = append(found, l.entries...), start
	}
	return nil
}

func (l *ddlLog) scan(ctx context.Context, from, to Point) (found []ddl, reached Point, err error) {
	from.ByGTID = false // the log is in the order of this server's files
	reached, err = l.server.Scan(ctx, from, to, func(statements []Statement) bool {
		for _, st := range statements {
			if d, ok := l.server.parseDDL(st); ok {
				found = append(found, d)
			}
		}
		return true
	})
	if RefusedConnection(err) {
		if listed, ok := l.server.listDDL(ctx, from, to); ok {
			return listed, to, nil
		}
	}
	return found, reached, err
}

// fate is what DDL has done to an object since a place.
type fate struct {
	// today is its last name, which it got in so many renames.
	today   object
	renames int
	// changed says that the server's definition may lack something that it had then.
	changed bool
	// wasTable says that it is gone by a statement that drops no view.
	wasTable bool
}

func (l *ddlLog) fateOf(o object, at Point) fate {
	earlier, later := l.split(at)
	// elsewhere holds the triggers that are known not to have been the object's then.
	elsewhere := map[object]bool{}
	for _, d := range earlier {
		if d.renames(o) {
			clear(elsewhere)
		}
		if d.created.kind == triggerKind && !d.conditional {
			elsewhere[d.created] = d.trigger.table != o.name
		}
	}
	f := fate{today: o}
	mayBeItsTrigger := func(other object) bool {
		return o.kind == tableKind && other.kind == triggerKind && other.database() == f.today.database() && !elsewhere[other]
	}
	for i, d := range later {
		if d.drops(f.today) || slices.ContainsFunc(d.dropped, mayBeItsTrigger) {
			// DROP TABLE IF EXISTS passes over a view, which may then have gone in another way.
			goesOtherwise := func(d ddl) bool { return d.renames(f.today) || d.drops(f.today) && !d.dropsTables }
			f.changed, f.wasTable = true, d.dropsTables && (!d.conditional || !slices.ContainsFunc(later[i:], goesOtherwise))
			break
		}
		if d.renames(f.today) {
			f.today = d.nameAfter(f.today)
			f.renames++
		}
		if d.created.kind == triggerKind && !d.conditional {
			elsewhere[d.created] = true
		}
	}
	return f
}

// createdSince reports whether an object did not yet exist at a place.
func (l *ddlLog) createdSince(o object, at Point) bool {
	_, later := l.split(at)
	return slices.ContainsFunc(later, func(d ddl) bool { return d.created == o && !d.conditional })
}

// replay returns what the log shows of an object's definition at a place.
// That is complete if the log goes back to the object's creation.
func (l *ddlLog) replay(o object, at Point) (def definition, complete bool) {
	earlier, _ := l.split(at)
	// names holds what the object was called after each statement, latest first.
	var names []object
	for _, d := range slices.Backward(earlier) {
		before, existed := d.nameBefore(o)
		if !existed {
			break
		}
		names, o = append(names, o), before
	}
	var absent bool
	for i, o := range slices.Backward(names) {
		d := earlier[len(earlier)-1-i]
		if d.drops(o) || d.created == o.database() && !d.conditional {
			def, complete, absent = definition{}, false, true
		}
		def.triggers = slices.DeleteFunc(def.triggers, func(t trigger) bool { return d.drops(t.object) })
		switch {
		case d.created == o && (absent || !d.conditional):
			def, complete, absent = d.definition, true, false
		case o.kind == tableKind && d.trigger.table == o.name:
			def.triggers = append(def.triggers, d.trigger)
		}
	}
	return def, complete
}
