package page

// These steps of TestPage cover imported rates: their dates, the days of their history, and how they are written.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp/kb"

	"heaviside/test/testenv"
)

// importDays imports a file in the ECB's layout, with every weekday of a range.
// A euro is always 1.25 dollars. The day of the month shows in the yen: a euro is 160.17 of them on the 17th.
func (s *site) importDays(b browser, name, first, last, lev string) {
	b.t.Helper()
	var file strings.Builder
	file.WriteString("Date,USD,JPY,NOK,SEK,PLN,BGN,\n")
	day, err := time.Parse(time.DateOnly, first)
	b.must(err)
	for ; day.Format(time.DateOnly) <= last; day = day.AddDate(0, 0, 1) {
		if day.Weekday() != time.Saturday && day.Weekday() != time.Sunday {
			fmt.Fprintf(&file, "%s,1.25,160.%02d,11.5,11.25,4.25,%s,\n", day.Format(time.DateOnly), day.Day(), lev)
		}
	}
	path := filepath.Join(b.t.TempDir(), name)
	b.must(os.WriteFile(path, []byte(file.String()), 0o644))
	importer := testenv.Start(b.t, "import", path, "--file-base", "EUR", "--file-direction", "per-base", "--force", "--url", s.url, "--token", token)
	if err := importer.Wait(); err != nil {
		b.t.Fatalf("%v: %s", err, importer.Stderr())
	}
}

func (s *site) showsDatesOfRates(b browser) {
	s.importDays(b, "years.csv", "2021-01-04", "2023-12-28", "1.9558")
	s.importDays(b, "day.csv", "2023-12-29", "2023-12-29", "N/A")
	b.waitForText("#rates-date", `^Rates of Dec 29, 2023 [\d,]+ days old$`)
	b.waitForText(".pick:has(.warning)", `^BGN retired`)
	b.retype("#amount", "1000")
	b.retype("#from", "eur")
	b.retype("#to", "bgn")
	b.waitForText("#result, #result-date", `^BGN.1,955\.80\|Rates of Dec 28, 2023 [\d,]+ days old BGN is retired$`)
	b.click(`[data-symbol="JPY"] .pick`)
	b.waitForText("#origin-list .origin", `^by an import of \S*day\.csv\|by an import of \S*years\.csv$`)

	// The range begins with the rate that was in force, and not with the import of a moment ago.
	b.click(`#ranges [value="1"]`)
	b.waitForValue(`document.querySelector("#chart").ariaLabel`, `3 rates of JPY`)
	b.hover("#chart")
	b.waitForText(".reading", `^128\.232 published Dec 29, 2023`)
	b.waitForText("#history-thinned", `^$`)
}

func showsAChosenDay(b browser) {
	b.click(`#ranges [value="all"]`)
	b.waitForText("#history-thinned", `is thinned`)
	b.retype("#to", "jpy")
	b.run(`document.querySelector("#history-day").focus()`)
	b.press("03172022")
	b.waitForText(".reading", `^128\.136 published Mar 17, 2022`)
	b.waitForText("#result, #result-date", `^¥160,170\|Rates of Mar 17, 2022$`)
	b.screenshot("day")

	b.run(`document.querySelector("#convert-day").focus()`)
	b.press("0320") // a Sunday
	b.waitForText(".reading", `^128\.144 on Mar 20, 2022, as published Mar 18, 2022`)
	b.waitForText("#result, #result-date", `^¥160,180\|Rates of Mar 18, 2022$`)
	b.click("#history .day button")
	b.waitForText(".reading, #result", `^128\.232 latest\|¥160,290$`)

	b.run(`document.querySelector("#chart").focus()`)
	b.press(kb.Home + kb.Enter)
	b.waitForText("#result-date", `^Rates of Jan \d, 2021$`)
	b.click("#chart")
	b.waitForText("#result-date", `^Rates of .*, 202[23]`)
	b.click("#converter .day button")
}

func followsAFinger(b browser) {
	b.resize(390, 740)
	b.waitUntil(`document.querySelector(".u-over").clientWidth < 390`)
	b.drag(".u-over", 0.9, 0.01)
	b.waitForText("#history-time", `^published .*, 2021`)
	b.resize(1280, 900)
}

func followsTheLocale(b browser) {
	b.run(`document.querySelector("#history-day").focus()`)
	b.press("03172022")
	b.setLocale("")
	b.setLocale("de-DE")
	b.reload(`day=2022-03-17`)
	b.retype("#amount", "1.000,5")
	b.waitForText(".sum, #result-date", `^1\.000,50.€ = 160\.250.¥\|Rates of 17\.03\.2022$`)
	b.click(`[data-symbol="JPY"] .edit`)
	b.waitForValue(`document.querySelector("#edit-rate").value`, `^128,232$`)
	b.waitForText(`[data-symbol="JPY"] .rate`, `^128,232$`)
}
