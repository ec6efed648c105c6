package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// readAll returns the rows under a header that has the column "text", and the error that ended them.
func readAll(file io.Reader) ([]Row, error) {
	table, err := Open(Decode(file), 8<<10, func(cells []string) bool { return slices.Contains(cells, "text") })
	if err != nil {
		return nil, err
	}
	var rows []Row
	for {
		row, err := table.Next()
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
}

func TestEverySpellingGivesTheSameRows(t *testing.T) {
	const plain = "Reviews\nid,text\n1,\"Good; \"\"very\"\" good.\n\nAgain|é\"\n,\n 2 , a 5\" screen\n"
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, file := range []string{
		plain, utf16, strings.ReplaceAll(plain, "é", "\xe9"), "\uFEFF" + plain, strings.TrimSpace(plain),
		strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"),
		strings.ReplaceAll(plain, ",", ";"), strings.ReplaceAll(plain, ",", "\t"), strings.ReplaceAll(plain, ",", "|"),
	} {
		rows, err := readAll(iotest.OneByteReader(strings.NewReader(file)))
		const want = "[{3 [1 Good; \"very\" good.\n\nAgain|é] true} {7 [2 a 5\" screen] false}]"
		if got := fmt.Sprint(rows); got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%q gives %q (%v)", file, got, err)
		}
	}
}

func TestRowsContinuePastTheHead(t *testing.T) {
	text := strings.Repeat("one, two\n", 800) + "end"
	rows, err := readAll(strings.NewReader("text\n" + strings.Repeat(`"`+text+"\"\n", 50)))
	if len(rows) != 50 || !errors.Is(err, io.EOF) {
		t.Fatalf("got %d rows (%v)", len(rows), err)
	}
	for i, row := range rows {
		if row.Line != 2+801*i || row.Cells[0] != text {
			t.Fatalf("row %d is on line %d, with %d bytes", i, row.Line, len(row.Cells[0]))
		}
	}
}

func TestTabsNeedNoQuoting(t *testing.T) {
	filler := strings.Repeat("9\tplain\n", 2000) // more than a row may take
	rows, err := readAll(strings.NewReader("id\ttext\n1\t\"Great\" lamp\n\n2\t\"a\nb\"\n\"3\" x\t\"y\"\n4\t\"open\n" + filler + "5\t\"end"))
	if len(rows) != 2005 || !errors.Is(err, io.EOF) {
		t.Fatalf("got %d rows (%v)", len(rows), err)
	}
	const want = "[{2 [1 \"Great\" lamp] false} {4 [2 a\nb] true} {6 [\"3\" x \"y\"] false} {7 [4 \"open] false}] {2008 [5 \"end] false}"
	if got := fmt.Sprint(rows[:4], rows[2004]); got != want {
		t.Errorf("got %q", got)
	}
}

func TestBadFilesNameTheLine(t *testing.T) {
	for file, want := range map[string]string{
		"id,text\n1,\"open\n2,next\n":                  "line 2: a quotation mark is not closed",
		"id,text\n1,ok\n2,\"open\n3,\"next\"\n":        "line 3: a quotation mark is not closed",
		"text\nok\n\n\"" + strings.Repeat("a\n", 5000): "line 4: the row is over the limit of 8 KiB",
		"id,body\n1,ok\n":                              ErrNoHeader.Error(),
		strings.Repeat("title\n", 101) + "text\n":      ErrNoHeader.Error(),
	} {
		if _, err := readAll(strings.NewReader(file)); !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", file, err, want)
		}
	}
}
