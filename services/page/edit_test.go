package page

// These steps of TestPage cover the dialogs. Together they leave the table as they found it.

import (
	"github.com/chromedp/chromedp/kb"
)

// expectStored checks a symbol's rate in MySQL, in thousandths. want is "none" if it should have no row.
func (s *site) expectStored(b browser, symbol, want string) {
	b.t.Helper()
	var got string
	b.must(s.db.DB.QueryRow("SELECT COALESCE(MAX(rate) + 0e0, 'none') FROM cdc.currency WHERE symbol = ?", symbol).Scan(&got))
	if got != want {
		b.t.Errorf("%s is stored as %s, want %s", symbol, got, want)
	}
}

// waitForSave waits until the dialog has closed, and the table's symbols and rates match a pattern.
func (b browser) waitForSave(pattern string) {
	b.t.Helper()
	b.waitForText("dialog", `^$`)
	b.waitForText(rateCells, pattern)
}

func (s *site) checksTypedRates(b browser) {
	b.click("#add")
	b.press("usd" + kb.Tab + "2" + kb.Enter)
	b.waitForText("#edit-dialog .error", `^USD is the base currency, so its rate is always 1\.$`)
	b.retype("#edit-symbol", "huf")
	for typed, message := range map[string]string{
		"1,500":                   `^“1,500” can mean 1\.5 or 1500\.`,
		"0.1234567890123":         `^The table keeps at most 12 decimal places\.$`,
		"10000000000000000000000": `its rate column holds at most 18 digits before the point`,
	} {
		b.retype("#edit-rate", typed+kb.Enter)
		b.waitForText("#edit-dialog .error", message)
	}
	b.retype("#edit-rate", "1,000.50"+kb.Enter)
	b.waitForSave(`HUF\|1,000\.5$`)

	b.click(`[data-symbol="HUF"] .edit`)
	b.press("10005" + kb.Enter)
	b.waitForText("#edit-dialog .error", `^From 1,000\.5 to 10,005 is a larger move`)
	b.screenshot("large-move")
	s.expectStored(b, "HUF", "1000500")
	b.click("#edit-dialog .overrule")
	b.waitForSave(`HUF\|10,005$`)

	s.db.Exec(b.t, "INSERT INTO cdc.currency VALUES ('USD', 2000)")
	b.waitForText(`[data-symbol="USD"] .flag`, `^should be 1$`)
	s.db.Exec(b.t, "DELETE FROM cdc.currency WHERE symbol IN ('USD', 'HUF')")
	b.waitForText("#rate-rows b", `^CHF\|EUR\|GBP$`)
}

func (s *site) keepsOtherUsersChanges(b browser) {
	// The other user's write comes after the page has sent its own, so only the request's condition can stop it.
	release := b.holdNextWrite()
	b.click("#add")
	b.press("cad" + kb.Tab + "1.3" + kb.Enter)
	release(func() { s.db.Exec(b.t, "INSERT INTO cdc.currency VALUES ('CAD', 1400)") })
	b.waitForText("#edit-dialog .error", `^CAD already has a rate, 1\.4\.$`)
	s.expectStored(b, "CAD", "1400")
	b.click("#edit-dialog .overrule")
	b.waitForSave(`^CAD\|1\.3\|`)

	b.click(`[data-symbol="CAD"] .edit`)
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 1350 WHERE symbol = 'CAD'")
	b.waitForText(rateCells, `^CAD\|1\.35\|`)
	b.press(kb.Enter)
	b.waitForText("#edit-dialog .error", `^Someone else has changed CAD from 1\.3 to 1\.35\.$`)
	s.expectStored(b, "CAD", "1350")

	s.db.Exec(b.t, "DELETE FROM cdc.currency WHERE symbol = 'CAD'")
	b.waitForText(rateCells, `^CHF`)
	b.press(kb.Enter)
	b.waitForText("#edit-dialog :is(.error, .overrule)", `^Someone else has deleted CAD.*\|Add it again$`)
	s.expectStored(b, "CAD", "none")
	b.click("#edit-dialog .overrule")
	b.waitForSave(`^CAD\|1\.3\|`)
}

func (s *site) waitsForSlowWrites(b browser) {
	release := b.holdNextWrite()
	b.click(`[data-symbol="CAD"] .edit`)
	b.press("1.31" + kb.Enter)
	release(func() {
		b.press(kb.Escape + kb.Escape + kb.Escape)
		s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 1320 WHERE symbol = 'CAD'")
	})
	b.waitForText("#edit-dialog .error", `^Someone else has changed CAD from 1\.3 to 1\.32\.$`)
	b.click("#edit-dialog .cancel")
	b.waitForText(rateCells, `^CAD\|1\.32\|`)

	release = b.holdNextWrite()
	b.click(`[data-symbol="CAD"] .delete`)
	b.click("#delete-dialog .danger")
	release(func() {
		b.click("#delete-dialog .cancel")
		b.waitForText("#delete-dialog .progress", `can no longer be cancelled`)
		s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 1330 WHERE symbol = 'CAD'")
	})
	b.waitForText("#delete-dialog :is(.error, .overrule)", `to 1\.33\.\|Delete anyway$`)
	s.expectStored(b, "CAD", "1330")
	b.click("#delete-dialog .overrule")
	b.waitForText("dialog, #rate-rows b", `^CHF\|EUR\|GBP$`)
}

// BIG was deleted before the page was last loaded, so only the history service knows of it.
func findsFormerCurrencies(b browser) {
	b.click("#former")
	b.waitForText(".former b", `^BIG\|CAD\|DKK\|HUF$`)
	b.click(`[data-symbol="BIG"] .pick`)
	b.waitForText("#origin-list :is(.value, .origin)", `^deleted\|through the API: “Only a test”\|123,`)
	b.screenshot("former")
	b.click(`[data-symbol="EUR"] .pick`)
	b.click("#former")
	b.waitForText("#rate-rows b", `^CHF\|EUR\|GBP$`)
}
