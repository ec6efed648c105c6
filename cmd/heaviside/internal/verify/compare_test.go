package verify

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"heaviside/internal/dsn"
	"heaviside/internal/sqlrows"
	"heaviside/test/testenv"
)

// sampledCopy is a copy of the currency table that merges writes. It has the table's true rates only while
// a token is given, as under a lock. At other times it has a rate that the table has moved on from.
type sampledCopy struct {
	readerClient
	db *testenv.Server
	// wrong is the key whose rate is never right.
	wrong string
}

func (*sampledCopy) await(context.Context, string) (copyStatus, error) { return copyStatus{}, nil }

func (*sampledCopy) showsEveryWrite() bool { return true }

func (c *sampledCopy) read(ctx context.Context, token string, _ []string, use func(key, value []byte)) error {
	rows, err := sqlrows.AllText(ctx, c.db.DB, "SELECT symbol, rate DIV 1000 FROM cdc.currency")
	for _, row := range rows {
		if token == "" || row[0] == c.wrong {
			row[1] = "0.5"
		}
		use([]byte(row[0]), []byte(row[1]))
	}
	return err
}

func TestBusyKeysAreDecidedUnderALock(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol CHAR(3) PRIMARY KEY, rate INT); "+
		"INSERT INTO cdc.currency VALUES ('EUR', 1000), ('GBP', 2000), ('USD', 3000)")
	config, err := dsn.Parse(db.DSN("cdc"))
	if err != nil {
		t.Fatal(err)
	}
	v, err := ForReader(Config{MySQL: config, URL: "127.0.0.1:1", Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer v.Close()
	v.copy = &sampledCopy{db: db, wrong: "GBP"}
	report, err := v.Compare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	if err := report.Print(&printed); err != nil {
		t.Fatal(err)
	}
	const want = "[SYMBOL TABLE READER GBP 2 0.5 rows: 3, different: 1, undecided: 0]"
	if got := fmt.Sprint(strings.Fields(printed.String())); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
