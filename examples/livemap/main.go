// Livemap keeps the MySQL table shop.item in a typed map, through Kafka, and prints it on each change until Ctrl-C.
// The topic comes from `heaviside tail --snapshot shop.item` and `heaviside mirror shop.item`.
//
//	CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT NOT NULL, qty INT NOT NULL);
//
//	go run ./examples/livemap localhost:9092 shop.item
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"syscall"

	"heaviside/cache"
	"heaviside/cache/live"
)

type item struct {
	Name string
	Qty  int
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: livemap BROKERS TOPIC")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1], os.Args[2]); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, brokers, topic string) error {
	db := live.New(cache.Mirrors{Brokers: brokers, Topic: topic})
	items := live.Table[int, item](db, "shop.item")
	items.OnChange(func([]live.Change[int, item]) { fmt.Println(maps.Collect(items.All())) })
	if err := db.Start(ctx); err != nil {
		return err
	}
	defer db.Close()

	// From here on, any goroutine may read the map, as with items.Get(7).
	select {
	case <-ctx.Done():
		return nil
	case <-db.Done():
		return db.Err()
	}
}
