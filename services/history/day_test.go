package history

import (
	"fmt"
	"testing"

	"heaviside/internal/rate"
)

func noon(date string) int { return int(rate.Midnight(date).Unix()) + 12*3600 }

// expectDays checks the answers for days of April 2024.
func (f *fixture) expectDays(wants map[string]string) {
	f.t.Helper()
	for path, want := range wants {
		f.expect("/days/2024-04-"+path, 200, want)
	}
}

// testDayWithBareChanges has the changes that imports make in a table with no detail column.
func testDayWithBareChanges(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	insert := func(date, symbol, thousandths string) {
		f.send("", "insert", noon(date), fmt.Sprintf(`"data":{"symbol":%q,"rate":%s}`, symbol, thousandths))
	}
	insert("2024-04-04", "EUR", "833.333333333")
	insert("2024-04-04", "BGN", "1629.833333333")
	insert("2024-04-05", "JPY", "134166.666666667") // Thursday's rate, imported on Friday
	insert("2024-04-06", "CHF", "703")              // set by hand, near the published 0.703125
	insert("2024-04-30", "GBP", "720")              // from a file that is three weeks old
	f.send("", "insert", noon("2024-04-30"), row("BGN", 2, `"via":"import","date":"2024-04-05","retired":true`))
	f.waitForChanges("EUR=0.833333333333 BGN=1.629833333333 JPY=134.166666666667 CHF=0.703 GBP=0.72 BGN=2")
	f.expectDays(map[string]string{
		"04?symbols=EUR": `{"rate":0.833333333333,"date":"2024-04-04","base":"EUR","quote":{"units":1,"per":1}}`,
		"05?symbols=JPY": `{"rate":128.1,"date":"2024-04-05","base":"EUR",`,
		"06?symbols=CHF": `{"rate":0.703,"date":"2024-04-06"}`,
		"08?symbols=BGN": `{"prices":{}}`,
		"30?symbols=BGN": `{"prices":{}}`,
		"30?symbols=GBP": `{"rate":0.72,"date":"2024-04-09","base":"EUR",`,
	})
}

func testDayWithBareThousandths(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	f.send("", "insert", noon("2024-04-04"), data("JPY", 134_167))
	f.send("", "insert", noon("2024-04-04"), data("EUR", 830))
	f.waitForChanges("JPY=134.167 EUR=0.83")
	f.expectDays(map[string]string{
		"04?symbols=JPY": `"quote":{"units":161,"per":1}`,
		"04?symbols=EUR": `{"rate":0.83,"date":"2024-04-04"}`,
	})
}

// testDayWithUnpublishedImports has imports that reached only the table, on days within those of their source.
func testDayWithUnpublishedImports(_ *testing.T, f *fixture) {
	f.start()
	f.publishWeek()
	insert := func(date, symbol string, units int, quote, more string) {
		members := fmt.Sprintf(`"via":"import","date":%q,"base":"EUR","quote":{"units":%s,"per":1}%s`, date, quote, more)
		f.send("", "insert", noon(date), row(symbol, units, members))
	}
	const undated = `,"undated":true`
	insert("2024-04-05", "CHF", 2, "2.5", undated)
	insert("2024-04-06", "GBP", 3, "3.84", undated)
	insert("2024-04-07", "USD", 1, "1.3", undated)
	insert("2024-04-07", "JPY", 130, "169", "")
	f.waitForChanges("CHF=2 GBP=3 USD=1 JPY=130")
	f.expectDays(map[string]string{
		"05?symbols=CHF": `"quote":{"units":2.5,"per":1}`,
		"06?symbols=GBP": `{"rate":3,"date":"2024-04-06","base":"EUR","quote":{"units":3.84,"per":1}}`,
		"07?symbols=USD": `"quote":{"units":1.3,"per":1}`,
		"07?symbols=JPY": `"quote":{"units":169,"per":1}`,
		"08?symbols=GBP": `"quote":{"units":0.85,"per":1}`,
		"08?symbols=USD": `"quote":{"units":1.25,"per":1}`,
	})
}
