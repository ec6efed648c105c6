package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// History says where a connector has stored its schema history. The zero value is for a connector that has none.
type History struct {
	// Topic is on the cluster that Kafka leads to.
	Topic string
	Kafka kafka.Config
	File  string
	// Unreadable, unless it is nil, says why the configured history cannot be read.
	Unreadable error
}

// historyRecord is one DDL statement in a schema history.
type historyRecord struct {
	Source   partition
	Position Offset
	Database string `json:"databaseName"`
	DDL      string
}

// ReadHistory returns the DDL that the connector had applied when it came to a point, which is where its offset has been located.
func (d *Debezium) ReadHistory(ctx context.Context, offset *Offset, at binlog.Point) ([]binlog.Statement, error) {
	// After a restart, a connector records the DDL since its offset a second time.
	type identity struct{ place, database, ddl string }
	seen := map[identity]bool{}
	var statements []binlog.Statement
	err := d.History.each(ctx, func(record historyRecord) error {
		if record.Source.Server != d.TopicPrefix || record.DDL == "" {
			return nil
		}
		id := identity{record.Position.GTIDs, record.Database, record.DDL}
		if id.place == "" {
			id.place = record.point().String()
		}
		isBefore, err := record.isBefore(offset, at)
		if isBefore && !seen[id] {
			seen[id] = record.Position.snapshot() == ""
			statements = append(statements, binlog.Statement{SQL: record.DDL, Database: record.Database})
		}
		return err
	})
	if err == nil && len(statements) == 0 {
		err = fmt.Errorf("it has no DDL for the topic.prefix %q before the offset", d.TopicPrefix)
	}
	if err != nil {
		return nil, err
	}
	return statements, nil
}

func (r *historyRecord) point() binlog.Point {
	return binlog.Point{File: r.Position.File, Offset: r.Position.Pos}
}

func (r *historyRecord) isBefore(offset *Offset, at binlog.Point) (bool, error) {
	if offset.GTIDs == "" || !at.ByGTID {
		// A record has the end of its statement. For CREATE TABLE … SELECT it has the start of the transaction, and counts an event.
		order := r.point().Compare(at)
		return order < 0 || (order == 0 && r.Position.Event == 0), nil
	}
	if r.Position.GTIDs == "" {
		return true, nil // it is from before the server had GTIDs
	}
	recorded := binlog.Point{ByGTID: true, GTIDs: r.Position.GTIDs}
	isCovered, err := at.Covers(recorded)
	if !isCovered || r.Position.snapshot() != "" {
		return isCovered, err
	}
	// A statement's own GTID is not in its record, so one with the point's very set comes after the point.
	isSameSet, err := recorded.Covers(at)
	return !isSameSet, err
}

func (h History) each(ctx context.Context, use func(historyRecord) error) error {
	switch {
	case h.Unreadable != nil:
		return h.Unreadable
	case h.File != "":
		return h.eachInFile(use)
	case h.Topic != "":
		return h.eachInTopic(ctx, use)
	default:
		return errors.New("the configuration names none")
	}
}

func (h History) eachInFile(use func(historyRecord) error) error {
	file, err := os.Open(h.File)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var record historyRecord
		if err := decoder.Decode(&record); err != nil {
			return fmt.Errorf("%s: %w", h.File, err)
		}
		if err := use(record); err != nil {
			return err
		}
	}
	return nil
}

func (h History) eachInTopic(ctx context.Context, use func(historyRecord) error) error {
	cluster, err := openCluster(ctx, h.Kafka)
	if err != nil {
		return err
	}
	defer cluster.client.Close()
	if cluster.partitions[h.Topic] == 0 {
		return fmt.Errorf("there is no topic %s that this Kafka user can see", h.Topic)
	}
	return cluster.read(ctx, h.Topic, func(stored *kafka.Record) error {
		var record historyRecord
		if json.Unmarshal(stored.Value, &record) != nil {
			return nil // the connector skips such a record too
		}
		return use(record)
	})
}
