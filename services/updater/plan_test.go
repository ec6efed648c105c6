package updater

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/rate"
)

const (
	planToday = "2026-06-01"
	// These are made-up figures for one euro. The lev is gone from the later day.
	lastYear = "USD=1.10 GBP=0.85 JPY=160 CHF=0.95 SEK=11 PLN=4.3 BGN=1.9558"
	thisYear = "USD=1.20 GBP=0.87 JPY=180 CHF=0.92 SEK=10.8 PLN=4.2"
)

// newImport reads figures such as "USD=1.2 JPY=100/0.55", in which 0.55 of the base buy 100 JPY.
func newImport(t *testing.T, base rate.Symbol, date, figures string) rate.Import {
	t.Helper()
	request := rate.Import{ID: "id", Base: base, Date: date, Quotes: rate.Quotes{}}
	for figure := range strings.FieldsSeq(figures) {
		symbol, value, _ := strings.Cut(figure, "=")
		units, per, hasPer := strings.Cut(value, "/")
		if !hasPer {
			per = "1"
		}
		request.Quotes[rate.Symbol(symbol)] = rate.Quote{Units: row{Rate: units}.value(), Per: row{Rate: per}.value()}
	}
	if err := validateImport(request, "USD"); err != nil {
		t.Fatal(err)
	}
	return request
}

func forced(request rate.Import) rate.Import {
	request.Force = true
	return request
}

// take plans an import, checks its verdict and applies its changes to the rows.
func (all rows) take(t *testing.T, request rate.Import, want rate.Verdict) rate.ImportResult {
	t.Helper()
	planned, err := planImport(request, rate.Table{Base: "USD", Places: 12}, all, knownDates{today: planToday})
	if err != nil || planned.result.Verdict != want || (want != rate.Applied && len(planned.changes) > 0) {
		t.Fatalf("got %+v with %d changes (%v), want %s", planned.result, len(planned.changes), err, want)
	}
	all.apply(planned.changes)
	return planned.result
}

func (all rows) apply(made changes) {
	for symbol, c := range made {
		delete(all, symbol)
		if c.after != nil {
			all[symbol] = *c.after
		}
	}
}

