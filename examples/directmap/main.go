// Directmap keeps the table shop.item in a typed map, straight from MySQL, and prints each change until Ctrl-C.
// It needs no Kafka and no cgo.
//
//	CREATE TABLE shop.item (id BIGINT PRIMARY KEY, sku VARCHAR(20) NOT NULL, price DECIMAL(10,2) NOT NULL,
//		in_stock BOOL NOT NULL, note TEXT, created_at DATETIME NOT NULL);
//
//	go run ./examples/directmap 'user:password@tcp(localhost:3306)/'
//
// The account needs REPLICATION SLAVE, REPLICATION CLIENT, and SELECT on the table.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"heaviside/cache/direct"
	"heaviside/cache/live"
)

type item struct {
	SKU       string
	Price     string // exact; a decimal type such as apd.Decimal works too
	InStock   bool
	Note      sql.NullString
	CreatedAt time.Time
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: directmap DSN")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1]); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dsn string) error {
	db := live.New(direct.Source{DSN: dsn})
	items := live.Table[int64, item](db, "shop.item")
	inStock := live.Index(items, func(i item) bool { return i.InStock })
	items.OnChange(func(changes []live.Change[int64, item]) {
		for _, change := range changes {
			printChange(change)
		}
	})
	if err := db.Start(ctx); err != nil {
		return err
	}
	defer db.Close()

	// From here on, any goroutine may read the map, as with items.Get(7).
	fmt.Printf("loaded %d items, %d in stock\n", items.Len(), inStock.Count(true))
	select {
	case <-ctx.Done():
		return nil
	case <-db.Done():
		return db.Err()
	}
}

func printChange(change live.Change[int64, item]) {
	switch {
	case change.Old == nil:
		fmt.Printf("added %d: %+v\n", change.Key, *change.New)
	case change.New == nil:
		fmt.Printf("removed %d: %+v\n", change.Key, *change.Old)
	default:
		fmt.Printf("changed %d: %+v\n  it was %+v\n", change.Key, *change.New, *change.Old)
	}
}
