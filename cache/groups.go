package cache

import "heaviside/internal/kafka"

// These constants are the name and the values of the record header that joins records into one change.
const (
	// GroupHeader is the header's name. A record without this header ends a group of [More] records, as [Last] does.
	GroupHeader = "heaviside"
	// More marks a record that is followed by more records of the same change, in the same Kafka transaction.
	More = "more"
	// Part marks a record of a change that spans several Kafka transactions. Only a later [Last] ends such a group.
	Part = "part"
	// Last marks the final record of a change.
	Last = "last"
)

// openGroups has the partitions that have been read to the middle of a group. The value is true if the group has had a [Part].
type openGroups map[int32]bool

// track takes a partition's next event.
func (g openGroups) track(event *kafka.Event) {
	spansTransactions, isOpen := g[event.Partition]
	switch header := event.Header(GroupHeader); {
	case event.Kind == kafka.PositionEvent:
	case string(header) == Part || string(header) == More:
		if isPart := string(header) == Part; !isOpen || isPart && !spansTransactions {
			g[event.Partition] = isPart
		}
	case string(header) == Last || !spansTransactions:
		// Compaction can remove the last record of a group. If the group was written
		// in one transaction, it is also complete when its partition has been read to the end.
		delete(g, event.Partition)
	}
}

// spanTransactions reports whether an open group has had a [Part], and so may stay open for long.
func (g openGroups) spanTransactions() bool {
	for _, spans := range g {
		if spans {
			return true
		}
	}
	return false
}
