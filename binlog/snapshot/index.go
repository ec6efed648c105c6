package snapshot

import (
	"context"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
)

// index is a primary index that can be walked: comparing its columns with literals follows its order.
type index struct {
	columns    []*row.Column
	names      []string
	descending []bool
	types      uint32
	// pruningDate is the place in the key of a date by which a range can rule out partitions, or -1.
	pruningDate int
	// doubted holds the last key values that did not lead back to their row.
	doubted []string
}

// keyPart is what information_schema says of one column of a primary key.
type keyPart struct {
	columnType, collation    string
	descending, prefix, hash bool
}

// maxEnumLabels bounds the list of values that stands for a comparison with an ENUM.
const maxEnumLabels = 1000

// describeIndex returns nil for a table whose primary key cannot be walked.
func (r *Reader) describeIndex(ctx context.Context, q binlog.Querier, s *shape) (*index, error) {
	if len(s.table.PrimaryKey) == 0 || !slices.Contains([]string{innoDB, "MyISAM", "Aria"}, s.engine) {
		return nil, nil
	}
	parts, err := r.keyParts(ctx, q)
	if err != nil {
		return nil, err
	}
	x := &index{pruningDate: -1}
	for _, i := range s.table.PrimaryKey {
		column := &s.table.Columns[i]
		part := parts[column.Name] // MariaDB does not list the row_end that it adds to a key
		if !walkable(column, part, s.engine) {
			return nil, nil
		}
		x.columns = append(x.columns, column)
		x.names = append(x.names, column.Name)
		x.descending = append(x.descending, part.descending)
		x.types = crc32.Update(x.types, crc32.IEEETable, []byte(column.SQLType+" "+part.collation+" "+strings.Join(column.Labels, ",")+";"))
	}
	// The server picks partitions by the calendar, in which February 31 comes after March 1.
	// It leaves out no row only when it is asked for all that follows a real date.
	first := slices.IndexFunc(x.columns, func(c *row.Column) bool { return c.SQLType != "enum" }) // a range can hold an ENUM constant
	if first < 0 || !strings.HasPrefix(x.columns[first].SQLType, "date") || !strings.Contains(s.definition, " PARTITION BY ") {
		return x, nil
	}
	x.pruningDate = first
	if x.descending[first] || r.request.Where != "" {
		return nil, nil
	}
	return x, nil
}

// canStartAt reports whether a range may begin at these key values.
func (x *index) canStartAt(values []string) bool {
	if x.pruningDate < 0 || values == nil {
		return true
	}
	day, _, _ := strings.Cut(strings.Trim(values[x.pruningDate], "'"), " ")
	date, err := time.Parse(time.DateOnly, day)
	return err == nil && date.Year() > 0
}

func (r *Reader) keyParts(ctx context.Context, q binlog.Querier) (map[string]keyPart, error) {
	const (
		scope   = " TABLE_SCHEMA = ? AND TABLE_NAME = ?"
		indexed = "SELECT COLUMN_NAME, COLLATION, SUB_PART, INDEX_TYPE FROM information_schema.STATISTICS WHERE INDEX_NAME = 'PRIMARY' AND" + scope
		typed   = "SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME FROM information_schema.COLUMNS WHERE" + scope
	)
	folded := map[string]keyPart{}
	if err := eachRow(ctx, q, indexed, func(cells [][]byte) {
		folded[strings.ToLower(string(cells[0]))] = keyPart{descending: string(cells[1]) == "D", prefix: cells[2] != nil, hash: string(cells[3]) != "BTREE"}
	}, r.request.Database, r.request.Table); err != nil {
		return nil, err
	}
	parts := map[string]keyPart{}
	err := eachRow(ctx, q, typed, func(cells [][]byte) {
		if part, ok := folded[strings.ToLower(string(cells[0]))]; ok {
			part.columnType, part.collation = string(cells[1]), string(cells[2])
			parts[string(cells[0])] = part
		}
	}, r.request.Database, r.request.Table)
	return parts, err
}

// walkable lists the key parts that the server compares just as its index does.
//
// A prefix is not among them, since the index has no order for whole values. Nor
// are SET and BIT, which compare as signed numbers or with no index range; FLOAT
// and DOUBLE, whose literals are rounded; and UUID, which some releases of MariaDB
// compare in another order than they store.
func walkable(column *row.Column, part keyPart, engine string) bool {
	if part.prefix || part.hash {
		return false
	}
	switch column.SQLType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal",
		"date", "time", "datetime", "timestamp", "binary", "varbinary", "inet4", "inet6":
		return true
	case "year":
		return part.columnType != "year(2)"
	case "enum":
		return len(column.Labels) <= maxEnumLabels
	case "char": // MariaDB indexes the padded value, and under NO PAD compares the bare one
		return engine == innoDB && !strings.Contains(part.collation, "nopad")
	case "varchar":
		return engine == innoDB
	default:
		return false
	}
}

// follows reports whether a walk in these directions reads the index forwards or backwards. Nil means all ascending.
func (x *index) follows(descending []bool) bool {
	if descending == nil {
		descending = make([]bool, len(x.descending))
	}
	if len(descending) != len(x.descending) {
		return false
	}
	backwards := descending[0] != x.descending[0]
	for i := range descending {
		if (descending[i] != x.descending[i]) != backwards {
			return false
		}
	}
	return true
}

// resume returns the cursor to read from, and false if the one given is for another order.
func (x *index) resume(from Cursor) (Cursor, bool) {
	next := Cursor{Key: x.names, Types: x.types, After: from.After, Descending: from.Descending}
	if from.After == nil {
		if slices.Contains(x.descending, true) {
			next.Descending = x.descending
		}
		return next, true
	}
	sameKey := slices.Equal(from.Key, x.names) && len(from.After) == len(x.names) && (from.Types == 0 || from.Types == x.types)
	return next, sameKey && x.follows(from.Descending)
}

// keyOf returns a row's primary key as SQL.
func (s *shape) keyOf(cells [][]byte) (literals []string, err error) {
	for _, i := range s.table.PrimaryKey {
		literal, err := row.Literal(&s.table.Columns[i], cells[i])
		if err != nil {
			return nil, &binlog.Error{Kind: binlog.Setup, Cause: err}
		}
		literals = append(literals, literal)
	}
	return literals, nil
}
