package pipeline_test

import (
	"context"
	"log"

	"heaviside/pipeline"
)

// This program totals the sales of each item, from orders whose key is the customer.
func ExampleRepartition() {
	type order struct {
		Item  string
		Cents int64
	}
	byItem := pipeline.Repartition[int64]{
		Topic: "sales-by-item",
		Merge: func(a, b int64) int64 { return a + b },
		Codec: pipeline.JSON[int64](),
	}
	orders := pipeline.Pipeline[order, pipeline.None]{
		Group:   "sales",
		Input:   pipeline.Topic{Name: "orders"},
		Outputs: []pipeline.Topic{{Name: byItem.Topic}},
		Decode:  pipeline.JSON[order]().DecodeValue,
		NewHandler: func(_ context.Context, task *pipeline.Task[pipeline.None]) (pipeline.Handler[order], error) {
			sales := byItem.NewCombiner(task)
			handle := func(o order) error {
				sales.Add([]byte(o.Item), o.Cents)
				return nil
			}
			return pipeline.Handler[order]{Handle: handle, Flush: sales.Flush}, nil
		},
	}
	totals := byItem.Totals("sales-totals", "sales-totals.state", pipeline.Topic{Name: "item-totals", Compacted: true})

	if err := pipeline.Run(context.Background(), pipeline.Config{Brokers: "localhost:9092"}, orders, totals); err != nil {
		log.Fatal(err)
	}
}
