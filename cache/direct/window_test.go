package direct

import (
	"maps"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// windowChange is an insert (from is 0), a delete (to is 0) or an update. A row has two values, and a partial update sets only the first.
type windowChange struct {
	from, to int
	partial  bool
	row      [2]int
}

// applyTo does to rows what a map does, which ignores a partial update of a row that it lacks.
func (c windowChange) applyTo(rows map[int][2]int) {
	values := c.row
	if c.partial {
		old, exists := rows[c.from]
		if !exists {
			return
		}
		values[1] = old[1]
	}
	delete(rows, c.from)
	if c.to != 0 {
		rows[c.to] = values
	}
}

// Whichever of the window's changes a load includes, applying all of them must give the final rows, if they are all admitted.
func TestAdmittedChangesConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := map[int][2]int{1: {-1, -1}, 2: {-2, -2}}
		loads := []map[int][2]int{maps.Clone(table)}
		var window loadWindow
		var changes []windowChange
		for step := range 40 {
			c := windowChange{from: rapid.IntRange(0, 4).Draw(t, "from"), to: rapid.IntRange(0, 4).Draw(t, "to"), row: [2]int{step, step}}
			c.partial = c.from != 0 && c.to != 0 && rapid.Bool().Draw(t, "partial")
			_, fromExists := table[c.from]
			_, toExists := table[c.to]
			if c.from != 0 && !fromExists || toExists && c.to != c.from {
				continue
			}
			if !window.admitKeys(keyOrNone(c.from), keyOrNone(c.to), c.partial) {
				break
			}
			c.applyTo(table)
			changes = append(changes, c)
			loads = append(loads, maps.Clone(table))
		}
		for included, rows := range loads {
			for _, c := range changes {
				c.applyTo(rows)
			}
			if !maps.Equal(rows, table) {
				t.Fatalf("a load with %d of the changes %+v ends as %v, and the table as %v", included, changes, rows, table)
			}
		}
	})
}

func keyOrNone(key int) string {
	if key == 0 {
		return ""
	}
	return strconv.Itoa(key)
}
