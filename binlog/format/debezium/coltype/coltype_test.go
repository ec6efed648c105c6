package coltype

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog/row"
)

// typeCase is a column, its schema, and pairs of a cell and its value. A value that is different in a snapshot follows a " | ".
// The expected schemas and values are those of Debezium 3.7.1.
type typeCase struct {
	declaration, schema string
	pairs               []string
}

const (
	booleanConverter = "converters=b b.type=io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter"

	pointCell = "\x11\x0f\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x08\x40\x00\x00\x00\x00\x00\x00\x10\x40"

	errorPrefix = `error: column "c" of table "shop.item": `
)

var typeCases = map[string][]typeCase{
	"": {
		{"TINYINT(1) NOT NULL DEFAULT -3", "int8 default -3", []string{"-128", "-128"}},
		{"TINYINT UNSIGNED DEFAULT  200", "int16? default 200", []string{"255", "255", "NULL", "null"}},
		{"SMALLINT DEFAULT true", "int16? default 1", nil},
		{"SMALLINT UNSIGNED DEFAULT (1 + 2)", "int32?", nil},
		{"MEDIUMINT UNSIGNED DEFAULT 1.5", "int32? default 2", nil},
		{"INT DEFAULT -2.5e0", "int32? default -2", nil},
		{"INT UNSIGNED DEFAULT FF", "int64?", nil},
		{"BIGINT DEFAULT 9007199254740993", "int64? default 9007199254740992", []string{"9007199254740993", "9007199254740993"}},
		{"BIGINT UNSIGNED DEFAULT 18446744073709551615", "int64? default 9223372036854775807", []string{"18446744073709551615", "-1"}},
		{"BOOL DEFAULT 1", "boolean? default 1", []string{"-7", "1", "0", "0"}},
		{"BIT(1) DEFAULT 0", "boolean? default 0", []string{"1", "1"}},
		{"BIT(17) DEFAULT 100000010", "bytes? data.Bits/1 length=17 default 0x020100", []string{"65536", "0x000001"}},
		{"BIT(64) DEFAULT 5", "bytes? data.Bits/1 length=64", []string{"9223372036854775809", "0x0100000000000080"}},
		{"FLOAT DEFAULT 0.1", "float? default 0.10000000149011612", []string{"1234567.875", "1.234567875e+06 | 1.23457e+06"}},
		{"FLOAT(7,2) DEFAULT 1.1", "double? default 1.1", []string{"12345.669921875", "12345.669921875"}},
		{"FLOAT4", "double?", []string{"0.5", "0.5"}},
		{"REAL", "float?", []string{"0.1", "0.10000000149011612"}},
		{"DOUBLE", "double?", []string{"0.123456789012", "0.123456789012"}},
		{"DECIMAL(9,2) DEFAULT -1.005", "bytes? connect.data.Decimal/1 scale=2 connect.decimal.precision=9 default 0x9b",
			[]string{"-1.28", "0x80", "0.00", "0x00", "327.68", "0x008000"}},

		{"YEAR DEFAULT 0000", "int32? time.Year/1 default 2000", []string{"2155", "2155", "0", "1900 | 2000"}},
		{"DATE DEFAULT 0050-01-01", "int32? time.Date/1 default 29220", []string{
			"0069-12-31", "36524", "0070-01-01", "0", "0100-01-01", "-683003", "0000-01-02", "null | 10958", "2024-00-15", "null", "2023-02-31", "null",
		}},
		{"DATE DEFAULT 0000-00-00", "int32? time.Date/1", nil},
		{"DATE NOT NULL DEFAULT 20200102", "int32 time.Date/1 default 0", nil},
		{"DATE NOT NULL DEFAULT 2020-02-29", "int32 time.Date/1 default 18321", []string{"0000-00-00", "18321"}},
		{"DATE NOT NULL", "int32 time.Date/1", []string{"0000-00-00", "0"}},
		{"TIME(3) DEFAULT 01:02:03.5", "int64? time.MicroTime/1 default 3723500000", []string{"-838:59:59.000", "-3020399000000"}},
		{"TIME DEFAULT -00:30", "int64? time.MicroTime/1 default -1800000000", nil},
		{"TIME DEFAULT 0", "int64? time.MicroTime/1", nil},
		{"DATETIME(3) DEFAULT NOW", "int64? time.Timestamp/1 default 0", []string{"1969-12-31 23:59:59.999", "-1", "0000-01-02 03:04:05.000", "null | 978404645000"}},
		{"DATETIME(4) DEFAULT 2020-01-02 03:04:05.12", "int64? time.MicroTimestamp/1 default 1577934245120000", []string{"1969-12-31 23:59:59.9999", "-100"}},
		{"TIMESTAMP DEFAULT NOW", "string? time.ZonedTimestamp/1", []string{"2038-01-19 03:14:07", "2038-01-19T03:14:07Z", "0000-00-00 00:00:00", "null"}},
		{"TIMESTAMP(3) NOT NULL DEFAULT NOW", "string time.ZonedTimestamp/1 default 1970-01-01T00:00:00Z", []string{
			"2024-06-01 12:00:00.500", "2024-06-01T12:00:00.500Z | 2024-06-01T12:00:00.5Z", "0000-00-00 00:00:00.000", "1970-01-01T00:00:00Z",
		}},
		{"TIMESTAMP(6) DEFAULT 2020-1-2 3:04:05.12", "string? time.ZonedTimestamp/1 default 2020-01-02T03:04:05.120000Z", []string{
			"2024-06-01 12:00:00.000000", "2024-06-01T12:00:00.000000Z | 2024-06-01T12:00:00Z",
		}},

		{"VARCHAR(9) DEFAULT it''s", "string? default it''s", []string{"\x80", "€"}},
		{"TEXT DEFAULT _utf8mb4'ab'", "string? default ab", []string{"é😀", "é😀", "a\xff", "a\uFFFD", "", ""}},
		{"BINARY(2) DEFAULT A", "bytes? default 0x41", []string{"\xfb\x00", "0xfb00"}},
		{"ENUM DEFAULT a,b", `string? data.Enum/1 allowed=a\,b,it's,c\\\\d default a,b`, []string{"2:it's", "it's", `3:c\d`, `c\\d | c\d`, "0:", ""}},
		{"SET", "string? data.EnumSet/1 allowed=x,y", []string{"3:x,y", "x,y"}},
		{"JSON", "string? data.Json/1", []string{`{"a": 1e-20}`, `{"a": 1e-20}`, `!["01:02:03.000000"]`, `["01:02:03.000000"]`, "", "null | "}},
		{"JSON NOT NULL", "string data.Json/1", []string{"", "{} | "}},
		{"LONGTEXT", "string?", []string{"[1,\n2]", "[1,\n2]"}},
		{"UUID DEFAULT 1", "string? data.Uuid/1", []string{"f47ac10b-58cc-4372-a567-0e02b2c30000", "f47ac10b-58cc-4372-a567-0e02b2c30000"}},
		{"POINT NOT NULL", `struct data.geometry.Point/1 "Geometry (POINT)" x:double y:double wkb:bytes? srid:int32?`, []string{
			pointCell, "[3 4 0x010100000000000000000008400000000000001040 3857]",
			"", "[0 0 0x010100000000000000000000000000000000000000 null]",
			pointCell[:9], errorPrefix + errBadPoint.Error(),
		}},
		{"POLYGON NOT NULL", `struct? data.geometry.Geometry/2 "Geometry" wkb:bytes srid:int32? extensions:map?`, []string{
			"\x00\x00\x00\x00\x01\x03", "[0x0103 null null]", "", "[0x010700000000000000 null null]",
		}},
		{"VECTOR", "array? data.FloatVector/1", []string{"\x00\x00\x80\x3f\x00\x00\x00\xbf", "[1 -0.5]"}},
	},
	"decimal.handling.mode=string bigint.unsigned.handling.mode=precise binary.handling.mode=hex": {
		{"DECIMAL(20,10) DEFAULT -1e-11", "string? default 0.0000000000", []string{"0.0000000001", "0.0000000001"}},
		{"BIGINT UNSIGNED DEFAULT 128", "bytes? connect.data.Decimal/1 scale=0 connect.decimal.precision=20 default 0x0080",
			[]string{"18446744073709551615", "0x00ffffffffffffffff"}},
		{"BINARY(2) DEFAULT A", "string? default 41", []string{"\xfb\xff", "fbff"}},
	},
	"decimal.handling.mode=double binary.handling.mode=base64 enable.time.adjuster=false": {
		{"DECIMAL(65,2) DEFAULT 1.005", "double? default 1.01", []string{"-1" + strings.Repeat("0", 60) + ".00", "-1e+60"}},
		{"BLOB", "string?", []string{"\xfb\xff", "+/8="}},
		{"DATE", "int32? time.Date/1", []string{"0001-01-01", "-719162"}},
	},
	"time.precision.mode=connect binary.handling.mode=base64-url-safe": {
		{"BLOB", "string?", []string{"\xfb\xff", "-_8="}},
		{"DATE", "int32? connect.data.Date/1", []string{"1969-12-31", "-1"}},
		{"DATETIME(6)", "int64? connect.data.Timestamp/1", []string{"1969-12-31 23:59:59.999900", "-1"}},
		{"TIME(6) DEFAULT 25:00", "int32? connect.data.Time/1", []string{"24:00:00", "86400000", "00:00:00.000999", "0", "-00:00:01", "null"}},
		{"TIME NOT NULL DEFAULT 0:1", "int32 connect.data.Time/1 default 60000", []string{"25:00:00", "60000"}},
		{"TIME NOT NULL", "int32 connect.data.Time/1", []string{"25:00:00", errorPrefix + errNotTimeOfDay.Error()}},
	},
	"time.precision.mode=isostring event.converting.failure.handling.mode=fail": {
		{"DATE NOT NULL", "string time.IsoDate/1", []string{"0100-01-02", "0100-01-02Z", "0000-00-00", "1970-01-01Z"}},
		{"DATETIME(6)", "string? time.IsoTimestamp/1", []string{"2024-06-01 12:00:00.120000", "2024-06-01T12:00:00.12Z"}},
		{"TIME(3)", "string? time.IsoTime/1", []string{"00:00:00.010", "00:00:00.01Z", "24:00:00", "00:00:00Z", "25:00:00", errorPrefix + errNotTimeOfDay.Error()}},
	},
	"time.precision.mode=microseconds": {{"DATETIME", "int64? time.MicroTimestamp/1", []string{"1970-01-01 00:00:01", "1000000"}}},
	"time.precision.mode=nanoseconds": {
		{"TIME", "int64? time.NanoTime/1", []string{"-25:00:00", "-90000000000000"}},
		{"DATETIME DEFAULT 9999-01-01", "int64? time.NanoTimestamp/1", []string{"1970-01-01 00:00:01", "1000000000", "2263-01-01 00:00:00", "null"}},
	},
	booleanConverter: {
		{"TINYINT(1) UNSIGNED DEFAULT 2", "boolean? default 1", []string{"255", "1"}},
		{"TINYINT", "int8?", nil},
		{"SMALLINT(1)", "int16?", nil},
	},
	booleanConverter + ` b.length.checker=false b.selector=other,SHOP\.item\.c`: {{"TINYINT", "boolean?", []string{"-1", "1"}}},
	booleanConverter + " b.selector=c":                                          {{"TINYINT(1)", "int8?", nil}},
	"column.propagate.source.type=shop.item.c": {
		{"DECIMAL(5,0) UNSIGNED", "bytes? connect.data.Decimal/1 scale=0 connect.decimal.precision=5 .type=DECIMAL UNSIGNED .length=5 .scale=0 .name=c", nil},
		{"SET", "string? data.EnumSet/1 allowed=x,y .type=SET .length=3 .name=c", nil},
		{"NCHAR", "string? .type=NCHAR .length=1 .name=c", nil},
		{"CHAR(0)", "string? .type=CHAR .length=10 .name=c", nil},
		{"TIME(0)", "int64? time.MicroTime/1 .type=TIME .length=0 .name=c", nil},
	},
	`datatype.propagate.source.type=.+\.text include.schema.comments=true`: {
		{"TEXT", `string? "note" .type=TEXT .comment=note .name=c`, nil},
		{"INT", `int32? "note"`, nil},
	},
}

