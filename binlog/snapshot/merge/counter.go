package merge

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// maxCountsInMemory keeps a counter's map at about 4 MiB.
const maxCountsInMemory = 100_000

// counter has a count for each of any number of hashes, in bounded memory. One goroutine uses it.
//
// Recent additions are in a map. When the map is full, it is written to a temporary file as a sorted run. A hash's count
// is the sum of its entries in the map and in all runs. A goroutine merges runs of like size, so that there are only a few.
type counter struct {
	dir       string
	recent    map[uint64]int32
	maxRecent int

	merger sync.WaitGroup
	closed atomic.Bool

	// mu guards the fields below, which the merging goroutine changes.
	mu      sync.Mutex
	runs    []*run
	merging bool
}

func newCounter(dir string, maxRecent int) *counter {
	return &counter{dir: dir, recent: map[uint64]int32{}, maxRecent: maxRecent}
}

func (c *counter) add(hash uint64, delta int32) error {
	c.recent[hash] += delta
	if delta < 0 && c.recent[hash] == 0 {
		delete(c.recent, hash)
	}
	if len(c.recent) < c.maxRecent {
		return nil
	}
	return c.spill()
}

func (c *counter) count(hash uint64) (int32, error) {
	total := c.recent[hash]
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sorted := range c.runs {
		count, err := sorted.count(hash)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

func (c *counter) isEmpty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.recent) == 0 && len(c.runs) == 0
}

// clone returns a counter that starts with the same counts. The two share their present runs.
func (c *counter) clone() *counter {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, sorted := range c.runs {
		sorted.otherUsers.Add(1)
	}
	return &counter{dir: c.dir, recent: maps.Clone(c.recent), maxRecent: c.maxRecent, runs: slices.Clone(c.runs)}
}

func (c *counter) spill() error {
	writer, err := newRunWriter(c.dir)
	if err != nil {
		return err
	}
	for _, hash := range slices.Sorted(maps.Keys(c.recent)) {
		writer.write(entry{hash, c.recent[hash]})
	}
	written, err := writer.finish()
	if err != nil {
		return err
	}
	clear(c.recent)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs = append(c.runs, written)
	if !c.merging {
		c.merging = true
		c.merger.Go(c.mergeRuns)
	}
	return nil
}

// mergeRuns merges pairs of runs until no two are of like size. A merge that fails costs only speed, and the next spill tries again.
func (c *counter) mergeRuns() {
	for {
		first, second := c.nextPair()
		if first == nil {
			return
		}
		merged, err := mergePair(c.dir, first, second, &c.closed)

		c.mu.Lock()
		if err != nil {
			c.merging = false
			c.mu.Unlock()
			return
		}
		c.runs = slices.DeleteFunc(c.runs, func(other *run) bool { return other == first || other == second })
		c.runs = append(c.runs, merged)
		c.mu.Unlock()
		first.close()
		second.close()
	}
}

// nextPair returns the smallest two runs of which neither is twice the other. If there are none, it ends the merging.
func (c *counter) nextPair() (first, second *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	slices.SortFunc(c.runs, func(a, b *run) int { return cmp.Compare(a.entries, b.entries) })
	for i := 1; i < len(c.runs); i++ {
		if c.runs[i].entries <= 2*c.runs[i-1].entries {
			return c.runs[i-1], c.runs[i]
		}
	}
	c.merging = false
	return nil, nil
}

func (c *counter) close() {
	c.closed.Store(true)
	c.merger.Wait()
	for _, sorted := range c.runs {
		sorted.close()
	}
	c.runs = nil
}
