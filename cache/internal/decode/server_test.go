package decode

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/uuid"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/row"
	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
	"heaviside/test/testenv/sqlcase"
)

func TestOnServers(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			s := startServer(t, flavor)
			t.Run("ordinary struct", s.testOrdinaryStruct)
			t.Run("every type of field and column", s.testEveryPairing)
		})
	}
}

const productScript = `SET sql_mode = '';
	CREATE TABLE product (
		region CHAR(2), id BIGINT UNSIGNED, name VARCHAR(40) CHARSET latin1, in_stock BOOL, fragile BIT(1), made YEAR,
		weight FLOAT, volume DOUBLE, price DECIMAL(12,2), tiny DECIMAL(20,10), ratio DECIMAL(6,3), status ENUM('new', 'sold'),
		tags SET('a', 'b', 'c'), photo BLOB, token BINARY(16), token_text CHAR(36), code VARBINARY(8), created_at DATETIME(6),
		seen_at TIMESTAMP(3) NULL, sold_on DATE, lead_time TIME(2), size JSON, extra JSON, note TEXT, discount INT, address VARCHAR(45),
		PRIMARY KEY (region, id));
	SET time_zone = '+02:00';
	INSERT INTO product VALUES ('EU', 18446744073709551615, 'Café "<b>"', 1, 1, 2024,
		1.1, 1e20, 1234.50, 0.00000012, 0.125, 'sold',
		'c,a', x'00ff', x'0102030405060708090a0b0c0d0e0000', '01020304-0506-0708-090a-0b0c0d0e0000', 'ab', '2024-03-09 08:05:00.000123',
		'2024-03-09 10:05:00.120', '0000-00-00', '-838:59:58.25', '{"w": 2, "unit": "cm"}', '{"a": "x < y \\\\u003c 😀"}', NULL, NULL, '::1')`

type productKey struct {
	ID     uint64
	Region string
}

type stamps struct {
	CreatedAt time.Time
	SeenAt    sql.NullTime
}

type size struct {
	W    int
	Unit string
}

type product struct {
	*stamps
	ID               uint64
	Title            string `json:"name"`
	InStock, Fragile bool
	Made             int16
	Weight           float64
	Volume           string
	Price            apd.Decimal
	Tiny             string
	Ratio            *big.Rat
	Status           label
	Tags             []string
	Photo            []byte
	Token, TokenText uuid.UUID
	Code             string `db:",binary"`
	SoldOn           time.Time
	LeadTime         time.Duration
	Size             size
	Extra            json.RawMessage
	Note             *string
	Discount         sql.Null[int]
	Address          netip.Addr
}

func (s *server) testOrdinaryStruct(t *testing.T) {
	token := uuid.UUID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}
	wantKey := productKey{math.MaxUint64, "EU"}
	want := product{
		stamps: &stamps{time.Date(2024, 3, 9, 8, 5, 0, 123e3, time.UTC), sql.NullTime{Time: time.Date(2024, 3, 9, 8, 5, 0, 120e6, time.UTC), Valid: true}},
		ID:     math.MaxUint64, Title: `Café "<b>"`, InStock: true, Fragile: true, Made: 2024, Weight: 1.1, Volume: "100000000000000000000",
		Price: *apd.New(123450, -2), Tiny: "0.0000001200", Ratio: big.NewRat(1, 8), Status: "sold", Tags: []string{"a", "c"},
		Photo: []byte{0, 255}, Token: token, TokenText: token, Code: "ab", LeadTime: -(839*time.Hour - 1750*time.Millisecond),
		Size: size{2, "cm"}, Extra: json.RawMessage(`{"a":"x < y \\u003c 😀"}`), Address: netip.IPv6Loopback(),
	}
	d := mustNew[productKey, product](t)
	var routes []string
	s.eachImage(t, productScript, func(route string, shape *row.Table, img *row.Image) {
		routes = append(routes, route)
		var key productKey
		var got product
		must(t, d.ImageKey(shape, img, &key))
		must(t, d.Image(shape, img, &got))
		equal(t, route, []any{key, got}, []any{wantKey, want})

		record := recordOf(t, shape, img)
		key, err := d.RecordKey([]byte(`["EU",18446744073709551615]`), record)
		must(t, err)
		must(t, d.Record(record, &got))
		equal(t, route+" through a mirror", []any{key, got}, []any{wantKey, want})
	})
	equal(t, "routes", routes, []string{"binlog", "snapshot"})
}

var fieldTypes = []any{
	false, int8(0), int64(0), uint16(0), uint64(0), float32(0), 0.0, "", []byte{}, [4]byte{}, uuid.UUID{}, time.Time{}, time.Duration(0),
	[]string{}, []float32{}, map[string]any{}, json.RawMessage{}, apd.Decimal{}, netip.Addr{}, sql.NullString{}, new(any),
	scanned{}, scannedID{}, fromText{}, fromJSON{},
}

// testEveryPairing takes each value in package row's SQL cases to each type of field that its column is allowed to have.
// The image and the record must give the same result, or both fail.
func (s *server) testEveryPairing(t *testing.T) {
	var agreed int
	for _, sqlCase := range append(sqlcase.Read(t, "../../../binlog/row/testdata"), sqlcase.Case{Name: "product", Script: productScript}) {
		if !sqlCase.RunsOn(s.Flavor) || sqlCase.NeedsFullMetadata {
			continue
		}
		plans := map[*row.Table][]pairing{}
		s.eachImage(t, sqlCase.Script, func(route string, shape *row.Table, img *row.Image) {
			if plans[shape] == nil {
				plans[shape] = pairingsOf(t, shape)
			}
			for _, p := range plans[shape] {
				if p.compare(t, sqlCase.Name+" from the "+route, shape, img) {
					agreed++
				}
			}
		})
	}
	if agreed < 5000 {
		t.Errorf("only %d values were decoded", agreed)
	}
}

