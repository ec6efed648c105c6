package row

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

// labelled is the value of an ENUM or SET.
type labelled struct {
	number uint64
	labels string
}

// typedValue reads column i with the readers that its kind documents.
func typedValue(img *Image, i int) (any, error) {
	switch img.table.Columns[i].Kind() {
	case KindInt, KindYear:
		return img.Int(i)
	case KindUint, KindBit:
		return img.Uint(i)
	case KindFloat, KindDouble:
		return img.Float(i)
	case KindDecimal:
		return appendedText(img.AppendDecimal, i)
	case KindDate, KindDatetime, KindTimestamp:
		return img.DateTime(i)
	case KindTime:
		return img.Duration(i)
	case KindBytes:
		return appendedText(img.AppendBytes, i)
	case KindEnum, KindSet:
		number, numberErr := img.Uint(i)
		labels, labelsErr := appendedText(img.AppendUTF8, i)
		return labelled{number, labels}, errors.Join(numberErr, labelsErr)
	case KindGeometry:
		return img.Geometry(i)
	case KindVector:
		return img.AppendVector(nil, i)
	default:
		return appendedText(img.AppendUTF8, i)
	}
}

// appendedText returns what a reader appends to a buffer that is not empty, and checks that the buffer's content is kept.
func appendedText(appendValue func(dst []byte, i int) ([]byte, error), i int) (string, error) {
	const before = "0,"
	out, err := appendValue([]byte(before), i)
	text, kept := strings.CutPrefix(string(out), before)
	if !kept {
		panic(fmt.Sprintf("the buffer %q became %q", before, out))
	}
	return text, err
}

