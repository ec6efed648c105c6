package updater

// This file has the transactions of the routes that set or delete rates.

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"slices"
	"time"

	"heaviside/internal/rate"
)

// edit is a request to set rates.
type edit struct {
	writeOptions
	// rates is in plain units, whatever unit the client used.
	rates rate.Set
	unit  unit
	// target is the symbol whose entity tag the preconditions refer to. It is empty for the whole table.
	target rate.Symbol
}

// setRates stores rates in one transaction. It takes two round trips to MySQL, and a third to read the binlog position
// of a server without GTIDs. A precondition or --max-change adds one, which reads the old rates.
func (s *Service) setRates(ctx context.Context, e edit) (receipt, error) {
	if value, ok := e.rates[s.base]; ok && value != rate.One {
		return receipt{}, badRequestError{fmt.Errorf("%s is the base currency, so its rate can only be %s, not %s",
			s.base, e.unit.describe(rate.One), e.unit.describe(value))}
	}
	return s.write(ctx, func(ctx context.Context, tx *transaction) error {
		if err := s.checkEdit(ctx, tx, e); err != nil {
			return err
		}
		changed := make(rows, len(e.rates))
		today := dateOf(time.Now())
		for symbol, value := range e.rates {
			changed[symbol] = row{Rate: value.String(), Fixing: rate.Fixing{Date: today}}
		}
		return tx.upsert(ctx, changed, rate.Origin{Via: rate.ViaAPI, Reason: e.reason}, e.unit)
	})
}

// checkEdit applies the preconditions and --max-change, and keeps the rows that it judged by locked.
func (s *Service) checkEdit(ctx context.Context, tx *transaction, e edit) error {
	limitsChange := !s.maxChange.IsZero() && !e.force
	if !limitsChange && !e.preconditions.areSet() {
		return nil
	}
	symbols := slices.Sorted(maps.Keys(e.rates))
	toLock := symbols
	if e.preconditions.areSet() && e.target == "" {
		toLock = nil
	}
	live, err := tx.lock(ctx, toLock...)
	if err != nil {
		return err
	}
	if err := e.preconditions.check(e.target, live); err != nil || !limitsChange {
		return err
	}
	var excesses []string
	for _, symbol := range symbols {
		old := live[symbol].usableValue()
		if old.IsZero() || symbol == s.base {
			continue
		}
		percent := percentChange(old, e.rates[symbol])
		if percent.Cmp(s.maxChange.Rat()) > 0 {
			excesses = append(excesses, fmt.Sprintf("%s by %s%% (from %s to %s)",
				symbol, rate.Round(percent, 2), e.unit.describe(old), e.unit.describe(e.rates[symbol])))
		}
	}
	if excesses == nil {
		return nil
	}
	return refuse(http.StatusUnprocessableEntity, "this would change %s, and the limit is %s%%; if that is right, send it again with force=true",
		listSome(excesses), s.maxChange)
}

// percentChange returns the size of a change, as a percentage of the old value.
func percentChange(before, after rate.Decimal) *big.Rat {
	change := after.DividedBy(before)
	change.Sub(change, big.NewRat(1, 1)).Abs(change)
	return change.Mul(change, big.NewRat(100, 1))
}

// deleteRate takes as many round trips as [Service.setRates].
func (s *Service) deleteRate(ctx context.Context, symbol rate.Symbol, options writeOptions) (receipt, error) {
	return s.write(ctx, func(ctx context.Context, tx *transaction) error {
		live, err := tx.lock(ctx, symbol)
		if err != nil {
			return err
		}
		if err := options.preconditions.check(symbol, live); err != nil {
			return err
		}
		if len(live) == 0 {
			return refuse(http.StatusNotFound, "no such currency: %s", symbol)
		}
		return tx.remove(ctx, live, rate.Origin{Via: rate.ViaAPI, Reason: options.reason})
	})
}