// expect checks rows written as "GBP=0.725@2026-04-13".
func (all rows) expect(t *testing.T, wanted string) {
	t.Helper()
	for want := range strings.FieldsSeq(wanted) {
		symbol, _, _ := strings.Cut(want, "=")
		r := all[rate.Symbol(symbol)]
		if got := symbol + "=" + r.Rate + "@" + r.Date; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func expectNote(t *testing.T, result rate.ImportResult, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(result.Notes, "\n"), text) {
		t.Errorf("the notes %q lack %q", result.Notes, text)
	}
}

func tableOfThisYear(t *testing.T) rows {
	t.Helper()
	table := rows{}
	table.take(t, newImport(t, "EUR", "2026-04-13", thisYear), rate.Applied)
	return table
}

func TestNewThenOldThenNewFile(t *testing.T) {
	table := tableOfThisYear(t)
	table.expect(t, "USD=1@2026-04-13 EUR=0.833333333333@2026-04-13 GBP=0.725@2026-04-13 JPY=150@2026-04-13")
	want := maps.Clone(table)
	older, newer := newImport(t, "EUR", "2025-04-14", lastYear), newImport(t, "EUR", "2026-04-13", thisYear)
	if result := table.take(t, older, rate.Older); result.TableDate != "2026-04-13" {
		t.Errorf("the table is of %q", result.TableDate)
	}
	table.take(t, newer, rate.Unchanged)
	table.take(t, forced(older), rate.Applied)
	table.expect(t, "BGN=1.778@2025-04-14")
	table.take(t, newer, rate.Applied)
	if !maps.Equal(table, want) {
		t.Errorf("got %v, want %v", table, want)
	}
}

func TestRetirement(t *testing.T) {
	table := rows{"BTC": {Rate: "0.00001"}}
	table.take(t, newImport(t, "EUR", "2026-04-01", thisYear+" BGN=1.9558"), rate.Applied)
	table.take(t, newImport(t, "EUR", "", "XAU=0.0003"), rate.Applied)
	result := table.take(t, newImport(t, "EUR", "2026-04-08", strings.Replace(thisYear, "1.20", "1.25", 1)), rate.Applied)
	if !slices.Equal(result.Retired, []rate.Symbol{"BGN"}) || !slices.Equal(result.Kept, []rate.Symbol{"BTC"}) {
		t.Errorf("retired %v and kept %v", result.Retired, result.Kept)
	}
	table.expect(t, "BGN=1.56464@2026-04-01")
	returned := maps.Clone(table)
	if result := returned.take(t, newImport(t, "EUR", "2026-04-09", "BGN=1.9558"), rate.Applied); result.Retired != nil {
		t.Errorf("still retired: %v", result.Retired)
	}
	table.take(t, newImport(t, "EUR", "2026-04-09", thisYear), rate.Applied)
	table.expect(t, "BGN=@ BTC=0.00001@ XAU=0.00025@"+planToday)

	// Another list with the same base is as long as a full day, but is not one.
	table.take(t, newImport(t, "EUR", "2026-05-01", "AA=1 BB=2 CC=3 DD=4 EE=5 FF=6"), rate.Applied)
	table.expect(t, "GBP=0.725@2026-04-09")
}

func TestPartialDays(t *testing.T) {
	table := tableOfThisYear(t)
	table.take(t, newImport(t, "EUR", "2026-04-25", "USD=1.25"), rate.Applied)
	table.expect(t, "EUR=0.8@2026-04-25 GBP=0.696@2026-04-13 JPY=144@2026-04-13")
	result := table.take(t, newImport(t, "EUR", "2026-04-26", "GBP=0.9"), rate.Applied)
	table.expect(t, "EUR=0.8@2026-04-25 GBP=0.72@2026-04-26 JPY=144@2026-04-13")
	if len(result.Differences) != 1 || len(result.Kept) != 4 || result.Retired != nil {
		t.Errorf("got %+v", result)
	}
}

func TestFiguresOfEarlierDays(t *testing.T) {
	request := newImport(t, "EUR", "2026-04-15", thisYear)
	request.Dates = map[rate.Symbol]string{"USD": "2026-04-14", "GBP": "2026-04-14", "JPY": "2026-04-10"}
	fresh, table := rows{}, tableOfThisYear(t)
	fresh.take(t, request, rate.Applied)
	fresh.take(t, request, rate.Unchanged)
	fresh.expect(t, "EUR=0.833333333333@2026-04-14 GBP=0.725@2026-04-14 JPY=150@2026-04-10 SEK=9@2026-04-15")
	if result := table.take(t, request, rate.Applied); result.Retired != nil {
		t.Errorf("retired %v", result.Retired)
	}
	table.expect(t, "GBP=0.725@2026-04-14 JPY=150@2026-04-13")

	// An earlier figure neither rolls the anchor back nor revives a retired currency.
	table.take(t, newImport(t, "EUR", "2026-04-16", "USD=1.25 GBP=0.87 JPY=180 CHF=0.92 PLN=4.2"), rate.Applied)
	request.Date, request.Dates["SEK"] = "2026-04-17", "2026-04-15"
	if result := table.take(t, request, rate.Applied); !slices.Equal(result.Retired, []rate.Symbol{"SEK"}) {
		t.Errorf("retired %v", result.Retired)
	}
	table.expect(t, "EUR=0.8@2026-04-16 CHF=0.736@2026-04-17")

	for symbol, date := range map[rate.Symbol]string{"GBP": "2026-04-18", "JPY": "2026-02-30", "XXX": "2026-04-14"} {
		request.Dates = map[rate.Symbol]string{symbol: date}
		if validateImport(request, "USD") == nil {
			t.Errorf("accepted %v", request.Dates)
		}
	}
}

func TestTheAnchorOutlivesOtherWrites(t *testing.T) {
	table := tableOfThisYear(t)
	baseRow := table["USD"]
	listed := maps.Clone(table)
	listed.take(t, newImport(t, "", "", "USD=1 EUR=0.84"), rate.Applied)
	if listed["USD"] != baseRow {
		t.Errorf("GBP is still quoted in euros, but the euro's figure for USD became %v", listed["USD"])
	}
	delete(table, "USD")
	table.take(t, newImport(t, "EUR", "2026-04-14", "JPY=186"), rate.Applied)
	table.expect(t, "JPY=155@2026-04-14 EUR=0.833333333333@2026-04-13")
	if got := table["EUR"].Anchor; got != baseRow.Quote {
		t.Errorf("the euro's anchor is %v", got)
	}
}

func TestSeveralSources(t *testing.T) {
	table := tableOfThisYear(t)
	anchor := table["USD"]
	table.take(t, newImport(t, "", "", "USD=1 BTC=0.00001"), rate.Applied)
	table.take(t, newImport(t, "USD", "2026-04-01", "XAU=1/4000"), rate.Applied)
	if table["USD"] != anchor {
		t.Errorf("the euro's figure for USD became %v", table["USD"])
	}
	table.take(t, newImport(t, "GBP", "2026-04-14", "NOK=14.5"), rate.Applied)
	table.expect(t, "NOK=10.5125@2026-04-14 GBP=0.725@2026-04-13 XAU=0.00025@2026-04-01")
	table.take(t, newImport(t, "CZK", "2026-04-10", "USD=1/20 JPY=100/13"), rate.Older)
	table.take(t, newImport(t, "CZK", "2026-04-14", "USD=1/20 JPY=100/13"), rate.Applied)
	table.expect(t, "CZK=20@2026-04-14 JPY=153.846153846154@2026-04-14 GBP=0.725@2026-04-13")

	for figures, cause := range map[string]string{"GBP=0.9": "cannot be rebased from DKK", "USD=0.15 TINY=0.00000000000001": "TINY for one USD would round to 0"} {
		_, err := planImport(newImport(t, "DKK", "2026-04-15", figures), rate.Table{Base: "USD", Places: 12}, table, knownDates{today: planToday})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestLaterEditsStay(t *testing.T) {
	table := tableOfThisYear(t)
	table["GBP"] = row{Rate: "0.74", Fixing: rate.Fixing{Date: "2026-04-15"}}
	table["EUR"] = row{Rate: "0.84", Fixing: rate.Fixing{Date: "2026-04-15"}}
	table.take(t, newImport(t, "EUR", "2026-04-14", "GBP=0.88"), rate.Older)
	request := newImport(t, "EUR", "2026-04-14", thisYear)
	expectNote(t, table.take(t, request, rate.Applied), "EUR (2026-04-15), GBP (2026-04-15)")
	table.expect(t, "GBP=0.74@2026-04-15 EUR=0.84@2026-04-15 JPY=150@2026-04-14")
	partial := maps.Clone(table)
	partial.take(t, newImport(t, "EUR", "2026-04-16", "CHF=0.9"), rate.Applied)
	partial.expect(t, "CHF=0.756@2026-04-16 EUR=0.84@2026-04-15")
	table.take(t, forced(request), rate.Applied)
	table.expect(t, "GBP=0.725@2026-04-14 EUR=0.833333333333@2026-04-14")
}

func TestALaterAnchorStays(t *testing.T) {
	for _, deleted := range []rate.Symbol{"", "USD", "EUR"} {
		table := rows{}
		table.take(t, newImport(t, "EUR", "", "USD=1.25"), rate.Applied)
		delete(table, deleted)
		expectNote(t, table.take(t, newImport(t, "EUR", "2026-05-31", thisYear), rate.Applied), "USD ("+planToday+")")
		table.expect(t, "GBP=0.696@2026-05-31 EUR=0.8@"+planToday)
	}
}

func TestARepeatedImportKeepsCorrections(t *testing.T) {
	table := tableOfThisYear(t)
	table["GBP"] = row{Rate: "0.74"}
	table["EUR"] = row{Rate: "0.84", Fixing: rate.Fixing{Date: "2026-04-13"}}
	delete(table, "SEK")
	request := newImport(t, "EUR", "2026-04-13", thisYear)
	expectNote(t, table.take(t, request, rate.Unchanged), "after this day was imported: EUR, GBP, SEK.")
	nextDay := maps.Clone(table)
	nextDay.take(t, newImport(t, "EUR", "2026-04-14", thisYear), rate.Applied)
	nextDay.expect(t, "GBP=0.725@2026-04-14 SEK=9@2026-04-14")
	table.take(t, forced(request), rate.Applied)
	if want := tableOfThisYear(t); !maps.Equal(table, want) {
		t.Errorf("got %v, want %v", table, want)
	}
}

func TestARepeatedImportKeepsRatesOfALaterAnchor(t *testing.T) {
	table := tableOfThisYear(t)
	table["EUR"] = row{Rate: "0.84", Fixing: rate.Fixing{Date: "2026-04-14"}}
	table.take(t, newImport(t, "EUR", "", "GBP=0.87 AED=4.3"), rate.Applied)
	table.take(t, newImport(t, "EUR", "2026-04-13", thisYear), rate.Unchanged)
	table.expect(t, "GBP=0.7308@"+planToday+" AED=3.612@"+planToday)
}

func TestARepeatedImportKeepsACorrectedAnchor(t *testing.T) {
	table := rows{}
	request := newImport(t, "EUR", planToday, thisYear)
	table.take(t, request, rate.Applied)
	table.take(t, newImport(t, "EUR", "", "USD=1.25"), rate.Applied)
	expectNote(t, table.take(t, request, rate.Unchanged), "after this day was imported: EUR, USD.")
	table.expect(t, "GBP=0.696@"+planToday)
}

func TestAnotherPublishersCurrenciesAreNotRetired(t *testing.T) {
	table := rows{}
	table.take(t, newImport(t, "EUR", "2026-04-12", "USD=1.20 AED=4.3"), rate.Applied)
	table.take(t, newImport(t, "EUR", "2026-04-13", thisYear+" BGN=1.9558"), rate.Applied)
	table.take(t, newImport(t, "EUR", "2026-04-14", "UAH=50.4 BGN=1.9558"), rate.Applied)
	if result := table.take(t, newImport(t, "EUR", "2026-04-15", thisYear), rate.Applied); !slices.Equal(result.Retired, []rate.Symbol{"BGN"}) {
		t.Errorf("retired %v", result.Retired)
	}
	table.take(t, newImport(t, "EUR", "2026-04-30", thisYear), rate.Applied)
	table.expect(t, "BGN=@ UAH=42@2026-04-14 AED=3.583333333333@2026-04-12")
}

func TestAShortDayRetiresNothing(t *testing.T) {
	table := rows{}
	table.take(t, newImport(t, "USD", "2026-04-01", "EUR=0.8 JPY=150"), rate.Applied)
	for _, date := range []string{"2026-04-02", "2026-04-20"} {
		if result := table.take(t, newImport(t, "USD", date, "EUR=0.8 GBP=0.7"), rate.Applied); result.Retired != nil {
			t.Errorf("retired %v", result.Retired)
		}
	}
	table.expect(t, "JPY=150@2026-04-01")
}

func TestImplausibleImports(t *testing.T) {
	for _, test := range []struct {
		name, figures, note string
		base                rate.Symbol
		flagged             int
	}{
		{"one decimal point", strings.Replace(thisYear, "0.87", "8.7", 1), "implausible: GBP from 0.87 to 8.7 for one EUR.", "EUR", 1},
		{"a wild anchor", strings.Replace(thisYear, "1.20", "12", 1), "implausible: USD from 1.2 to 12 for one EUR.", "EUR", 1},
		{"a unit of 100", "JPY=1.8", "JPY from 180 to 1.8", "EUR", 1},
		{"inverted", "USD=1/1.20 GBP=1/0.87 JPY=1/180 CHF=1/0.92 SEK=1/10.8 PLN=1/4.2", "direction", "EUR", 6},
		{"for one euro, but taken as for one dollar", strings.TrimPrefix(thisYear, "USD=1.20"), "base currency", "USD", 5},
	} {
		t.Run(test.name, func(t *testing.T) {
			table := tableOfThisYear(t)
			request := newImport(t, test.base, "2026-04-14", test.figures)
			result := table.take(t, request, rate.Implausible)
			expectNote(t, result, test.note)
			flagged := slices.DeleteFunc(result.Differences, func(d rate.Difference) bool { return !d.Implausible })
			if len(flagged) != test.flagged {
				t.Errorf("flagged %v", flagged)
			}
			table.take(t, forced(request), rate.Applied)
		})
	}
	undated := rows{"GBP": {Rate: "0.75"}, "EUR": {Rate: "0.85"}, "BAD": {Rate: "-1"}}
	undated.take(t, newImport(t, "", "", "GBP=7.5"), rate.Implausible)
	undated.take(t, newImport(t, "EUR", "2026-04-14", "USD=11.7"), rate.Implausible)
	undated.take(t, newImport(t, "", "", "GBP=1.1 BAD=5"), rate.Applied)
	undated.take(t, newImport(t, "", "", "GBP=0.75"), rate.Implausible) // The rate is now known to be today's.
}
