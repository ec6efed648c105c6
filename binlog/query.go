package binlog

import (
	"slices"
	"strings"
)

func (s *Stream) handleQuery(e *event) error {
	q, ok := splitQuery(e)
	if !ok {
		return s.malformed(e)
	}
	g := &s.group
	if !g.open {
		s.begin(e, gtid{})
	}
	if string(q.text) == "BEGIN" {
		g.explicit, g.threadID, g.threaded = true, q.threadID, true
		return nil
	}
	st := s.statementOf(e, q)
	w := st.words()
	if w.is("COMMIT", "ROLLBACK", "SAVEPOINT", "XA") {
		return s.control(e, q, w)
	}
	statement, writes := st.writes(w)
	writes = writes && !s.emptiesMemoryTable(q, w)
	if writes && !g.onlyStatements && !s.seen(e) {
		if err := s.checkWrite(e, q, st, w, statement); err != nil {
			return err
		}
	}
	if (!writes || w.is("CREATE")) && !g.tentative {
		g.statements = append(g.statements, st)
	}
	if g.explicit {
		return nil
	}
	return s.commit(e, &g.events, s.read.place.File)
}

// control handles the statements that steer a transaction. The server writes these itself.
func (s *Stream) control(e *event, q queryEvent, w words) error {
	g := &s.group
	name := w[len(w)-1].text
	switch {
	case w.is("XA"):
		// The id is written as X'…',X'…',N.
		xa := string(q.text)
		xa = xa[strings.LastIndexByte(xa, ' ')+1:]
		if verb := w.after(1); verb.is("COMMIT", "ROLLBACK") {
			return s.resolve(e, xa, verb.is("COMMIT"))
		}
		g.explicit, g.xa = true, xa
		g.threadID, g.threaded = q.threadID, !s.server.MariaDB
	case w.is("SAVEPOINT"):
		g.savepoints = append(g.savepoints, savepoint{name, g.events.size()})
	case w.is("ROLLBACK") && w.after(1).is("TO"):
		for i, point := range slices.Backward(g.savepoints) {
			if strings.EqualFold(point.name, name) {
				g.events.truncate(point.size)
				g.savepoints = g.savepoints[:i+1]
				return nil
			}
		}
		g.events.truncate(0) // a savepoint from before the first write is not logged
	case w.is("ROLLBACK"):
		g.events.truncate(0)
		fallthrough
	default:
		return s.commit(e, &g.events, s.read.place.File)
	}
	return nil
}
