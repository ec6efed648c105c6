package soak

import (
	"flag"
	"slices"
	"testing"

	"heaviside/test/testenv"
)

// The defaults run one round without KIP-890, where correctness depends most on the producer. A round has every kind of fault.
// scripts/soak asks for more.
var (
	seed       = flag.Uint64("seed", 1, "seed of the faults and the writers")
	faults     = flag.Int("faults", 1, "least number of faults; they come in whole rounds")
	changes    = flag.Int("changes", 10_000, "least number of row changes")
	pace       = flag.Int("pace", 400, "row changes a second")
	levels     = flag.String("transaction-versions", "0", "levels of Kafka's transaction.version: 0, 2, or 0,2 for one after the other")
	partitions = flag.Int("partitions", 4, "partitions of the maxwell topic")
)

func TestSoak(t *testing.T) {
	versions, known := map[string][]int{"0": {0}, "2": {2}, "0,2": {0, 2}}[*levels]
	if !known {
		// Lowering the level under a running producer jams its transactional id in Kafka 4.1's coordinator.
		t.Fatalf("-transaction-versions is %q; it takes 0, 2 or 0,2", *levels)
	}
	cfg := Config{Seed: *seed, Faults: *faults, Changes: *changes, Pace: *pace, TransactionVersions: versions, Partitions: *partitions}
	if cfg.Partitions < 1 || cfg.Pace < 1 {
		t.Fatal("-partitions and -pace must be at least 1")
	}
	if !testenv.OwnMounts(t) {
		return
	}
	report := Run(t, cfg)
	t.Logf("figures:\n%s", report)
	for kind, found := range report.Findings {
		t.Errorf("%s: %d times, first: %.2000s", kind, found.Count, found.First)
	}
	// If the tailer sent the tables again in place of cascades, every state would be right, and the run would prove nothing about them.
	for _, kind := range []string{
		"cascade-delete shop.account", "cascade-update shop.account", "cascade-delete shop.line", "cascade-update shop.line", "cascade-update shop.note",
	} {
		if report.ShopMessages[kind] == 0 {
			t.Errorf("the tailer sent no %s", kind)
		}
	}
	usedPartitions := slices.DeleteFunc(report.Messages, func(n int) bool { return n == 0 })
	if cfg.Partitions > 1 && len(usedPartitions) < 2 {
		t.Errorf("the tables share one of the %d partitions; choose another count", cfg.Partitions)
	}
}