// checkTypedAgainstJSON checks that column i has the typed value that its JSON spells.
func checkTypedAgainstJSON(img *Image, i int, jsonText string) error {
	value, err := typedValue(img, i)
	if !img.HasValue(i) {
		if jsonText != "null" || !errors.Is(err, ErrNoValue) {
			return fmt.Errorf("it has no value, and its reader gives the error %w", err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if column := &img.table.Columns[i]; !spellsValue(jsonText, column, value) {
		return fmt.Errorf("its value as %s is %.200s", column.Kind(), fmt.Sprintf("%#v", value))
	}
	return nil
}

// spellsValue compares JSON with a typed value. It uses the standard library and not this package's code, except to write WKT.
func spellsValue(jsonText string, column *Column, value any) bool {
	var unquoted string
	isString := json.Unmarshal([]byte(jsonText), &unquoted) == nil && jsonText != "null"
	switch column.Kind() {
	case KindInt, KindUint, KindYear, KindBit:
		return fmt.Sprint(value) == jsonText
	case KindFloat:
		return spellsFloat(jsonText, value.(float64), 32)
	case KindDouble:
		return spellsFloat(jsonText, value.(float64), 64)
	case KindDecimal:
		want, ok := new(big.Rat).SetString(jsonText)
		return ok && value == want.FloatString(int(column.Meta&0xff))
	case KindDate, KindDatetime, KindTimestamp:
		d := value.(DateTime)
		got := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d.%06d", d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second, d.Microsecond)
		return got == unquoted+"0000-00-00 00:00:00.000000"[len(unquoted):]
	case KindTime:
		want, err := time.ParseDuration(strings.Replace(strings.Replace(unquoted, ":", "h", 1), ":", "m", 1) + "s")
		return err == nil && value == want
	case KindBytes:
		return base64.StdEncoding.EncodeToString([]byte(value.(string))) == unquoted
	case KindEnum:
		enum := value.(labelled)
		return enum.labels == unquoted && (enum.number != 0) == isString
	case KindSet:
		set := value.(labelled)
		var want []string
		err := json.Unmarshal([]byte(jsonText), &want)
		return err == nil && set.labels == strings.Join(want, ",") && bits.OnesCount64(set.number) == len(want)
	case KindJSON:
		text := value.(string)
		if !json.Valid([]byte(text)) {
			return isString && text == unquoted // MariaDB can store any text
		}
		return strings.NewReplacer("\r", " ", "\n", " ").Replace(text) == jsonText
	case KindGeometry:
		wkb := value.(Geometry).WKB
		if len(wkb) == 0 {
			return jsonText == "null"
		}
		wkt, err := writeGeometry(nil, append([]byte("SRID"), wkb...))
		return err == nil && string(wkt) == jsonText
	case KindVector:
		var want []float32
		return json.Unmarshal([]byte(jsonText), &want) == nil && slices.Equal(value.([]float32), want)
	default:
		return isString && value == unquoted
	}
}

// spellsFloat compares bits, so that it tells -0 from 0.
func spellsFloat(jsonText string, value float64, bitSize int) bool {
	want, err := strconv.ParseFloat(jsonText, bitSize)
	return err == nil && math.Float64bits(value) == math.Float64bits(want)
}

// typedCase is a column, the SQL of a value for it, and what the typed readers must give.
type typedCase struct {
	sqlType, sqlValue string
	kind              Kind
	want              any
}

func (s *server) typedCases() []typedCase {
	point, _ := hex.DecodeString("0101000000" + "000000000000f03f" + "0000000000000040") // POINT(1 2)
	cases := []typedCase{
		{"MEDIUMINT", "-8388608", KindInt, int64(-8388608)},
		{"BIGINT", "-9223372036854775808", KindInt, int64(math.MinInt64)},
		{"BIGINT UNSIGNED", "18446744073709551615", KindUint, uint64(math.MaxUint64)},
		{"INT(40) ZEROFILL", "7", KindUint, uint64(7)},
		{"FLOAT", "0.1", KindFloat, float64(float32(0.1))},
		{"DOUBLE", "0.1", KindDouble, 0.1},
		{"DECIMAL(20,10)", "-0.0000001", KindDecimal, "-0.0000001000"},
		{"DECIMAL(6,2) ZEROFILL", "1.5", KindDecimal, "1.50"},
		{"BIT(9)", "258", KindBit, uint64(258)},
		{"YEAR", "2155", KindYear, int64(2155)},
		{"YEAR", "0", KindYear, int64(0)},
		{"DATE", "'2024-00-15'", KindDate, DateTime{Year: 2024, Day: 15}},
		{"DATETIME", "'0000-00-00'", KindDatetime, DateTime{}},
		{"DATETIME(3)", "'2023-02-31 01:02:03.04'", KindDatetime, DateTime{2023, 2, 31, 1, 2, 3, 40000}},
		{"TIMESTAMP(6) NULL", "'2038-01-19 05:14:07.999999'", KindTimestamp, DateTime{2038, 1, 19, 3, 14, 7, 999999}},
		{"TIMESTAMP NULL", "0", KindTimestamp, DateTime{}},
		{"TIME(1)", "'-00:00:00.1'", KindTime, -100 * time.Millisecond},
		{"TIME(6)", "'838:00:00.000001'", KindTime, 838*time.Hour + time.Microsecond},
		{"VARCHAR(9)", `'"😀'`, KindText, `"😀`},
		{"CHAR(9) CHARACTER SET latin1", "'é'", KindText, "é"},
		{"TEXT CHARACTER SET utf16", "''", KindText, ""},
		{"BINARY(3)", "X'ab'", KindBytes, "\xab\x00\x00"},
		{"BLOB", "X'ff00'", KindBytes, "\xff\x00"},
		{"ENUM('a', 'é') CHARACTER SET latin1", "'é'", KindEnum, labelled{2, "é"}},
		{"ENUM('a')", "'invalid'", KindEnum, labelled{0, ""}},
		{"SET('', 'x', 'y')", "5", KindSet, labelled{5, ",y"}},
		{"JSON", `'{"a":[1,2.5,"x"]}'`, KindJSON, `{"a":[1,2.5,"x"]}`},
		{"POINT", "ST_GeomFromText('POINT(1 2)', 3857)", KindGeometry, Geometry{SRID: 3857, WKB: point}},
	}
	if s.mariadb() {
		cases = append(cases,
			typedCase{"UUID", "'123e4567-e89b-12d3-a456-426614174000'", KindUUID, "123e4567-e89b-12d3-a456-426614174000"},
			typedCase{"INET4", "'192.0.2.0'", KindInet, "192.0.2.0"},
			typedCase{"INET6", "'2001:db8::'", KindInet, "2001:db8::"})
	}
	if s.Flavor == testenv.MySQL9 {
		cases = append(cases, typedCase{"VECTOR(2)", "STRING_TO_VECTOR('[1, -0.1]')", KindVector, []float32{1, -0.1}})
	}
	return cases
}

// testTypedValues reads one row from the binlog and from a SELECT. Both must give the expected values, with no allocation.
func (s *server) testTypedValues(t *testing.T) {
	cases := s.typedCases()
	var columns, values []string
	for i, c := range cases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.sqlType))
		values = append(values, c.sqlValue)
	}
	events := s.run(t, "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+02:00';"+
		"CREATE TABLE t ("+strings.Join(columns, ", ")+"); INSERT INTO t VALUES ("+strings.Join(values, ", ")+")")
	described := s.describe(t)

	var logged, selected Image
	table, err := s.tableOf(events[0], described)
	check(t, err)
	decoder, err := NewDecoder(table)
	check(t, err)
	_, err = decoder.Read(&logged, events[0].rows, events[0].present)
	check(t, err)
	selectDecoder, err := NewSelectDecoder(described[0])
	check(t, err)
	_, cells := s.selectRows(t, described[0], "")
	selectDecoder.Read(&selected, cells[0])

	for source, img := range map[string]*Image{"binlog": &logged, "snapshot": &selected} {
		for i, c := range cases {
			kind := img.table.Columns[i].Kind()
			got, err := typedValue(img, i)
			if err != nil || kind != c.kind || !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s, %s %s: got %s %#v (%v), want %s %#v", source, c.sqlType, c.sqlValue, kind, got, err, c.kind, c.want)
			}
			if count := readerAllocations(img, i); count != 0 {
				t.Errorf("%s, %s: %v allocations", source, c.sqlType, count)
			}
		}
	}
}

