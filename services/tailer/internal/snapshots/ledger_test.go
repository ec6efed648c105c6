package snapshots

import (
	"strings"
	"testing"
	"testing/synctest"

	"heaviside/test/rowtest"
)

func TestALedgerThatFailsWarnsOnceAndLeavesTheStreamFlowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.must(f.restart(ResumeOptions{}))
		job := newJob(shop("a"))
		job.Turn = 1
		f.scheduler.queue(job)
		table := rowtest.ShopTable("a", []int{0}, rowtest.IntColumn("id"), rowtest.IntColumn("v"))
		for range 2 {
			f.must(f.scheduler.Observe(t.Context(), table, nil, rowtest.Image(t, table, 1, 1)))
			f.must(f.scheduler.Observe(t.Context(), table, rowtest.Image(t, table, rowtest.Absent{}, 1), nil))
		}
		if log := f.log.String(); job.ledger != nil || strings.Count(log, lostLedgerWarning) != 1 || !strings.Contains(log, "without its column") {
			t.Errorf("the ledger is %v, and the log has:\n%s", job.ledger, log)
		}
	})
}
