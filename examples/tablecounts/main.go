// Tablecounts counts the row changes of each table in Maxwell's messages, exactly once, and keeps the counts in a
// compacted topic. It is a module of its own, as a program of yours would be.
//
//	go run . localhost:9092 maxwell table-counts
//	heaviside print table-counts
//
// By default the tailer sends all changes of a table to one partition, so one task sees them all.
// For a key whose records are spread over partitions, see pipeline.Repartition.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"heaviside/pipeline"
)

type change struct{ Database, Table, Type string }

func count(task *pipeline.Task[int], c change) error {
	if c.Type != "insert" && c.Type != "update" && c.Type != "delete" {
		return pipeline.ErrSkip
	}
	table := c.Database + "." + c.Table
	changes, _ := task.Get(table)
	task.Set(table, changes+1)
	return nil
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: tablecounts BROKERS INPUT_TOPIC COUNTS_TOPIC")
	}
	brokers, inputTopic, countsTopic := os.Args[1], os.Args[2], os.Args[3]
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := pipeline.Run(ctx, pipeline.Config{Brokers: brokers}, pipeline.Pipeline[change, int]{
		Group:  countsTopic,
		Input:  pipeline.Topic{Name: inputTopic},
		Decode: pipeline.JSON[change]().DecodeValue,
		State:  pipeline.State[int]{Topic: countsTopic, Codec: pipeline.JSON[int]()},
		Handle: count,
	})
	if err != nil {
		log.Fatal(err)
	}
}
