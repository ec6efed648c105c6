package debezium

import (
	"slices"
	"strconv"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/connect"
)

// commonSchemas starts the names of the schemas that all of Debezium's connectors share.
const commonSchemas = "io.debezium.connector.common."

// transaction has the values of the transaction metadata. An event is a message about a row, other than a tombstone.
type transaction struct {
	// collections has the events so far of each table, in the order of the tables' first events. places indexes it.
	collections []collectionCount
	places      map[string]int

	id, millis connect.Value
	// events counts all the events so far, and summary is collections as the END marker has it.
	events, summary connect.Value
	// totalOrder and collectionOrder number the event that is being written.
	totalOrder, collectionOrder connect.Value
}

type collectionCount struct {
	name   string
	events int64
}

// number numbers the nth event, from 1, of a change that has not been counted yet.
func (t *transaction) number(collection string, nth int64) {
	t.totalOrder.Int = t.events.Int + nth
	t.collectionOrder.Int = nth
	if place, found := t.places[collection]; found {
		t.collectionOrder.Int += t.collections[place].events
	}
}

// count adds the events of a change.
func (t *transaction) count(collection string, events int64) {
	place, found := t.places[collection]
	if !found {
		place = len(t.collections)
		t.places[collection] = place
		t.collections = append(t.collections, collectionCount{name: collection})
	}
	t.collections[place].events += events
	t.events.Int += events
}

// transactionBlock returns the plan of the envelope's field transaction.
func (f *Format) transactionBlock() *connect.Node {
	t := &f.transaction
	block := structOf("event.block", 1,
		field("id", variable(required(connect.String), &t.id)),
		field("total_order", variable(required(connect.Int64), &t.totalOrder)),
		field("data_collection_order", variable(required(connect.Int64), &t.collectionOrder)),
	)
	block.Optional = true
	return block
}

func (f *Format) planTransactionMarkers() (err error) {
	if !f.opts.transactions {
		return nil
	}
	t := &f.transaction
	t.places = map[string]int{}
	id := variable(required(connect.String), &t.id)
	collection := structOf("event.collection", 1, field("data_collection", required(connect.String)), field("event_count", required(connect.Int64)))
	collection.Optional = true
	marker := func(status string, events, summary *connect.Value) (*compiledRecord, error) {
		return f.newPlan(&connect.Record{
			Topic: f.opts.transactionTopic,
			Key:   structOf(commonSchemas+"TransactionMetadataKey", 1, field("id", id)),
			Value: structOf(commonSchemas+"TransactionMetadataValue", 1,
				field("status", constantText(status)),
				field("id", id),
				field("event_count", variable(optional(connect.Int64), events)),
				field("data_collections", variable(&connect.Node{Type: connect.Array, Optional: true, Items: collection}, summary)),
				field("ts_ms", variable(required(connect.Int64), &t.millis)),
			),
		})
	}
	f.begin, err = marker("BEGIN", connect.Null, connect.Null)
	if err != nil {
		return err
	}
	f.end, err = marker("END", &t.events, &t.summary)
	return err
}

// EncodeBegin implements [format.TransactionEncoder].
func (f *Format) EncodeBegin(begin *format.Change, emit format.Emit) error {
	t := &f.transaction
	t.id.Bytes = append(t.id.Bytes[:0], begin.GTID...)
	if begin.GTID == "" {
		t.id.Bytes = append(append(t.id.Bytes, "file="...), begin.File...)
		t.id.Bytes = strconv.AppendUint(append(t.id.Bytes, ",pos="...), begin.Offset, 10)
	}
	t.millis.Int = microsOf(begin) / microsPerMilli
	t.events.Int = 0
	t.collections = t.collections[:0]
	clear(t.places)
	return f.send(f.begin, emit)
}

// EncodeEnd implements [format.TransactionEncoder].
func (f *Format) EncodeEnd(end *format.Change, emit format.Emit) error {
	t := &f.transaction
	t.millis.Int = microsOf(end) / microsPerMilli
	sortAsJavaHashMap(t.collections, func(collection collectionCount) string { return collection.name })
	t.summary.Items = slices.Grow(t.summary.Items[:0], len(t.collections))[:len(t.collections)]
	for i, collection := range t.collections {
		item := &t.summary.Items[i]
		if item.Items == nil {
			item.Items = make([]connect.Value, 2)
		}
		setText(&item.Items[0], collection.name)
		item.Items[1].Int = collection.events
	}
	return f.send(f.end, emit)
}
