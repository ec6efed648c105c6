package broker

import (
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestDeletedGroupStaysDeleted(t *testing.T) {
	dir := t.TempDir()
	b := mustStart(t, dir)
	client := dialWire(t, b.Addr())
	client.setUp()
	client.commitNumber(withKIP890, 0)
	request := &kmsg.DeleteGroupsRequest{Groups: []string{wireGroup}}
	call(client, 2, request, func(r *kmsg.DeleteGroupsResponse) int16 { return r.Groups[0].ErrorCode })
	must(t, client.err)
	must(t, b.Close())

	client = dialWire(t, mustStart(t, dir).Addr())
	if offset := client.offset(); offset != 0 || client.err != nil {
		t.Errorf("the group is at %d (%v)", offset, client.err)
	}
}

// With KIP-890 each commit raises the epoch, and a producer gets a new id when its epochs run out.
func TestCommitsAcrossANewProducerID(t *testing.T) {
	limit := stateLogLimit
	stateLogLimit = 1000
	t.Cleanup(func() { stateLogLimit = limit })
	dir := t.TempDir()
	b := mustStart(t, dir)
	client := dialWire(t, b.Addr())
	client.setUp()
	first := client.producer
	client.epoch = math.MaxInt16 - 20 // kfake accepts a higher epoch in a record batch.
	const commits = 40
	for n := range int64(commits) {
		client.commitNumber(withKIP890, n)
	}
	client.produce(withKIP890, "a", "", "left open")
	must(t, client.err)
	if client.producer == first {
		t.Fatal("the producer has kept its id")
	}
	for _, name := range []string{groupsFile, olderGroupsFile, producersFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Size() > 2*stateLogLimit {
			t.Errorf("%s has grown to %d bytes", name, info.Size())
		}
	}
	must(t, b.Close())

	client = dialWire(t, mustStart(t, dir).Addr())
	client.setUp()
	client.commitNumber(withKIP890, commits)
	if n, err := client.committedCount(); n != commits+1 || err != nil {
		t.Errorf("%d commits are stored (%v), want %d", n, err, commits+1)
	}
}

// The first release was killed between the two markers of its second commit, or just after that commit.
func TestLastCommitOfTheFirstRelease(t *testing.T) {
	for name, want := range map[string]int64{"torn": 1, "whole": 2} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			b := mustStart(t, dir)
			client := dialWire(t, b.Addr())
			client.setUp()
			client.commitNumber(withoutKIP890, 0)
			client.produce(withoutKIP890, "a", "", "1")
			client.produce(withoutKIP890, "latest", "n", "1")
			client.sendOffset(2)
			record := legacyCommit{ProducerID: client.producer, UnixMilli: time.Now().UnixMilli()}
			latest := filepath.Join(dir, partitionDir("latest", 0))
			beforeMarker, err := readPartitionEnd(latest)
			must(t, err)
			record.Groups, err = statFile(filepath.Join(dir, groupsFile))
			must(t, err)
			client.endTransaction(withoutKIP890, kgo.TryCommit)
			must(t, errors.Join(client.err, b.Close()))
			if name == "torn" {
				must(t, truncatePartition(latest, beforeMarker))
				record.Producers, err = statFile(filepath.Join(dir, producersFile))
				must(t, err)
			}
			data, err := binary.Append(nil, binary.BigEndian, record)
			must(t, err)
			must(t, os.WriteFile(filepath.Join(dir, legacyCommitFile), data, 0o600))

			if n, err := dialWire(t, mustStart(t, dir).Addr()).committedCount(); n != want || err != nil {
				t.Errorf("%d commits are stored (%v), want %d", n, err, want)
			}
		})
	}
}
