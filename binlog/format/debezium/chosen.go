package debezium

import "heaviside/binlog/format/debezium/connect"

// Rows can ask for any number of topics and schemas, and an expanded payload's schema can have any size.
const (
	maxChosen      = 4096
	maxChosenNodes = 1 << 18
)

// chosenRecords keeps the compiled form of the records that one [connect.Record.Choose] has returned.
type chosenRecords struct {
	compiled map[*connect.Record]*compiledRecord
	// nodes counts the nodes of their values.
	nodes int
}

// add starts afresh when a limit is reached.
func (c *chosenRecords) add(record *connect.Record, compiled *compiledRecord) {
	nodes := countNodes(record.Value)
	if c.compiled == nil || len(c.compiled) == maxChosen || c.nodes+nodes > maxChosenNodes {
		*c = chosenRecords{compiled: map[*connect.Record]*compiledRecord{}}
	}
	c.compiled[record] = compiled
	c.nodes += nodes
}

func countNodes(node *connect.Node) int {
	if node == nil {
		return 0
	}
	count := 1 + countNodes(node.Items) + countNodes(node.Keys)
	for _, field := range node.Fields {
		count += countNodes(field.Node)
	}
	return count
}
