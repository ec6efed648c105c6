package binlog_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"heaviside/binlog"
)

// This program prints every change to the database "shop", from now on.
// The server needs binlog_format=ROW and binlog_row_metadata=FULL.
func Example() {
	ctx := context.Background()
	source := binlog.Source{
		Addrs:     []string{"127.0.0.1:3306"},
		User:      "cdc",
		Password:  "secret",
		ReplicaID: binlog.DefaultReplicaID,
	}

	// A real program stores the position, and loads it when it starts.
	var position binlog.Position
	for {
		err := follow(ctx, source, &position)
		if _, permanent := errors.AsType[*binlog.Error](err); permanent {
			log.Fatal(err)
		}
		log.Printf("connecting again: %v", err)
		time.Sleep(time.Second)
	}
}

// follow prints changes until an error occurs, and leaves in position where to resume.
func follow(ctx context.Context, source binlog.Source, position *binlog.Position) error {
	server, err := binlog.Connect(ctx, source)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Require(ctx, binlog.Needs{}); err != nil {
		return err
	}

	if *position == (binlog.Position{}) {
		end, err := server.End(ctx)
		if err != nil {
			return err
		}
		*position = binlog.At(end)
	}
	// After a failover, this finds out whether the new server has the same history.
	if err := server.Owns(ctx, *position); err != nil {
		return err
	}

	stream, err := server.Open(ctx, *position, binlog.Options{
		Captured: func(database, _ string) bool { return database == "shop" },
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		_, err := stream.Next(time.Second, func(tx *binlog.Tx) error {
			return tx.Each(printChange)
		})
		if err != nil {
			*position = stream.Position()
			return err
		}
	}
}

func printChange(change *binlog.Change) error {
	label, image := "now", change.After
	if change.Op == binlog.Delete {
		label, image = "deleted", change.Before
	}
	fmt.Printf("%s.%s %s:", change.Table.Database, change.Table.Name, label)
	for i, column := range change.Table.Columns {
		value, err := image.AppendJSON(nil, i)
		if err != nil {
			return err
		}
		fmt.Printf(" %s=%s", column.Name, value)
	}
	fmt.Println()
	return nil
}
