package decode

import (
	"database/sql"
	"encoding/json"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/uuid"
	"pgregory.net/rapid"
)

// convertTo decodes a column's JSON into a field of type T.
func convertTo[T any](t testing.TB, cell string) (T, error) {
	var got struct{ C T }
	err := mustNew[int, struct{ C T }](t).Record([]byte(`{"c":`+cell+`}`), &got)
	return got.C, err
}

func gives[T any](t *testing.T, cell string, want T) {
	t.Helper()
	got, err := convertTo[T](t, cell)
	if err != nil {
		t.Errorf("%s: %v", cell, err)
	}
	equal(t, cell, got, want)
}

func fails[T any](t *testing.T, cell string, texts ...string) {
	t.Helper()
	_, err := convertTo[T](t, cell)
	refused(t, err, texts...)
}

func TestNumbers(t *testing.T) {
	gives(t, "-128", int8(-128))
	gives(t, "-9223372036854775808", int64(math.MinInt64))
	gives(t, "18446744073709551615", uint64(math.MaxUint64))
	gives(t, "5.00", 5)
	gives(t, "1.0E7", uint32(1e7))
	gives(t, `"-12"`, -12)
	gives(t, "1.1", float32(1.1))
	gives(t, "3", 3.0)
	gives(t, "0E-8", "0.00000000")
	gives(t, "-1.000E-7", "-0.0000001000")
	gives(t, "12.50", json.Number("12.50"))
	gives(t, "1", true)
	gives(t, "false", false)

	fails[int8](t, "300", `column "c" has the value 300, which does not fit struct.C (int8): it is out of range`)
	fails[int64](t, "9223372036854775808", "out of range")
	fails[uint64](t, "-1", "out of range")
	fails[uint8](t, "256", "out of range")
	fails[uint64](t, "18446744073709551616", "out of range")
	fails[float32](t, "1.0E39", "out of range")
	fails[float64](t, `"NaN"`, "not a number")
	fails[int](t, "5.01", "not a whole number")
	fails[int](t, `"05"`, `"05"`, "not a whole number")
	fails[int](t, `"`+strings.Repeat("x", 5000)+`"`, `xx"… (5000 bytes)`)
	fails[bool](t, "2", "neither 0 nor 1")
}

func TestParseIntegerAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?([0-9.]{0,21}|922337203685477580[6-9])`).Draw(t, "text")
		want, err := strconv.ParseInt(text, 10, 64)
		got, ok := parseInteger([]byte(text))
		if ok != (err == nil && strconv.FormatInt(want, 10) == text) || (ok && got != want) {
			t.Fatalf("%d, %t", got, ok)
		}
	})
}

type (
	day        time.Time
	apiTime    struct{ time.Time }
	deleteTime struct{ sql.NullTime }
)

func TestTimes(t *testing.T) {
	morning := time.Date(2024, 3, 9, 8, 5, 0, 0, time.UTC)
	gives(t, `"2024-03-09"`, time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC))
	gives(t, `"2024-03-09T09:05:00+01:00"`, morning)
	gives(t, `"0000-00-00 00:00:00.000"`, time.Time{})
	gives(t, `"2024-03-09 08:05:00"`, day(morning))
	gives(t, `"2024-03-09 08:05:00"`, apiTime{morning})
	gives(t, `"2024-03-09 08:05:00"`, deleteTime{sql.NullTime{Time: morning, Valid: true}})
	gives(t, `"2024-02-31"`, "2024-02-31")
	gives(t, `"-00:00:00.000001"`, -time.Microsecond)
	gives(t, "1500", 1500*time.Nanosecond)

	for _, cell := range []string{`"2024-02-31"`, `"2024-00-15"`, `"0000-00-00 10:00:00"`, `"soon"`, "1700000000"} {
		fails[time.Time](t, cell, cell, "not a date")
	}
	fails[time.Duration](t, `"10:05"`, "not a TIME")
	fails[time.Duration](t, `"a:b:c"`, "not a TIME")
}

func TestBytesAndDocuments(t *testing.T) {
	id := uuid.UUID{0: 0xab, 15: 1}
	gives(t, `""`, []byte{})
	gives(t, `"qwAAAA=="`, [4]byte{0xab})
	gives(t, `"qwAAAAAAAAAAAAAAAAAAAQ=="`, [16]byte(id))
	gives(t, `"`+id.String()+`"`, uuid.NullUUID{UUID: id, Valid: true})
	gives(t, `{"a": "\u003c \\u003c"}`, []byte(`{"a":"< \\u003c"}`))
	gives(t, `"a\nb\uD83D\uDE00"`, "a\nb😀")
	gives(t, `"a"`, json.RawMessage(`"a"`))
	gives(t, `"{\"w\": 2}"`, size{W: 2})
	gives(t, `[]`, []label{})
	gives[any](t, `[1.50]`, []any{json.Number("1.50")})

	fails[[]byte](t, `"hello"`, `db:",text"`)
	fails[[16]byte](t, `"qwAAAAAAAAAAAAAA"`, "length") // 12 bytes, whose base64 has 16 characters
	fails[[2]byte](t, `"qwAA"`, "length")
	fails[size](t, `{"w":"wide"}`, `{"w":"wide"}`, "size.W")
}

func TestTypesThatDecodeThemselves(t *testing.T) {
	gives(t, "5", scanned{int64(5)})
	gives(t, "1.000E-7", scanned{[]byte("0.0000001000")})
	gives(t, "null", scanned{})
	gives(t, `"qwAAAA=="`, scannedID{0xab})
	gives(t, "0.10", *apd.New(10, -2))
	gives(t, "null", apd.NullDecimal{})
	gives(t, "0.75", big.NewRat(3, 4))
	gives(t, "1.50", fromJSON{"1.50"})
	gives(t, `"a"`, fromJSON{`"a"`})
	gives(t, `"a"`, fromText{"a"})
	gives(t, `"warn"`, slog.LevelWarn)
	gives(t, "4", slog.LevelWarn)
	gives(t, "null", net.IP(nil))

	fails[apd.Decimal](t, "null", "NULL", "apd.Decimal")
	fails[netip.Addr](t, `"nowhere"`, `"nowhere"`, "netip.Addr")
}

func TestNull(t *testing.T) {
	gives(t, "null", (*int)(nil))
	gives(t, "0", new(0))
	gives(t, "null", sql.NullBool{})
	gives(t, "0", sql.NullBool{Valid: true})
	gives(t, "null", []byte(nil))
	gives(t, "null", map[string]int(nil))
	gives(t, "null", struct{ W int }{})
	fails[string](t, "null", "has the value NULL", "nullzero")
	fails[time.Time](t, "null", "has the value NULL")
}

func TestOptionJSONKeepsScalarDocuments(t *testing.T) {
	type tagged struct {
		Text, Number, Null string  `db:",json"`
		Scanned            scanned `db:",json"`
		Absent             *string `db:",json"`
	}
	var got tagged
	record := `{"text":"a\"<","number":123,"null":null,"scanned":5,"absent":null}`
	must(t, mustNew[int, tagged](t).Record([]byte(record), &got))
	equal(t, record, got, tagged{Text: `"a\"<"`, Number: "123", Null: "null", Scanned: scanned{[]byte("5")}})
}

func TestTagOptions(t *testing.T) {
	type tagged struct {
		Qty     int             `db:",nullzero"`
		Later   string          `db:",optional"`
		Name    *string         `db:",binary"`
		Address netip.Addr      `db:",binary"`
		Body    []byte          `db:",text"`
		Country [2]byte         `db:",text"`
		Doc     json.RawMessage `db:",text"`
	}
	var got tagged
	record := `{"qty":null,"name":"YWI=","address":"fwAAAQ==","body":"abcd","country":"DE","doc":"[1]"}`
	must(t, mustNew[int, tagged](t).Record([]byte(record), &got))
	want := tagged{Name: new("ab"), Address: netip.MustParseAddr("127.0.0.1"), Body: []byte("abcd"), Country: [2]byte{'D', 'E'}, Doc: []byte("[1]")}
	equal(t, record, got, want)
}
