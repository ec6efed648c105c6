// Livemap keeps the MySQL table shop.item in a typed map, and prints it on each change.
// The topic comes from `heaviside tail --snapshot shop.item` and `heaviside mirror shop.item`.
//
//	go run ./examples/livemap localhost:9092 shop.item
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"

	"heaviside/cache"
)

type item struct {
	Name string `json:"name"`
	Qty  int    `json:"qty"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: livemap BROKERS TOPIC")
	}
	items := cache.New(cache.Config[int, item]{
		Brokers:  os.Args[1],
		Topic:    os.Args[2],
		Key:      cache.JSON[int],
		Value:    cache.JSON[item],
		OnChange: func(view *cache.View[int, item], _ []int) { fmt.Println(maps.Collect(view.All())) },
	})
	// Any goroutine may call items.Get(7) while this runs.
	log.Fatal(items.Run(context.Background()))
}