// pairing is a struct of one field, which takes one column.
type pairing struct {
	typ      reflect.Type
	bindings []imageBinding
	records  *recordReader
}

func pairingsOf(t *testing.T, shape *row.Table) (pairings []pairing) {
	for _, sample := range fieldTypes {
		for _, option := range []string{"", "binary", "text", "json"} {
			typ := reflect.StructOf([]reflect.StructField{
				{Name: "F", Type: reflect.TypeOf(sample), Tag: reflect.StructTag(fmt.Sprintf(`db:"c,%s"`, option))},
			})
			target, err := newRowType(typ, columnTag)
			must(t, err)
			records := newRecordReader(target)
			for column := range shape.Columns {
				bindings, err := withReaders([]binding{{field: target.fields[0], column: column, name: "c"}}, shape)
				if err == nil && !shape.Columns[column].Hidden {
					pairings = append(pairings, pairing{typ, bindings, &records})
				}
			}
		}
	}
	return pairings
}

// compare reports whether both routes gave a value.
func (p pairing) compare(t *testing.T, what string, shape *row.Table, img *row.Image) bool {
	column := p.bindings[0].column
	if !img.Has(column) {
		return false
	}
	record, err := json.Marshal(map[string]json.RawMessage{"c": cellJSON(t, img, column)})
	must(t, err)
	fromImage, fromRecord := reflect.New(p.typ), reflect.New(p.typ)
	imageErr := fill(p.records.target, fromImage.UnsafePointer(), p.bindings, img, new(value))
	recordErr := p.records.fill(fromRecord.UnsafePointer(), record, new(value))
	if errors.Is(imageErr, errLength) && p.typ.Field(0).Type == reflect.TypeFor[scannedID]() {
		return false // a record does not show that the column is binary, so Scan gets the base64 and must refuse it itself
	}
	if (imageErr == nil) != (recordErr == nil) || (imageErr == nil && !reflect.DeepEqual(fromImage.Interface(), fromRecord.Interface())) {
		t.Errorf("%s: column %s, %.200s, into %s: the image gives %.200q, %v; the record gives %.200q, %v", what, shape.Columns[column].Name,
			record, p.typ, fmt.Sprint(fromImage), imageErr, fmt.Sprint(fromRecord), recordErr)
	}
	return imageErr == nil
}

// server is a database server with its default binlog settings.
type server struct {
	*testenv.Server
	replica *binlog.Server
}

func startServer(t *testing.T, flavor testenv.Flavor) *server {
	db := testenv.StartMySQL(t, flavor)
	replica, err := binlog.Connect(t.Context(), binlog.Source{Addrs: []string{db.Addr()}, User: db.User, Password: db.Password})
	must(t, err)
	t.Cleanup(func() { replica.Close() })
	db.DB.SetMaxIdleConns(0) // so that no script inherits another's session variables
	return &server{db, replica}
}

type imageUser func(route string, shape *row.Table, img *row.Image)

// eachImage runs a script in an empty database. It gives use each new row in the binlog, and then each row that a snapshot reads.
func (s *server) eachImage(t *testing.T, script string, use imageUser) {
	s.Exec(t, "DROP DATABASE IF EXISTS test; CREATE DATABASE test CHARACTER SET utf8mb4")
	start, err := s.replica.End(t.Context())
	must(t, err)
	captured := func(database, _ string) bool { return database == "test" }
	tables, err := catalog.Capture(t.Context(), catalog.Config{Server: s.replica, Captured: captured}, start)
	must(t, err)
	s.Exec(t, "USE test;\n"+script)
	end, err := s.replica.End(t.Context())
	must(t, err)

	stream, err := s.replica.Open(t.Context(), binlog.At(start), binlog.Options{Captured: captured, Complete: tables.Complete})
	must(t, err)
	defer stream.Close()
	for !stream.Reached(end) {
		_, err := stream.Next(time.Second, func(tx *binlog.Tx) error {
			for _, statement := range tx.Statements {
				_, err := tables.Apply(t.Context(), statement)
				must(t, err)
			}
			return tx.Each(func(change *binlog.Change) error {
				if change.After != nil {
					use("binlog", change.Table.Table, change.After)
				}
				return nil
			})
		})
		must(t, err)
	}
	s.eachSelectedImage(t, use)
}

func (s *server) eachSelectedImage(t *testing.T, use imageUser) {
	conn, err := s.DB.Conn(t.Context())
	must(t, err)
	defer conn.Close()
	_, err = conn.ExecContext(t.Context(), row.SelectSession)
	must(t, err)
	shapes, err := row.Describe(t.Context(), conn, "test", "")
	must(t, err)
	for _, shape := range shapes {
		decoder, err := row.NewSelectDecoder(shape)
		must(t, err)
		query := "SELECT " + decoder.Columns() + " FROM test." + binlog.Quote(shape.Name)
		must(t, sqlrows.Each(t.Context(), conn, query, nil, func(result *sqlrows.Result) error {
			cells, err := result.Cells()
			must(t, err)
			var img row.Image
			decoder.Read(&img, cells)
			use("snapshot", shape, &img)
			return nil
		}))
	}
}