func (c typeCase) check(t *testing.T, f *fixture) {
	t.Helper()
	expect(t, c.declaration, describeSchema(f.Node), c.schema)
	for pair := range slices.Chunk(c.pairs, 2) {
		fromBinlog, fromSnapshot, differs := strings.Cut(pair[1], " | ")
		if !differs {
			fromSnapshot = fromBinlog
		}
		f.source.FromSnapshot = false
		expect(t, c.declaration+" from the binlog", f.read(t, pair[0]), fromBinlog)
		f.source.FromSnapshot = true
		expect(t, c.declaration+" from a snapshot", f.read(t, pair[0]), fromSnapshot)
	}
}

func TestTypes(t *testing.T) {
	for properties, cases := range typeCases {
		t.Run(properties, func(t *testing.T) {
			for _, c := range cases {
				c.check(t, newFixture(t, properties, declare(c.declaration)))
			}
		})
	}
}

func TestBinaryCharacterSet(t *testing.T) {
	column := declare("CHAR(3)")
	column.Charset = "binary"
	typeCase{"CHAR(3)", "string?", []string{"a\xe9\x00", "aé"}}.check(t, newFixture(t, "", column))
}

func TestTruncation(t *testing.T) {
	for _, c := range []typeCase{
		{"TEXT DEFAULT long", "string? truncateLength=3 default long", []string{"éééé", "ééé", "a😀b", "a😀", "ab😀", "ab", "NULL", "null"}},
		{"BLOB", "bytes? truncateLength=3", []string{"éé", "0xc3a9c3"}},
		{"CHAR(3)", "string?", nil},
		{"DECIMAL(20,0)", "bytes? connect.data.Decimal/1 scale=0 connect.decimal.precision=20 truncateLength=3", []string{"4294967296", "0x0100000000"}},
	} {
		column := declare(c.declaration)
		column.Replacement = row.Replacement{Truncated: true, TruncatedTo: 3}
		c.check(t, newFixture(t, "column.propagate.source.type=.*", column))
	}
}

