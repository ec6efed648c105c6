package row

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"heaviside/test/testenv/sqlcase"
)

var updateSeeds = flag.Bool("update", false, "rewrite the seeds of FuzzRows from the SQL cases")

// saveSeed keeps one of a case's rows events in the corpus of FuzzRows.
func (s *server) saveSeed(t *testing.T, sqlCase sqlcase.Case) {
	t.Helper()
	events := s.run(t, sqlCase.Script)
	event := events[min(1, len(events)-1)]
	seed := fmt.Sprintf("go test fuzz v1\n[]byte(%+q)\n[]byte(%+q)\nbool(%v)\nbool(%v)\n",
		event.tableMap, event.rows, s.mariadb(), event.partial)
	check(t, os.WriteFile(filepath.Join("testdata", "fuzz", "FuzzRows", sqlCase.Name), []byte(seed), 0o600))
}

func wantOneJSONLine(t *testing.T, value []byte) {
	t.Helper()
	if !json.Valid(value) || !utf8.Valid(value) || bytes.ContainsAny(value, "\r\n") {
		t.Fatalf("not one line of JSON: %q", value)
	}
}

// FuzzRows reads a TABLE_MAP and a pair of row images. Every value that is not refused
// must be valid JSON, and no reader may panic.
func FuzzRows(f *testing.F) {
	f.Fuzz(func(t *testing.T, tableMap, rows []byte, mariadb, partial bool) {
		table, err := ParseTableMap(tableMap, mariadb)
		if err != nil {
			return
		}
		for i := 0; mariadb && i < len(table.Columns); i++ {
			c := &table.Columns[i]
			c.SQLType = map[string]string{"j": "json", "u": "uuid", "a": "inet4", "b": "inet6"}[c.Name]
		}
		decoder, err := NewDecoder(table)
		if err != nil {
			return
		}
		present := bytes.Repeat([]byte{0xff}, bitmapSize(len(table.Columns)))
		var before, after Image
		rows, err = decoder.Read(&before, rows, present)
		if err != nil {
			return
		}
		// A failed read leaves an image that is still safe to use.
		if partial {
			_, _ = decoder.ReadPartial(&after, &before, rows, present)
		} else {
			_, _ = decoder.Read(&after, rows, present)
		}
		for i := range table.Columns {
			for _, img := range []*Image{&before, &after} {
				if value, err := img.AppendJSON(nil, i); err == nil {
					wantOneJSONLine(t, value)
				}
				_, _ = img.AppendText(nil, i)
				img.IsZeroDate(i)
				if img.Has(i) {
					_, _ = typedValue(img, i)
				}
			}
		}
	})
}

// FuzzBinaryJSON writes a document, and the same after a partial update.
func FuzzBinaryJSON(f *testing.F) {
	const object = "\x00\x02\x00\x19\x00\x12\x00\x01\x00\x13\x00\x01\x00\x05\x07\x00\x0c\x14\x00ab\x04text"
	f.Add([]byte(object), []byte("\x00\x03$.a\x02\x04\x01\x01\x05$.\"c\"\x03\x05\x01\x00\x02\x03$.b"))
	f.Add([]byte(nestedArrays(3, 1)), []byte("\x01\x0c$[0][last-1]\x09\x0b"+double(1e-9)))
	f.Add([]byte(nestedArrays(20, 2)), []byte("\x02\x04$[1]"))
	f.Add([]byte("\x0f\xf6\x04\x03\x02\x81\x32"), []byte("\x00\x01$\x0b\x0f\x0c\x08\x00\x00\x00\x19\x76\x1f\x95\x19"))
	f.Fuzz(func(t *testing.T, doc, diffs []byte) {
		// The longest value for its size is a double, at about 1,100 digits from 8 bytes.
		limit := 16 + 400*(len(doc)+len(diffs))
		whole, wholeErr := writeBinaryJSON(nil, doc)
		patched, patchedErr := appendPatchedJSON(nil, doc, diffs)
		if len(whole) > limit || len(patched) > limit {
			t.Fatalf("%d and %d bytes of output", len(whole), len(patched))
		}
		if wholeErr == nil {
			wantOneJSONLine(t, whole)
		}
		if patchedErr == nil {
			wantOneJSONLine(t, patched)
		}
	})
}
