package soak

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heaviside/test/testenv"
)

const (
	// noSpace is how the C library, and so both MySQL and Java, words ENOSPC.
	noSpace = "No space left on device"
	// spillFailure is in the last words of a tailer whose spill folder is full.
	spillFailure = "no space left on device"
)

// disks has a small file system for each folder that the run fills.
type disks struct {
	// spill serves both tailers.
	spill   *testenv.Disk
	binlogs [2]*testenv.Disk
	brokers [brokers]*testenv.Disk
}

func newDisks(t testing.TB, cfg Config) (d disks) {
	// A server's disk must hold the whole run. It takes memory only for what it holds.
	const base, eachFault, eachChange = 128 << 20, 1 << 20, 200
	size := int64(base + cfg.Faults*eachFault + cfg.Changes*eachChange)
	d.spill = testenv.NewDisk(t, 32<<20)
	for i := range d.binlogs {
		d.binlogs[i] = testenv.NewDisk(t, size)
	}
	for i := range d.brokers {
		d.brokers[i] = testenv.NewDisk(t, size)
	}
	return d
}

func (d disks) mysqlFlags() (flags [2][]string) {
	for i, disk := range d.binlogs {
		flags[i] = []string{"--log-bin=" + filepath.Join(disk.Dir, "binlog")}
	}
	return flags
}

func (d disks) kafkaProperties() (properties []string) {
	for i, disk := range d.brokers {
		properties = append(properties, testenv.OnBroker(i, "log.dirs="+filepath.Join(disk.Dir, "log")))
	}
	return properties
}

// fillUntilFailure keeps a disk full until its server has met the failure.
func (r *rig) fillUntilFailure(disk *testenv.Disk, server string, failed func() bool) {
	testenv.Eventually(r.t, func() error {
		disk.Fill(r.t) // again and again, since the server may delete a file
		if !failed() {
			return fmt.Errorf("%s has not noticed that its disk is full", server)
		}
		return nil
	})
}

// logsNoSpace returns a test of whether a log has told of another failed write since this call.
func logsNoSpace(log func() string) func() bool {
	before := strings.Count(log(), noSpace)
	return func() bool { return strings.Count(log(), noSpace) > before }
}

// fillBinlogDisk kills MySQL in the middle of the write that found no room. It would try again only after a minute.
func (r *rig) fillBinlogDisk() {
	disk, server := r.disks.binlogs[r.pair.primary.Load()], r.pair.Primary()
	logged := logsNoSpace(server.Log)
	// Some failed writes make MySQL end at once, without that message.
	r.fillUntilFailure(disk, "MySQL", func() bool { return logged() || server.Exited() })
	if !logged() {
		log := server.Log()
		r.t.Logf("MySQL ended on its full disk:\n%s", log[max(len(log)-2000, 0):])
	}
	server.Kill()
	disk.Free(r.t)
	r.pair.restart(r.t)
}

// fillBrokerDisk leaves the broker time to act on the failure, which most often ends it.
func (r *rig) fillBrokerDisk(i int, linger time.Duration) {
	disk := r.disks.brokers[i]
	r.fillUntilFailure(disk, fmt.Sprint("broker ", i), logsNoSpace(func() string { return r.kafka.Log(i) }))
	time.Sleep(linger)
	r.kafka.Kill(i)
	disk.Free(r.t)
	r.kafka.Start(r.t, i)
}

// fillSpillDisk stops the leader, and then the standby that takes over, at a transaction that
// they cannot spill. It is the one fault after which services must end, so it overlaps with no other.
func (r *rig) fillSpillDisk() {
	const kind = "fill the disk of the tailers' spill folder"
	r.logf("%s", kind)
	r.disks.spill.Fill(r.t)
	r.load.wantLarge.Store(true)
	for _, s := range r.sites {
		tailer := s.services["tailer"].Process()
		if tailer.Wait() == nil || !strings.Contains(tailer.Stderr(), spillFailure) {
			r.t.Fatalf("a tailer with a full spill folder did not fail with %q", spillFailure)
		}
	}
	r.disks.spill.Free(r.t)
	for _, s := range r.sites {
		s.services["tailer"].Start(r.t)
	}
	r.report.noteFired(kind)
}
