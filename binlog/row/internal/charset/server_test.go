package charset

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

// scanAll scans each row of a query into dest, and then calls visit.
func scanAll(t *testing.T, db *sql.DB, query string, dest []any, visit func()) {
	t.Helper()
	err := sqlrows.Each(t.Context(), db, query, nil, func(result *sqlrows.Result) error {
		if err := result.Scan(dest...); err != nil {
			return err
		}
		visit()
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
}

func serverCollations(t *testing.T, s *testenv.Server) map[uint64]string {
	t.Helper()
	view := "COLLATIONS"
	if s.Flavor == testenv.MariaDB { // only this view has the UCA 14 collations' ids
		view = "COLLATION_CHARACTER_SET_APPLICABILITY"
	}
	names := map[uint64]string{}
	var id uint64
	var name string
	scanAll(t, s.DB, "SELECT ID, CHARACTER_SET_NAME FROM information_schema."+view, []any{&id, &name}, func() {
		if name == "utf8" { // as MySQL 5.7 calls it
			name = "utf8mb3"
		}
		names[id] = name
	})
	return names
}

// serverCharsets lists the server's character sets, apart from binary.
func serverCharsets(t *testing.T, s *testenv.Server) (names []string) {
	t.Helper()
	var name string
	scanAll(t, s.DB, "SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'",
		[]any{&name}, func() { names = append(names, name) })
	return names
}

// serverCharacters asks the server for the character of every code in a legacy
// set. Of gb18030's million codes beyond the BMP, which are in order, it takes a sample.
func serverCharacters(t *testing.T, s *testenv.Server, name string) map[uint32]rune {
	t.Helper()
	numbers := make([]string, 256)
	for n := range numbers {
		numbers[n] = fmt.Sprintf("SELECT %d AS n", n)
	}
	s.Exec(t, "CREATE DATABASE IF NOT EXISTS bytes; CREATE TABLE IF NOT EXISTS bytes.b "+strings.Join(numbers, " UNION ALL "))
	codes := "SELECT CHAR(n) AS code FROM bytes.b"
	if standards[name].size != nil {
		codes += " UNION ALL SELECT CHAR(x.n, y.n) FROM bytes.b x, bytes.b y WHERE x.n > 0x80 AND y.n >= 0x40"
	}
	switch name {
	case "ujis", "eucjpms":
		codes += " UNION ALL SELECT CHAR(0x8f, x.n, y.n) FROM bytes.b x, bytes.b y WHERE x.n > 0xa0 AND y.n > 0xa0"
	case "gb18030":
		codes += ` UNION ALL SELECT CHAR(w.n, x.n, y.n, z.n) FROM bytes.b w, bytes.b x, bytes.b y, bytes.b z
			WHERE w.n IN (129, 130, 131, 132, 144, 227) AND x.n BETWEEN 48 AND 57 AND y.n BETWEEN 129 AND 254 AND z.n BETWEEN 48 AND 57`
	}
	query := fmt.Sprintf("SELECT code, CAST(CONVERT(CONVERT(code USING %s) USING utf32) AS BINARY) FROM (%s) c", name, codes)
	characters := map[uint32]rune{}
	var code, utf32 []byte
	scanAll(t, s.DB, query, []any{&code, &utf32}, func() {
		if len(utf32) != 4 {
			return // not one character
		}
		char := rune(binary.BigEndian.Uint32(utf32))
		replacedByQuestionMark := char == '?' && string(code) != "?"
		if !replacedByQuestionMark && char != '\uFFFD' {
			characters[binary.BigEndian.Uint32(append(make([]byte, 4-len(code)), code...))] = char
		}
	})
	return characters
}

// codeBytes returns the bytes of a code, with no leading zeros.
func codeBytes(code uint32) []byte {
	b := binary.BigEndian.AppendUint32(nil, code)
	return b[min(3, len(b)-len(bytes.TrimLeft(b, "\x00"))):]
}

func TestAgreesWithServer(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			s := testenv.StartMySQL(t, flavor)
			for id, want := range serverCollations(t, s) {
				if got := OfCollation(id); got != want {
					t.Errorf("collation %d is of %q, want %q", id, got, want)
				}
			}
			for _, name := range serverCharsets(t, s) {
				cs, err := Lookup(name)
				if err != nil {
					t.Fatal(err)
				}
				if _, ok := unicodeCharsets[name]; ok {
					checkUnicode(t, s, name, cs)
				} else {
					checkLegacy(t, s, name, cs)
				}
			}
		})
	}
}

func checkLegacy(t *testing.T, s *testenv.Server, name string, cs *Charset) {
	t.Helper()
	characters := serverCharacters(t, s, name)
	if len(characters) < 127 {
		t.Errorf("%s: the server gave only %d characters", name, len(characters))
	}
	for code, want := range characters {
		text := codeBytes(code)
		if got, size := cs.Decode(append(text, '1')); got != want || size != len(text) {
			t.Errorf("%s: %X is %U in %d bytes, want %U", name, text, got, size, want)
		}
	}
}

func checkUnicode(t *testing.T, s *testenv.Server, name string, cs *Charset) {
	t.Helper()
	var stored, want []byte
	query := fmt.Sprintf("SELECT CAST(v AS BINARY), CAST(CONVERT(v USING utf8mb4) AS BINARY)"+
		" FROM (SELECT CONVERT(_utf8mb4 X'%x' USING %s) v) x",
		"\x00a\x7fé\u07ff\u0800€\ud7ff\ue000\uffff😀\U0010ffff", name)
	scanAll(t, s.DB, query, []any{&stored, &want}, func() {})
	if got := cs.AppendUTF8(nil, stored); len(want) == 0 || !bytes.Equal(got, want) {
		t.Errorf("%s: %X is %q, want %q", name, stored, got, want)
	}
}