func TestMaskedLabel(t *testing.T) {
	column := declare("SET")
	column.Replacement.Masked = true
	f := newFixture(t, "column.propagate.source.type=.*", column)
	expect(t, "the schema", describeSchema(f.Node), "string? data.EnumSet/1 allowed=x,y masked=true")
	var secret row.Image
	f.decoder.Read(&secret, [][]byte{[]byte("1:x")})
	f.source.Image.CopyFrom(&secret, tableOf(column))
	f.source.Image.SetText(0, []byte("**"))
	value, err := f.Read()
	must(t, err)
	expect(t, "the value", describeValue(f.Node, value), "**")
}

func TestKeyHasNoParametersFromRules(t *testing.T) {
	options, err := optionsOf("column.propagate.source.type=.* include.schema.comments=true", false)
	must(t, err)
	node, err := options.KeyNode(tableOf(declare("INT NOT NULL DEFAULT 1")), 0, new(Row))
	must(t, err)
	expect(t, "the key's field", describeSchema(node), `int32 "note" default 1`)
}

func TestMariaDBHasCommentsWithSchemaChanges(t *testing.T) {
	for properties, want := range map[string]string{
		"": "note", "include.schema.changes=false": "", "include.schema.changes=false include.schema.comments=true": "",
	} {
		options, err := optionsOf(properties, true)
		must(t, err)
		node, err := options.Node(tableOf(declare("INT")), 0, new(Row))
		must(t, err)
		expect(t, properties, node.Doc, want)
	}
}