// readerAllocations calls every reader that can read column i, and returns the sum of their allocations.
func readerAllocations(img *Image, i int) (count float64) {
	buffer := make([]byte, 0, 256)
	floats := make([]float32, 0, 16)
	for _, read := range []func() error{
		func() error { return errorOf(img.Int(i)) },
		func() error { return errorOf(img.Uint(i)) },
		func() error { return errorOf(img.Float(i)) },
		func() error { return errorOf(img.DateTime(i)) },
		func() error { return errorOf(img.Duration(i)) },
		func() error { return errorOf(img.Geometry(i)) },
		func() error { return errorOf(img.AppendDecimal(buffer, i)) },
		func() error { return errorOf(img.AppendUTF8(buffer, i)) },
		func() error { return errorOf(img.AppendBytes(buffer, i)) },
		func() error { return errorOf(img.AppendVector(floats, i)) },
	} {
		if read() == nil {
			count += testing.AllocsPerRun(200, func() { _ = read() })
		}
	}
	return count
}

func errorOf[T any](_ T, err error) error { return err }

func TestTypedReadersNameTheirErrors(t *testing.T) {
	img, err := readOne(Column{Type: typeDecimal, Meta: 1 << 8}, "\x8a")
	check(t, err)
	wantError(t, errorOf(img.Int(0)), `column "c" of table "d.t": Int cannot read a column of kind decimal`)
	out, err := img.AppendDecimal([]byte("kept"), 0)
	wantError(t, err, `column "c" of table "d.t": malformed DECIMAL`)
	if string(out) != "kept" {
		t.Errorf("after an error, the buffer is %q", out)
	}

	img, err = readOne(geometryColumn, blob(string(binary.LittleEndian.AppendUint32(nil, 4326))))
	check(t, err)
	wantError(t, errorOf(img.Geometry(0)), "malformed geometry")
}

func TestTypedReadersNeedAValue(t *testing.T) {
	decoder, err := NewDecoder(&Table{Named: true, Columns: []Column{{Type: typeLong}}})
	check(t, err)
	var unread, absent, null Image
	check(t, errorOf(decoder.Read(&absent, nil, []byte{0})))
	check(t, errorOf(decoder.Read(&null, []byte{1}, []byte{1})))
	for name, img := range map[string]*Image{"unread": &unread, "absent": &absent, "NULL": &null} {
		if _, err := img.Int(0); img.HasValue(0) || !errors.Is(err, ErrNoValue) {
			t.Errorf("%s: HasValue is %v, and Int gives the error %v", name, img.HasValue(0), err)
		}
	}
}

func TestMalformedDateTextIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "2024-01-0", "2024/01/02", "2024-0x-02", "2024-01-02 ", "2024-01-02T03:04:05", "2024-01-02 -03:04:05",
		"2024-01-02 3:04:05", "2024-01-02 03-04-05", "2024-01-02 03:04:05.x", "2024-01-02 03:04:05.1234567",
	} {
		if value, err := parseDateTimeText([]byte(text)); err == nil {
			t.Errorf("%q gave %+v", text, value)
		}
	}
}

func TestDateTimeUTC(t *testing.T) {
	got, ok := DateTime{2024, 2, 29, 1, 2, 3, 4}.UTC()
	if want := time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC); !ok || !got.Equal(want) {
		t.Errorf("got %v, %v; want %v", got, ok, want)
	}
	for _, date := range []DateTime{{}, {Year: 2024, Day: 15}, {Year: 2024, Month: 3}, {Year: 2023, Month: 2, Day: 29}} {
		if got, ok := date.UTC(); ok {
			t.Errorf("%+v gave %v", date, got)
		}
	}
}
