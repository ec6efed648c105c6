package binlog

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"heaviside/internal/sqlrows"
)

// maxHistoryEntries is how many statements a ddlHistory collects from the stream before it starts afresh.
const maxHistoryEntries = 50_000

// ddlHistory holds all the DDL in one unbroken range of the binlog, around the point that a stream has reached.
//
// The server shows only its current definitions, and the stream may be far behind. The DDL after the stream's point
// says whether a current definition was already valid there. If it was not, the DDL before that point may rebuild it.
type ddlHistory struct {
	server   *Server
	from, to Point
	// entries are in binlog order.
	entries []ddl
}

// split returns the DDL up to a point, and the DDL after it.
func (h *ddlHistory) split(at Point) (earlier, later []ddl) {
	i, _ := slices.BinarySearchFunc(h.entries, at, func(change ddl, at Point) int { return change.end.Compare(at) })
	for i < len(h.entries) && h.entries[i].end.Compare(at) == 0 {
		i++
	}
	return h.entries[:i], h.entries[i:]
}

// add takes a statement that the stream has read, unless extendToEnd has found it already.
func (h *ddlHistory) add(change ddl) {
	if change.end.Compare(h.to) <= 0 {
		return
	}
	if len(h.entries) >= maxHistoryEntries {
		h.entries = nil
		h.from = change.end
	} else {
		h.entries = append(h.entries, change)
	}
	h.to = change.end
}

// extendToEnd extends the history to the end of the binlog. The stream must have added all DDL before at.
func (h *ddlHistory) extendToEnd(ctx context.Context, at Point) error {
	if h.to.Compare(at) < 0 {
		h.to = at
	}
	end, err := h.server.Place(ctx, h.server.DB)
	if err != nil {
		return err
	}
	found, reached, err := h.scan(ctx, h.to, end)
	if err != nil {
		return err
	}
	h.entries = append(h.entries, found...)
	h.to = reached
	return nil
}

// extendBack extends the history to the start of the earliest file that starts at most maxBytes before at.
func (h *ddlHistory) extendBack(ctx context.Context, at Point, maxBytes uint64) error {
	files, err := sqlrows.AllText(ctx, h.server.DB, "SHOW BINARY LOGS")
	if err != nil {
		return err
	}
	var distance uint64
	for _, cells := range slices.Backward(files) {
		start := Point{Server: h.server.ID, File: cells[0], Offset: firstOffset}
		if start.Compare(at) > 0 {
			continue
		}
		size, _ := strconv.ParseUint(cells[1], 10, 64)
		if start.File == at.File {
			size = at.Offset
		}
		distance += size
		if distance > maxBytes {
			break
		}
		if start.Compare(h.from) >= 0 {
			continue // the history has this file already
		}
		found, _, err := h.scan(ctx, start, h.from)
		if _, unreadable := errors.AsType[*Error](err); unreadable {
			break // the file has just been purged, or is from before GTIDs were switched on
		}
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(change ddl) bool { return change.end.Compare(h.from) > 0 })
		h.entries = append(found, h.entries...)
		h.from = start
	}
	return nil
}

// scan returns the DDL between two points, and the point up to which it has read.
func (h *ddlHistory) scan(ctx context.Context, from, to Point) (found []ddl, reached Point, err error) {
	from.ByGTID = false // the history is in the order of this server's files
	reached, err = h.server.Scan(ctx, from, to, func(statements []Statement) bool {
		for _, statement := range statements {
			if change, ok := h.server.parseDDL(statement); ok {
				found = append(found, change)
			}
		}
		return true
	})
	if RefusedConnection(err) {
		if listed, ok := h.server.listDDL(ctx, from, to); ok {
			return listed, to, nil
		}
	}
	return found, reached, err
}

// laterChanges is what DDL has done to an object since some point.
type laterChanges struct {
	// currentName is the object's last name, and renameCount is how many statements have renamed it.
	currentName object
	renameCount int
	// dropped says that the object, or a trigger that may have been on it, has been dropped or replaced.
	// The server's current definition may then lack something that it had at that point.
	dropped bool
	// wasTable says that a statement which never drops a view has dropped it.
	wasTable bool
}

// changesSince follows an object through the DDL after a point.
func (h *ddlHistory) changesSince(target object, at Point) laterChanges {
	earlier, later := h.split(at)
	// unrelated holds the triggers that are known not to have been on the object at that point.
	unrelated := map[object]bool{}
	for _, change := range earlier {
		if change.renames(target) {
			clear(unrelated)
		}
		if change.createsTrigger() {
			unrelated[change.created] = change.trigger.table != target.name
		}
	}
	result := laterChanges{currentName: target}
	// DROP TRIGGER does not name the table, so any other trigger in the same database may have been this table's.
	mayBeItsTrigger := func(other object) bool {
		sameDatabase := other.database() == result.currentName.database()
		return target.kind == tableKind && other.kind == triggerKind && sameDatabase && !unrelated[other]
	}
	for i, change := range later {
		if change.drops(result.currentName) || slices.ContainsFunc(change.dropped, mayBeItsTrigger) {
			result.dropped = true
			result.wasTable = provesTable(later[i:], result.currentName)
			break
		}
		if change.renames(result.currentName) {
			result.currentName = change.nameAfter(result.currentName)
			result.renameCount++
		}
		if change.createsTrigger() {
			unrelated[change.created] = true
		}
	}
	return result
}

// provesTable reports whether changes, of which the first drops an object, show that the object was not a view.
func provesTable(changes []ddl, target object) bool {
	if !changes[0].isDropTable {
		return false
	}
	if !changes[0].conditional {
		return true
	}
	// DROP TABLE IF EXISTS leaves a view alone. A later statement may then have removed the view in another way.
	return !slices.ContainsFunc(changes, func(change ddl) bool {
		mayDropView := change.drops(target) && !change.isDropTable
		return mayDropView || change.renames(target)
	})
}

// createdSince reports whether an object was created after a point.
func (h *ddlHistory) createdSince(target object, at Point) bool {
	_, later := h.split(at)
	return slices.ContainsFunc(later, func(change ddl) bool { return change.creates(target) })
}

// replay rebuilds an object's definition at a point from the DDL before that point.
// The result is complete only if the history goes back to the object's creation.
func (h *ddlHistory) replay(target object, at Point) (result definition, complete bool) {
	earlier, _ := h.split(at)
	// First go backwards through the renames, to find what the object was called after each statement.
	names := make([]object, len(earlier))
	first := len(earlier)
	for first > 0 {
		before, existed := earlier[first-1].nameBefore(target)
		if !existed {
			break
		}
		first--
		names[first] = target
		target = before
	}

	// knownAbsent is set while the object is known not to exist, so that even CREATE … IF NOT EXISTS creates it.
	var knownAbsent bool
	for i := first; i < len(earlier); i++ {
		change := earlier[i]
		name := names[i]
		if change.drops(name) || change.creates(name.database()) {
			result = definition{}
			complete = false
			knownAbsent = !change.unreadable
		}
		result.triggers = slices.DeleteFunc(result.triggers, func(t trigger) bool { return change.drops(t.object) })
		takesEffect := knownAbsent || !change.conditional
		switch {
		case change.created == name && takesEffect:
			result = change.definition
			complete = true
			knownAbsent = false
		case name.kind == tableKind && change.trigger.table == name.name:
			result.triggers = append(result.triggers, change.trigger)
		}
	}
	return result, complete
}