func TestUndeclaredColumnIsOptionalOutsideTheKey(t *testing.T) {
	column := declare("INT NOT NULL DEFAULT 1")
	column.Declared = nil
	table := tableOf(column)
	table.Columns, table.PrimaryKey = append(table.Columns, column), []int{1}
	for i, want := range []string{"int32?", "int32"} {
		node, err := new(Options).Node(table, i, new(Row))
		must(t, err)
		expect(t, "the schema", describeSchema(node), want)
	}
}

func TestColumnThatIsNotLogged(t *testing.T) {
	for _, c := range []struct{ properties, declaration, want string }{
		{"", "TEXT", "__debezium_unavailable_value"},
		{"unavailable.value.placeholder=hex:00ff", "BLOB", "0x00ff"},
		{"unavailable.value.placeholder=AB binary.handling.mode=hex", "BLOB", "4142"},
		{"", "VARCHAR(9) DEFAULT x", errorPrefix + errNotLogged.Error()},
		{"", "JSON", errorPrefix + errNotLogged.Error()},
	} {
		f := newFixture(t, c.properties, declare(c.declaration))
		if value, err := f.Read(); err != nil {
			expect(t, c.declaration, "error: "+err.Error(), c.want)
		} else {
			expect(t, c.declaration, describeValue(f.Node, value), c.want)
		}
	}
}

func TestUnsupportedProperties(t *testing.T) {
	for properties, want := range map[string]string{
		"time.precision.mode=structured":       `time.precision.mode: "structured" is not supported`,
		"time.precision.mode=adaptive":         `time.precision.mode: "adaptive" is not supported`,
		"converters=a a.type=com.example.Isbn": `a.type: "com.example.Isbn" is not supported`,
		"converters=a":                         `a.type: "" is not supported`,
		booleanConverter + " b.selector=(":     "b.selector: ",
		"unavailable.value.placeholder=hex:f":  `unavailable.value.placeholder: "hex:f" is not supported`,
	} {
		if _, err := optionsOf(properties, false); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives the error %v; want %s", properties, err, want)
		}
	}
}

func TestUnscaledAgreesWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var numbers []*big.Int
	for exponent := range uint(216) {
		power := new(big.Int).Lsh(big.NewInt(1), exponent)
		numbers = append(numbers, power, new(big.Int).Sub(power, big.NewInt(1)), new(big.Int).Add(power, big.NewInt(1)))
	}
	for count := 1; count <= 65; count++ {
		digits := make([]byte, count)
		for i := range digits {
			digits[i] = byte('0' + random.IntN(10))
		}
		for _, text := range []string{string(digits), strings.Repeat("9", count)} {
			number, _ := new(big.Int).SetString(text, 10)
			numbers = append(numbers, number)
		}
	}
	for _, magnitude := range numbers {
		for _, number := range []*big.Int{magnitude, new(big.Int).Neg(magnitude)} {
			significant := number.BitLen()
			if number.Sign() < 0 {
				significant = new(big.Int).Not(number).BitLen()
			}
			size := significant/8 + 1
			want := new(big.Int).Mod(number, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
			if got := appendUnscaled(nil, []byte(number.String())); !slices.Equal(got, want) {
				t.Errorf("%s gives %x; want %x", number, got, want)
			}
		}
	}
}
