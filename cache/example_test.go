package cache_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"

	"heaviside/cache"
	"heaviside/internal/kafka"
)

// This example keeps a topic of JSON rows in memory, keyed by an integer id.
func Example() {
	brokers, stopKafka := startKafkaWithItems()
	defer stopKafka()

	type item struct {
		Name string `json:"name"`
		Qty  int    `json:"qty"`
	}
	items := cache.New(cache.Config[int, item]{
		Brokers: brokers,
		Topic:   "shop.item",
		Key:     cache.JSON[int],
		Value:   cache.JSON[item],
	})

	// Run keeps the map current until its context ends.
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := items.Run(ctx); err != nil {
			log.Fatal(err)
		}
	})
	defer running.Wait()
	defer stop()
	<-items.Ready()

	// Any goroutine may read the current value of a key.
	fmt.Println(items.Get(1))

	// A view never changes, so use one for reads that must agree with each other.
	view := items.View()
	total := 0
	for _, item := range view.All() {
		total += item.Qty
	}
	fmt.Println(total, "in stock of", view.Len(), "items")

	// Output:
	// {bolt 90} true
	// 115 in stock of 2 items
}

// startKafkaWithItems starts a broker in this process, and fills the topic shop.item as `heaviside mirror` would.
func startKafkaWithItems() (brokers string, stop func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		log.Fatal(err)
	}
	brokers = cluster.ListenAddrs()[0]
	client, err := kafka.NewClient(kafka.Config{Brokers: brokers})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	const topic = "shop.item"
	ctx := context.Background()
	if _, err := client.EnsureTopic(ctx, kafka.Topic{Name: topic, Partitions: 1, Compacted: true}); err != nil {
		log.Fatal(err)
	}
	err = client.Send(ctx,
		kafka.Record{Topic: topic, Key: []byte("1"), Value: []byte(`{"name":"bolt","qty":100}`)},
		kafka.Record{Topic: topic, Key: []byte("2"), Value: []byte(`{"name":"nut","qty":25}`)},
		kafka.Record{Topic: topic, Key: []byte("3"), Value: []byte(`{"name":"washer","qty":7}`)},
		kafka.Record{Topic: topic, Key: []byte("1"), Value: []byte(`{"name":"bolt","qty":90}`)},
		kafka.Record{Topic: topic, Key: []byte("3"), Value: nil},
	)
	if err != nil {
		log.Fatal(err)
	}
	return brokers, cluster.Close
}
