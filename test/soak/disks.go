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
	// noSpace is the C library's text for ENOSPC, which both MySQL and Java log.
	noSpace = "No space left on device"
	// spillFailure is Go's text for ENOSPC, which a tailer logs as it exits when its spill folder is full.
	spillFailure = "no space left on device"
)

// disks has a small file system for each folder that the run fills.
type disks struct {
	// spill is shared by both tailers. A tailer writes a transaction there when it is too large for memory.
	spill   *testenv.Disk
	binlogs [2]*testenv.Disk
	brokers [brokerCount]*testenv.Disk
}

func newDisks(t testing.TB, cfg Config) (d disks) {
	// A server's disk must hold the whole run. A tmpfs uses memory only for the files that it holds.
	const baseBytes, bytesPerFault, bytesPerChange = 128 << 20, 1 << 20, 200
	size := int64(baseBytes + cfg.Faults*bytesPerFault + cfg.Changes*bytesPerChange)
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

// fillUntilFailure keeps a disk full until failed reports that a write of the server has failed.
func (h *harness) fillUntilFailure(disk *testenv.Disk, server string, failed func() bool) {
	testenv.Eventually(h.t, func() error {
		disk.Fill(h.t) // again and again, since the server may delete a file
		if !failed() {
			return fmt.Errorf("%s has not noticed that its disk is full", server)
		}
		return nil
	})
}

// logsNoSpace returns a function that reports whether the log has gained an ENOSPC error since this call.
func logsNoSpace(log func() string) func() bool {
	before := strings.Count(log(), noSpace)
	return func() bool { return strings.Count(log(), noSpace) > before }
}

// fillBinlogDisk fills the primary's binlog disk until a write fails. It then kills MySQL in the middle of
// that write, because MySQL would retry only after a minute.
func (h *harness) fillBinlogDisk() {
	disk := h.disks.binlogs[h.pair.primary.Load()]
	server := h.pair.Primary()
	logged := logsNoSpace(server.Log)
	// Some failed writes make MySQL end at once, without that message.
	h.fillUntilFailure(disk, "MySQL", func() bool { return logged() || server.Exited() })
	if !logged() {
		log := server.Log()
		h.t.Logf("MySQL ended on its full disk:\n%s", log[max(len(log)-2000, 0):])
	}
	server.Kill()
	disk.Free(h.t)
	h.pair.restart(h.t)
}

// fillBrokerDisk fills a broker's disk until a write fails. It waits for linger, in which the broker
// usually shuts itself down, and then restarts the broker on a freed disk.
func (h *harness) fillBrokerDisk(i int, linger time.Duration) {
	disk := h.disks.brokers[i]
	h.fillUntilFailure(disk, fmt.Sprint("broker ", i), logsNoSpace(func() string { return h.kafka.Log(i) }))
	time.Sleep(linger)
	h.kafka.Kill(i)
	disk.Free(h.t)
	h.kafka.Start(h.t, i)
}

// fillSpillDisk fills the spill folder and commits a large transaction, which stops the leading tailer and then
// the standby that takes over. This is the only fault that must make services exit, so no other fault overlaps with it.
func (h *harness) fillSpillDisk() {
	const kind = "fill the disk of the tailers' spill folder"
	h.logf("%s", kind)
	h.disks.spill.Fill(h.t)
	h.workload.wantLarge.Store(true)
	for _, s := range h.sites {
		tailer := s.services["tailer"].Process()
		if tailer.Wait() == nil || !strings.Contains(tailer.Stderr(), spillFailure) {
			h.t.Fatalf("a tailer with a full spill folder did not fail with %q", spillFailure)
		}
	}
	h.disks.spill.Free(h.t)
	for _, s := range h.sites {
		s.services["tailer"].Start(h.t)
	}
	h.report.countFired(kind)
}
