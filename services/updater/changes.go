package updater

import (
	"context"
	"maps"
	"slices"

	"heaviside/internal/rate"
)

// change is a row before and after an import or an undo. A nil row is absent.
type change struct{ before, after *row }

// changes maps each symbol to its change.
type changes map[rate.Symbol]change

// find returns a copy of the symbol's row, or nil if it has none.
func (all rows) find(symbol rate.Symbol) *row {
	if r, ok := all[symbol]; ok {
		return &r
	}
	return nil
}

// sameRow reports whether two rows are both absent, or differ at most in when and by whom they were written.
func sameRow(a, b *row) bool {
	if a == nil || b == nil {
		return a == b
	}
	first, second := *a, *b
	first.written, second.written = 0, 0
	return first == second
}

// describeChanges returns the result of making changes to the live rows. A change that leaves the rate as it is gives no difference.
func describeChanges(made changes, table rate.Table, live rows) rate.ImportResult {
	result := rate.ImportResult{Verdict: rate.Applied, Table: table, Differences: []rate.Difference{}}
	if len(made) == 0 {
		result.Verdict = rate.Unchanged
	}
	for _, r := range live {
		result.TableDate = max(result.TableDate, r.Date)
	}
	for _, symbol := range slices.Sorted(maps.Keys(made)) {
		difference := rate.Difference{Symbol: symbol}
		if before := made[symbol].before; before != nil {
			difference.Old, difference.Date = before.usableValue(), before.Date
		}
		if after := made[symbol].after; after != nil {
			difference.New = after.usableValue()
		}
		if difference.Old != difference.New {
			result.Differences = append(result.Differences, difference)
		}
	}
	return result
}

// apply writes changes to the currency table, whose rows must be locked.
func (tx *transaction) apply(ctx context.Context, made changes, origin rate.Origin) error {
	written, removed := rows{}, rows{}
	for symbol, c := range made {
		if c.after != nil {
			written[symbol] = *c.after
		} else {
			removed[symbol] = *c.before
		}
	}
	if err := tx.upsert(ctx, written, origin, plainUnits); err != nil || len(removed) == 0 {
		return err
	}
	if err := tx.remove(ctx, removed, origin); err != nil {
		return err
	}
	return tx.flush(ctx) // A dry run must learn of a foreign key that forbids the removal.
}
