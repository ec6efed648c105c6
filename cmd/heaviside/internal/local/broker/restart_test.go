package broker

import (
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestDeletedGroupStaysDeleted(t *testing.T) {
	dir := t.TempDir()
	b := mustStart(t, dir)
	c := dialWire(t, b.Addr())
	c.prepare()
	c.countOnce(true, 0)
	call(c, 2, &kmsg.DeleteGroupsRequest{Groups: []string{wireGroup}}, func(r *kmsg.DeleteGroupsResponse) int16 { return r.Groups[0].ErrorCode })
	check(t, c.err)
	check(t, b.Close())

	c = dialWire(t, mustStart(t, dir).Addr())
	if offset := c.offset(); offset != 0 || c.err != nil {
		t.Errorf("the group is at %d (%v)", offset, c.err)
	}
}

// With KIP-890 each commit takes an epoch, and a producer gets a new id when it has none left.
func TestCommitsAcrossANewProducerID(t *testing.T) {
	limit := stateLogLimit
	stateLogLimit = 1000
	t.Cleanup(func() { stateLogLimit = limit })
	dir := t.TempDir()
	b := mustStart(t, dir)
	c := dialWire(t, b.Addr())
	c.prepare()
	first := c.producer
	c.epoch = math.MaxInt16 - 20 // kfake takes a later epoch from a record
	const commits = 40
	for n := range int64(commits) {
		c.countOnce(true, n)
	}
	c.produce(true, "a", "", "left open")
	check(t, c.err)
	if c.producer == first {
		t.Fatal("the producer has kept its id")
	}
	for _, name := range []string{groupsFile, olderGroupsFile, producersFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Size() > 2*stateLogLimit {
			t.Errorf("%s has grown to %d bytes", name, info.Size())
		}
	}
	check(t, b.Close())

	c = dialWire(t, mustStart(t, dir).Addr())
	c.prepare()
	c.countOnce(true, commits)
	if n, err := c.counted(); n != commits+1 || err != nil {
		t.Errorf("%d commits are stored (%v), want %d", n, err, commits+1)
	}
}

// The first release was killed between the two markers of its second commit, or just after that commit.
func TestLastCommitOfTheFirstRelease(t *testing.T) {
	for name, want := range map[string]int64{"torn": 1, "whole": 2} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			b := mustStart(t, dir)
			c := dialWire(t, b.Addr())
			c.prepare()
			c.countOnce(false, 0)
			c.produce(false, "a", "", "1")
			c.produce(false, "latest", "n", "1")
			c.sendOffset(2)
			record := firstCommit{Producer: c.producer, UnixMilli: time.Now().UnixMilli()}
			latest := filepath.Join(dir, partitionDir("latest", 0))
			beforeMarker, err := endOf(latest)
			check(t, err)
			record.Groups, err = stateOf(filepath.Join(dir, groupsFile))
			check(t, err)
			c.end(false, true)
			check(t, errors.Join(c.err, b.Close()))
			if name == "torn" {
				check(t, beforeMarker.restore(latest))
				record.Producers, err = stateOf(filepath.Join(dir, producersFile))
				check(t, err)
			}
			data, err := binary.Append(nil, binary.BigEndian, record)
			check(t, err)
			check(t, os.WriteFile(filepath.Join(dir, firstCommitFile), data, 0o600))

			if n, err := dialWire(t, mustStart(t, dir).Addr()).counted(); n != want || err != nil {
				t.Errorf("%d commits are stored (%v), want %d", n, err, want)
			}
		})
	}
}
