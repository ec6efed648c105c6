// Printchanges prints every row change in one database, from now until Ctrl-C. It reads the binlog with package binlog.
//
//	go run ./examples/printchanges 'user:password@tcp(localhost:3306)/shop'
//
// A stock server's binlog has no column names, so package catalog supplies them, and follows each ALTER TABLE.
// The account needs REPLICATION SLAVE, REPLICATION CLIENT, and SELECT on the database.
//
// A lost connection ends the program. To resume instead, store Stream.Position together with Catalog.Dirty,
// and pass them to Server.Open and catalog.Load.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-sql-driver/mysql"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: printchanges DSN")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1]); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dsn string) error {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return err
	}
	if cfg.DBName == "" {
		return errors.New("the DSN must name a database, as in user:password@tcp(localhost:3306)/shop")
	}
	server, err := binlog.Connect(ctx, binlog.SourceOf(cfg))
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Require(ctx, binlog.Needs{}); err != nil {
		return err
	}
	return follow(ctx, server, cfg.DBName)
}

func follow(ctx context.Context, server *binlog.Server, database string) error {
	start, err := server.End(ctx)
	if err != nil {
		return err
	}
	captured := func(db, _ string) bool { return db == database }
	definitions, err := catalog.Capture(ctx, catalog.Config{Server: server, Captured: captured}, start)
	if err != nil {
		return err
	}
	stream, err := server.Open(ctx, binlog.At(start), binlog.Options{Captured: captured, Complete: definitions.Complete})
	if err != nil {
		return err
	}
	defer stream.Close()

	log.Printf("following %s from %s", database, start)
	printTransaction := func(tx *binlog.Tx) error {
		for _, statement := range tx.Statements {
			if _, err := definitions.Apply(ctx, statement); err != nil {
				return err
			}
		}
		return tx.Each(printChange)
	}
	for {
		// Next returns an error once ctx has ended.
		if _, err := stream.Next(time.Second, printTransaction); err != nil {
			return err
		}
	}
}

var verbs = map[binlog.Op]string{binlog.Insert: "insert", binlog.Update: "update", binlog.Delete: "delete"}

func printChange(change *binlog.Change) (err error) {
	image := change.After
	if change.Op == binlog.Delete {
		image = change.Before
	}
	line := fmt.Appendf(nil, "%s %s:", verbs[change.Op], change.Table.Name)
	for i, column := range change.Table.Columns {
		if column.Hidden || !image.Has(i) {
			continue
		}
		line, err = image.AppendJSON(fmt.Appendf(line, " %s=", column.Name), i)
		if err != nil {
			return err
		}
	}
	_, err = fmt.Printf("%s\n", line)
	return err
}
