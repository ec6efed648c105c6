package mirror

import (
	"context"
	"slices"
	"sync"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// shared is what a session's main loop and its reporter tell each other.
type shared struct {
	mu sync.Mutex
	// tables and inputs are the open tables and change topics. The reporter uses only the tables' constant and atomic fields.
	tables []*table
	inputs []string
	// settled has the offsets below which every message has had its effect on the output topics.
	// moved is closed, and replaced, when that changes.
	settled kafka.Offsets
	moved   chan struct{}

	// found has matching tables that the main loop may not have opened, and infos the change topics as last described.
	found []binlog.TableName
	infos map[string]kafka.TopicInfo
	// elsewhere has the topic of each matching table that the tailer sends to a topic which the mirror does not read.
	elsewhere map[binlog.TableName]string
}

func (sh *shared) addTables(tables []*table, inputs []string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.tables = slices.Concat(sh.tables, tables)
	sh.inputs = inputs
}

func (sh *shared) open() (tables []*table, inputs []string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.tables, sh.inputs
}

func (sh *shared) setSettled(positions kafka.Offsets) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.settled = positions
	close(sh.moved)
	sh.moved = make(chan struct{})
}

// awaitStart waits until the main loop has opened its first tables, or ctx ends.
func (sh *shared) awaitStart(ctx context.Context) {
	sh.mu.Lock()
	settled, moved := sh.settled, sh.moved
	sh.mu.Unlock()
	if settled == nil {
		select {
		case <-moved:
		case <-ctx.Done():
		}
	}
}

// awaitSettled waits until the main loop has reached the given offsets. It reports false if ctx ends first.
func (sh *shared) awaitSettled(ctx context.Context, ends kafka.Offsets) bool {
	for {
		sh.mu.Lock()
		settled, moved := sh.settled, sh.moved
		sh.mu.Unlock()
		hasReached := true
		for partition, end := range ends {
			hasReached = hasReached && settled[partition] >= end
		}
		if hasReached {
			return true
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return false
		}
	}
}

func (sh *shared) setFound(found []binlog.TableName, elsewhere map[binlog.TableName]string) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.found = append(sh.found, found...)
	sh.elsewhere = elsewhere
}

func (sh *shared) setInfos(infos map[string]kafka.TopicInfo) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.infos = infos
}

func (sh *shared) takeNews() (found []binlog.TableName, infos map[string]kafka.TopicInfo) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	found, infos = sh.found, sh.infos
	sh.found, sh.infos = nil, nil
	return found, infos
}

func (sh *shared) sentElsewhere() map[binlog.TableName]string {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.elsewhere
}
