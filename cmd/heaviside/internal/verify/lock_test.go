package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/row"
	"heaviside/internal/dsn"
	"heaviside/test/testenv"
)

func TestLockRefusesKeysThatAreBeingWritten(t *testing.T) {
	for _, flavor := range testenv.Flavors() {
		t.Run(flavor.String(), func(t *testing.T) {
			t.Parallel()
			db := testenv.StartMySQL(t, flavor)
			db.Exec(t, "CREATE DATABASE cdc; CREATE TABLE cdc.currency (symbol CHAR(3) PRIMARY KEY, rate INT); "+
				"INSERT INTO cdc.currency VALUES ('EUR', 1), ('GBP', 2)")
			config, err := dsn.Parse(db.DSN("cdc"))
			if err != nil {
				t.Fatal(err)
			}
			v, err := ForReader(Config{MySQL: config, URL: "127.0.0.1:1", Timeout: time.Second})
			if err != nil {
				t.Fatal(err)
			}
			defer v.Close()
			v.table.shape, err = v.source.open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if _, err := currentToken(t.Context(), v.table.db); err != nil {
				t.Errorf("no token: %v", err)
			}

			writer, err := db.DB.BeginTx(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = writer.Rollback() }()
			if _, err := writer.Exec("UPDATE cdc.currency SET rate = 3 WHERE symbol = 'GBP'"); err != nil {
				t.Fatal(err)
			}
			if _, err := v.lock(t.Context(), []*suspect{{key: "EUR"}, {key: "GBP"}}); !errors.Is(err, errCannotLock) {
				t.Errorf("two keys, one of them being written: got %v", err)
			}
			free, err := v.lock(t.Context(), []*suspect{{key: "EUR"}})
			if err != nil {
				t.Fatalf("a free key: %v", err)
			}
			free.release()
		})
	}
}

// keysOnly is a [rowSource] whose records have nothing but a key.
type keysOnly struct{ currencyRows }

func (keysOnly) record(_ context.Context, shape *row.Table, image *row.Image) (key, value []byte, err error) {
	key, err = new(keyWriter).key(shape, image)
	return key, []byte("{}"), err
}

func TestAKeyOfAnyTypeLeadsBackToItsRow(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	pool, err := sql.Open("mysql", db.DSN(""))
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	const database = "typed"
	db.Exec(t, "CREATE DATABASE "+binlog.Quote(database))
	for i, column := range []struct{ sqlType, values string }{
		{"BIGINT UNSIGNED", "(0), (18446744073709551615)"},
		{"DECIMAL(30, 9)", "(-1.5), (0), (0.0000001), (123456789012345678901.123456789)"},
		{"FLOAT", "(1.1), (1e20)"},
		{"DOUBLE", "(0.1), (-1e-30)"},
		{"BIT(9)", "(0), (511)"},
		{"YEAR", "(1999), (2155)"},
		{"DATETIME(3)", "('2024-03-09 08:05:00.120')"},
		{"TIMESTAMP(1)", "('2024-03-09 08:05:00.1')"},
		{"TIME", "('-838:59:59')"},
		{"VARCHAR(20) CHARACTER SET latin1", `(''), ('süß'), ('a"b<&>'), ('x'') OR (''1')`},
		{"VARCHAR(20) CHARACTER SET utf16", "('😀'), ('null')"},
		{"BINARY(3)", "(X'00ff'), (X'ffffff')"},
		{"VARBINARY(3)", "(''), (X'00')"},
		{"ENUM('b', '1', 'é')", "('b'), ('1'), ('é')"},
		{"SET('x', 'y')", "(''), ('x,y')"},
	} {
		for _, key := range []string{"k", "n, k"} {
			name := binlog.TableName{Database: database, Table: fmt.Sprint("t", i, len(key))}
			db.Exec(t, fmt.Sprintf("CREATE TABLE %s (k %s NOT NULL, n INT NOT NULL DEFAULT 7, PRIMARY KEY (%s)); INSERT INTO %[1]s (k) VALUES %[4]s",
				name.SQL(), column.sqlType, key, column.values))
			if err := lookUpEachKey(t.Context(), newTable(pool, db.Addr(), name)); err != nil {
				t.Errorf("%s in the key (%s): %v", column.sqlType, key, err)
			}
		}
	}
}

func lookUpEachKey(ctx context.Context, keyed *table) error {
	shapes, err := row.Describe(ctx, keyed.db, keyed.name.Database, keyed.name.Table)
	if err != nil {
		return err
	}
	keyed.shape = shapes[0]
	v := &Verifier{table: keyed, source: keysOnly{currencyRows{keyed}}}
	var suspects []*suspect
	err = v.source.scan(ctx, func(shape *row.Table, image *row.Image) error {
		key, _, err := v.source.record(ctx, shape, image)
		suspects = append(suspects, &suspect{key: string(key)})
		return err
	})
	if err != nil {
		return err
	}
	lockable, others := v.splitLockable(suspects)
	if len(others) > 0 {
		return fmt.Errorf("%q has no SQL", others[0].key)
	}
	lock, err := v.lock(ctx, lockable)
	if err != nil {
		return err
	}
	defer lock.release()
	if len(lock.values) != len(suspects) {
		return fmt.Errorf("%s finds %d of %d rows", whereKeys(keyed.shape, suspects), len(lock.values), len(suspects))
	}
	return nil
}
