package verify

import (
	"errors"
	"testing"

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
			currency, err := openTable(config)
			if err != nil {
				t.Fatal(err)
			}
			defer currency.db.Close()
			if err := currency.loadColumns(t.Context()); err != nil {
				t.Fatal(err)
			}
			if _, err := currentToken(t.Context(), currency.db); err != nil {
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
			if _, err := currency.lock(t.Context(), []string{"EUR", "GBP"}); !errors.Is(err, errCannotLock) {
				t.Errorf("two keys, one of them being written: got %v", err)
			}
			free, err := currency.lock(t.Context(), []string{"EUR"})
			if err != nil {
				t.Fatalf("a free key: %v", err)
			}
			free.release()
		})
	}
}
