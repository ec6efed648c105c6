package updater

// These tests convert at the rows that imports leave, as the reader does.

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"heaviside/internal/rate"
)

func (all rows) price(symbol rate.Symbol) rate.Price {
	r, ok := all[symbol]
	if !ok && symbol == "USD" {
		return rate.Price{Rate: rate.One}
	}
	return rate.Price{Rate: r.value(), Fixing: r.Fixing}
}

func (all rows) cross(from, to rate.Symbol) (cross *big.Rat, published bool) {
	a, b := all.price(from), all.price(to)
	return rate.CrossRate(a.Against(b, from, "USD", all.price), b.Against(a, to, "USD", all.price))
}

func (all rows) expectCross(t *testing.T, from, to rate.Symbol, want string) {
	t.Helper()
	if cross, _ := all.cross(from, to); rate.Round(cross, 30).String() != want {
		t.Errorf("%s to %s is %s, want %s", from, to, rate.Round(cross, 30), want)
	}
}

func TestFiguresRebasedWithTheTablesRate(t *testing.T) {
	edited := tableOfThisYear(t)
	edited["EUR"] = row{Rate: "0.9", Fixing: rate.Fixing{Date: planToday}}
	edited.take(t, newImport(t, "EUR", "", "GBP=0.87"), rate.Applied)
	edited.expectCross(t, "USD", "GBP", "0.783")
	edited.expectCross(t, "JPY", "GBP", "0.00522")
	edited.expectCross(t, "EUR", "GBP", "0.87")

	upgraded := rows{"EUR": {Rate: "0.85587127696"}}
	upgraded.take(t, newImport(t, "EUR", "", "GBP=0.87058"), rate.Applied)
	upgraded.expectCross(t, "EUR", "GBP", "0.87058")
	upgraded["EUR"] = row{Rate: "1"}
	upgraded.expectCross(t, "EUR", "GBP", upgraded["GBP"].Rate)
}

func TestConversionsAgreeWithTheStoredRates(t *testing.T) {
	symbols := []rate.Symbol{"USD", "EUR", "CZK", "GBP", "JPY", "CHF"}
	values := map[rate.Symbol]float64{"USD": 1, "EUR": 0.85, "CZK": 21, "GBP": 0.74, "JPY": 155, "CHF": 0.79}
	publishedCount := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 15))
		figure := func(symbol, base rate.Symbol) string {
			return fmt.Sprintf("%.4g", values[symbol]/values[base]*(0.97+0.06*random.Float64()))
		}
		table, day := rows{}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var journal []changes
		for step := range 30 {
			day = day.AddDate(0, 0, random.IntN(3))
			symbol := symbols[random.IntN(len(symbols))]
			switch action := random.IntN(10); {
			case action == 0:
				delete(table, symbol)
			case action <= 2 && symbol != "USD":
				table[symbol] = row{Rate: figure(symbol, "USD"), Fixing: rate.Fixing{Date: []string{"", dateOf(day)}[action-1]}}
			case action == 3 && journal != nil:
				reverted, _ := planUndo(journal[random.IntN(len(journal))], table)
				table.apply(reverted)
			default:
				source, figures := symbols[random.IntN(3)], ""
				for _, quoted := range symbols {
					if quoted != source && (random.IntN(3) > 0 || quoted == "CHF") {
						figures += fmt.Sprintf(" %s=%s", quoted, figure(quoted, source))
					}
				}
				request := newImport(t, source, []string{"", dateOf(day), dateOf(day.AddDate(0, 0, -1))}[random.IntN(3)], figures)
				request.Force = random.IntN(4) == 0
				planned, err := planImport(request, rate.Table{Base: "USD", Places: 12}, table, knownDates{today: dateOf(day)})
				if err != nil && !table.price(source).Rate.IsZero() {
					t.Fatalf("seed %d, step %d: %v", seed, step, err)
				}
				table.apply(planned.changes)
				journal = append(journal, planned.changes)
			}
			for i, from := range symbols {
				for _, to := range symbols[:i] {
					cross, published := table.cross(from, to)
					if !published {
						continue
					}
					publishedCount++
					// No rate is below 0.5, so rounding two of them to 12 places moves their quotient by less than this.
					ratio, _ := cross.Mul(cross, table.price(from).Rate.DividedBy(table.price(to).Rate)).Float64()
					if math.Abs(ratio-1) > 2e-12 {
						t.Fatalf("seed %d, step %d: %s to %s is off by a factor of %v in %+v", seed, step, from, to, ratio, table)
					}
				}
			}
		}
	}
	if publishedCount < 3000 {
		t.Errorf("only %d conversions used published figures", publishedCount)
	}
}
