package listener

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/internal/marks"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/loop"
)

// message is one of Maxwell's messages about the table.
type message struct {
	Database, Table, Type string
	Data, Old             json.RawMessage
	// Omitted names the columns that were left out of Data and Old, because the row is too large for Kafka.
	Omitted struct{ Data, Old []string }
	key     []byte
	mark    marks.Mark
}

var types = []string{"insert", "update", "delete", "bootstrap-start", "bootstrap-insert", "bootstrap-complete"}

// decode reads the envelope. The columns wait until later, since a row that
// cannot be read may still close a transaction.
func decode(table binlog.TableName, r kafka.Record) (m message, err error) {
	if err := json.Unmarshal(r.Value, &m); err != nil {
		return m, fmt.Errorf("not a Maxwell message: %w", err)
	}
	switch {
	case m.Database == "" || m.Type == "":
		return m, errors.New(`not a Maxwell message: it has no "database" or no "type"`)
	case m.Database != table.Database || m.Table != table.Table || strings.HasPrefix(m.Type, "table-"):
		return m, loop.ErrSkip
	case !slices.Contains(types, m.Type):
		return m, fmt.Errorf("the type %.40q is not known", m.Type)
	}
	m.key = r.Key
	m.mark, err = marks.Parse(r.Header(marks.Header))
	return m, err
}

// write is a change to one key. An empty value deletes it.
type write struct{ key, value string }

// withheldPrefix starts a value that the listener keeps to itself. On the output topic, its key is deleted.
const withheldPrefix = "withheld "

// mapping returns what a row message does to the map. current gives a key's
// value so far, for a partial row image. Writes that come with an error are made too.
type mapping func(m message, current func(key string) string) ([]write, error)
