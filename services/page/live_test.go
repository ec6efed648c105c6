package page

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"heaviside/internal/dsn"
	"heaviside/migrations"
	"heaviside/test/testenv"
)

const (
	token = "a-token-for-tests"
	// rateCells finds each row's symbol and rate.
	rateCells = "#rate-rows b, #rate-rows .rate"
	// selectionIsInView tells whether the list of rates is scrolled to the selected row.
	selectionIsInView = `((row, list) => row.top >= list.top && row.bottom <= list.bottom)(
		...['[aria-current="true"]', "#rates-scroll"].map(s => document.querySelector(s).getBoundingClientRect()))`
)

// site is a running `heaviside up` and its MySQL server.
type site struct {
	db   *testenv.Server
	url  string
	args []string
	up   *testenv.Process
}

// TestPage runs all its steps in one tab against one service, since both are slow to start.
func TestPage(t *testing.T) {
	addr := testenv.FreeAddr(t)
	s := &site{url: "http://" + addr, db: testenv.StartMySQL(t, testenv.MariaDB, "--binlog-row-metadata=FULL")}
	s.args = []string{"up", "--mysql", s.db.DSN("cdc"), "--listen", addr, "--token", token, "--max-change", "50",
		"--data-dir", t.TempDir(), "--kafka-port", strconv.Itoa(testenv.FreePort(t))}
	// Create the table first. Otherwise its CREATE TABLE would start a second snapshot, whose rows the page would list.
	config, err := dsn.Parse(s.db.DSN("cdc"))
	if err != nil {
		t.Fatal(err)
	}
	if err := migrations.Apply(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	s.up = testenv.Start(t, s.args...)
	s.up.WaitLog(t, s.url+"/\n")

	b := openBrowser(t, s.url)
	b.step("empty", "", showsEmptyStates)
	b.step("live changes", "", s.showsChanges)
	b.step("token", "401", asksForTheToken)
	b.step("edit and delete", "400", s.editsAndDeletes)
	b.step("convert", "", s.converts)
	b.step("network cut", "", convertsAfterANetworkCut)
	b.step("keyboard", "401", worksByKeyboard)
	b.step("review", "400", sendsReviews)
	b.step("typed rates", "400|422", s.checksTypedRates)
	b.step("two users", "404|412", s.keepsOtherUsersChanges)
	b.step("slow writes", "412", s.waitsForSlowWrites)
	b.step("former currencies", "", findsFormerCurrencies)
	b.step("markup", "", s.showsMarkupAsText)
	b.step("phone and dark", "", s.fitsAPhone)
	b.step("thousands of rates", "", s.pagesThroughThousands)
	b.step("hidden tab", "", s.catchesUpAfterHiding)
	b.step("stale", "503", s.saysWhenStale)
	b.step("disconnected", "net::ERR|503", func(b browser) {
		s.up.Kill()
		b.waitForText("#state, #notice", `^Disconnected\|.*last rates`)
		b.waitForText("#stage-reader .lag, #pipeline-note", `does not answer.*unknown`)
		b.waitForText(rateCells, `EUR\|0\.5\|`)
		b.screenshot("disconnected")
		s.db.Start(t)
		s.db.Exec(t, "DELETE FROM cdc.currency WHERE symbol <> 'EUR'; UPDATE cdc.currency SET rate = 600")
		testenv.Start(t, s.args...)
		b.waitForText(rateCells, `^EUR\|0\.6$`)
		b.waitForText("#state, #notice", `^Live$`)
	})
	b.step("dates of imported rates", "", s.showsDatesOfRates)
	b.step("chosen day", "", showsAChosenDay)
	b.step("touch", "", followsAFinger)
	b.step("locale", "", followsTheLocale)
}

func showsEmptyStates(b browser) {
	b.waitForText("#state, #notice", `^Live$`)
	b.waitForText(".empty, #words-empty", `^No rates yet.*\|A currency’s history.*\|No recent changes.*\|None counted yet\.$`)
	b.waitForText(".lag", `^([\d.]+ m?s\|){3}[\d.]+ m?s$`)
	b.screenshot("empty")
}

func (s *site) showsChanges(b browser) {
	s.db.Exec(b.t, `CREATE TABLE cdc.users (symbol VARCHAR(20) PRIMARY KEY, currency TEXT); INSERT INTO cdc.users VALUES ('private', 'private');
		INSERT INTO cdc.currency VALUES ('EUR', 803), ('GBP', 782), ('BIG', 123456789012345678.000000001)`)
	b.waitForText(rateCells, `^BIG\|123,456,789,012,345\.678000000001\|EUR\|0\.803\|GBP\|0\.782$`)
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = rate + 0.000000001 WHERE symbol = 'BIG'") // A float cannot show this change.
	b.waitForText(`.rate[data-move="up"]`, `^123,456,789,012,345\.678000000002$`)
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 800 WHERE symbol = 'EUR'")
	b.waitForText(`.rate[data-move="down"]`, `^0\.8$`)
	b.waitForText("#change-list li > :not(.note)", `^update\|EUR\|0\.803 → 0\.8\|update\|BIG\|[^|]*(\|insert\|(BIG|EUR|GBP)\|[^|]*){3}$`)
	b.waitForText("#stage-reader .note, #stage-history .note", `^3 rates\|5 changes$`)
	b.waitForText("#stage-tailer .note, #stage-listener .note", `^[1-9]\d* messages\|[1-9]\d* messages$`)

	b.click(`[data-symbol="EUR"] .pick`)
	b.waitForText("#history-pair, #history-rate, #history-empty", `^EUR per 1 USD\|0\.8$`)
	b.waitForValue(`document.querySelector("#chart").ariaLabel`, `2 rates of EUR`)
	b.hover("#chart")
	b.waitForText("#history-time", `^set `)
	b.run(`document.querySelector("#chart").focus()`)
	b.press(kb.Home)
	b.waitForText(".reading", `^0\.803 set .* by SQL$`)
}

func asksForTheToken(b browser) {
	b.click("#add")
	b.press("chf" + kb.Tab + "0.95" + kb.Enter)
	b.waitForFocus("#token")
	b.press(kb.Escape)
	b.waitForText("#edit-dialog .error", `writes need the token`)
	b.press(kb.Enter)
	b.waitForFocus("#token")
	b.press("wrong" + kb.Enter)
	b.waitForText("#token-dialog .error", `refused that token`)
	b.screenshot("token")
	b.press(token + kb.Enter)
	b.waitForText(rateCells, `\|CHF\|0\.95\|`)
	b.waitForText("dialog", `^$`)
	b.waitForText("#stage-updater .note", `^1 request$`)
}

func (s *site) editsAndDeletes(b browser) {
	b.click(`[data-symbol="GBP"] .edit`)
	b.press("abc" + kb.Enter)
	b.waitForText("#edit-dialog .error", `“abc” is not a number`)
	b.screenshot("edit")
	b.retype("#edit-rate", ",87058"+kb.Tab+"<b>Friday's fix</b>"+kb.Enter)
	b.waitForText(rateCells, `GBP\|0\.87058$`)
	b.waitForText("dialog", `^$`)
	b.waitForText("#origin-list :is(.value, .origin)", `^0\.87058\|through the API: “<b>Friday's fix</b>”\|0\.782\|by SQL$`)

	b.click(`[data-symbol="CHF"] .delete`)
	b.click("#delete-dialog .cancel")
	b.click(`[data-symbol="BIG"] .delete`)
	b.retype("#delete-reason", "Only a test")
	b.click("#delete-dialog .danger")
	b.waitForText(rateCells, `^CHF\|0\.95\|EUR\|0\.8\|GBP\|0\.87058$`)
	b.waitForText("dialog", `^$`)
	var table string
	b.must(s.db.DB.QueryRow("SELECT GROUP_CONCAT(symbol, '=', rate ORDER BY symbol) FROM cdc.currency").Scan(&table))
	if want := "CHF=950.000000000,EUR=800.000000000,GBP=870.580000000"; table != want {
		b.t.Errorf("the table has %s, want %s", table, want)
	}
}

func (s *site) converts(b browser) {
	b.waitForText("#result", `^CHF.95\.00$`) // The converter follows the selected row.
	b.retype("#from", "eur")
	b.retype("#to", "gbp")
	b.waitForText("#result, #result-note", `^£108\.82\|1.EUR ≈ 1\.08823.GBP$`)
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 500 WHERE symbol = 'EUR'")
	b.waitForText("#result", `^£174\.12$`)
	b.retype("#amount", "x")
	b.waitForText("#result, #result-note", `^\|“x” is not a number`)
	b.retype("#amount", "1,000.50")
	b.waitForText(".sum", `^€1,000\.50 = £1,742\.03$`)
	b.retype("#amount", "1,000")
	b.waitForText(".sum", `^€1,000 = £1,741\.16 “1,000” is read as 1000\.$`)
	b.retype("#amount", "174.116")
	b.click("#swap")
	b.waitForText("#result", `^€100\.00$`)
}

// The cut spares the event stream, as a short one does, so no event prompts the converter to try again.
func convertsAfterANetworkCut(b browser) {
	b.run(`window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError("offline"))`)
	b.retype("#amount", "348.232")
	b.waitForText("#state, #result-note", `^Live\|The service does not answer`)
	b.run(`window.fetch = realFetch`)
	b.waitForText("#result", `^€200\.00$`)
}

func worksByKeyboard(b browser) {
	b.reload(`amount=348\.232`) // The page forgets the token, but not the converter's fields.
	b.waitForText("#result", `^€200\.00$`)
	b.press(kb.Tab + kb.Enter + "DKK" + kb.Tab + "6.5" + kb.Enter)
	b.waitForFocus("#token")
	b.press(token + kb.Enter)
	b.waitForText(rateCells, `DKK\|6\.5\|`)
	b.waitForFocus("#add")

	b.press(kb.Tab + kb.Tab + kb.ArrowUp)
	b.waitForText("#history-pair", `^CHF`)
	b.press(kb.ArrowDown)
	b.waitForText("#history-pair", `^DKK`)
	b.press(kb.Tab + kb.Enter + "7" + kb.Enter)
	b.waitForText(rateCells, `DKK\|7\|`)
	b.waitForFocus(`[data-symbol="DKK"] .edit:focus-visible`)
	b.press(kb.Tab + kb.Enter + kb.Tab + kb.Enter)
	b.waitForText("#rate-rows b", `^CHF\|EUR\|GBP$`)
	b.waitForFocus(`[data-symbol="EUR"] .pick`)

	b.press(strings.Repeat(kb.Tab, 4) + kb.ArrowLeft)
	b.waitForFocus(`#ranges [value="31"]:checked`)
	b.waitForText("#chart, #history-empty", `^$`)
	b.waitForValue(`document.querySelector("#chart").ariaLabel`, `3 rates of EUR`)
	b.tabTo("#chart")
	b.press(kb.ArrowLeft + kb.ArrowLeft)
	b.waitForText(".reading", `^0\.8 set `)
	b.tabTo("#amount")
	b.press("3")
	b.waitForText("#result", `^€1\.72$`)
	b.tabTo("#review-text")
}

// sendKeys moves from the review's text past its stars, and sends it.
const sendKeys = kb.Tab + kb.Tab + kb.Enter

func sendsReviews(b browser) {
	b.press(" " + sendKeys)
	b.waitForText("#review-status.error", `missing or empty`)
	b.retype("#review-text", "Shit zipper"+sendKeys)
	b.waitForText("#review-status.error", `^Your review was rejected \(inappropriate language: shit\)\.$`)

	b.loseNextReply()
	b.retype("#review-text", "A <strong>great</strong>, _great_ dress. I love it."+sendKeys)
	b.waitForText("#review-status.error", `not known whether this was saved`)
	release := b.holdNextWrite()
	b.press(kb.Enter)
	release(func() {
		b.run(`document.querySelector("#review-text").focus()`)
		b.press("Next")
	})
	b.waitForText("#review-status", `^Your review was judged Positive\.$`)
	b.waitForValue(`document.querySelector("#review-text").value`, `^Next$`)

	b.retype("#review-text", "Die Lieferung war schnell und die Hose ist sehr warm."+sendKeys)
	b.waitForText("#review-status", `^Your review seems to be in German, so it was not judged and counts as Neutral\.`)
	b.retype("#review-text", "It is here."+kb.Tab+"1"+kb.Tab+kb.Enter)
	b.waitForText("#review-status", `^Your review was judged Negative\.$`)
	b.waitForValue(`document.querySelector("#review-stars").value`, `^$`)
	b.waitForText(".verdicts dd", `^1\|1\|1\|1$`)
	b.waitForText("#words li", `^great 2\|dress 1\|love 1$`)
}

func (s *site) showsMarkupAsText(b browser) {
	const symbol, review = `<IMG SRC=X>`, `<img src=x onerror=alert(1)> Awful, it broke.`
	s.db.Exec(b.t, `INSERT INTO cdc.currency VALUES (?, 1000), ('"1":2,\\', 2000)`, symbol)
	b.waitForText(rateCells, "^"+regexp.QuoteMeta(`"1":2,\|2|`+symbol+`|1|`))
	b.waitForText("#change-list b", symbol)
	b.click(fmt.Sprintf("[data-symbol=%q] .delete", symbol))
	b.waitForText("#history-pair, #delete-title", "^"+symbol+` per 1 USD\|Delete `+symbol)
	b.press(kb.Escape)
	b.retype("#from", "usd")
	b.retype("#to", symbol)
	b.waitForText("#result", "^3."+symbol)
	b.retype("#review-text", review+sendKeys)
	b.waitForText("#review-status, #reviews-note", `^5 reviews.*judged Negative`)
	b.waitForText("#words bdi", `^great\|awful\|broke\|dress\|love$`)
	b.waitForValue("document.images.length", `^1$`) // the logo
}

func (s *site) fitsAPhone(b browser) {
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = 17108001.540568299 WHERE symbol = 'CHF'")
	b.waitForText(rateCells, `CHF\|17,108\.001540568299\|`)
	b.screenshot("desktop")
	b.setColourScheme("dark")
	b.waitForValue("getComputedStyle(document.body).backgroundColor", `^rgb\(\d\d?, \d\d?, \d\d?\)$`)
	b.screenshot("dark")
	b.setColourScheme("light")
	for _, width := range []int64{960, 768, 390, 320} {
		b.resize(width, 740)
		b.waitUntil(`[document.documentElement, ...document.querySelectorAll(".scroll, .card")].every(e => e.scrollWidth <= e.clientWidth)`)
		b.waitUntil(`[...document.querySelectorAll(".rate .number, .pick b")].every(e => e.offsetHeight < 30)`) // on one line
		b.screenshot(fmt.Sprint("width-", width))
	}
	b.waitUntil(`(([edit, remove]) => edit.height >= 44 && remove.height >= 44 && edit.width >= 44 && remove.left - edit.right >= 12)(
		[...document.querySelectorAll('[aria-current="true"] .actions button')].map(e => e.getBoundingClientRect()))`)
	b.resize(1280, 900)
}

func (s *site) pagesThroughThousands(b browser) {
	s.db.Exec(b.t, "INSERT INTO cdc.currency SELECT CONCAT('X', seq), seq FROM cdc.seq_1000_to_5999")
	b.waitForText("#rates-count", `^1–100 of 5,005 rates$`)
	b.waitForValue(`document.querySelector("#rate-rows").children.length`, `^100$`)
	b.click("#next")
	b.waitForText(rateCells, `^X1095\|1\.095\|`)
	b.screenshot("thousands")
	b.retype("#filter", "x5999")
	s.db.Exec(b.t, "UPDATE cdc.currency SET rate = rate * 2 WHERE symbol LIKE 'X%'")
	b.waitForText(rateCells, `^X5999\|11\.998$`)
	b.retype("#filter", "pound")
	b.waitForText("#rate-rows b", `^GBP$`)
	b.retype("#filter", "none")
	b.waitForText("#rates-empty", `No symbol or name has “none”`)

	b.click("#add")
	b.press("X3050A" + kb.Tab + "5." + kb.Enter)
	b.waitForText(`[aria-current="true"] :is(b, .rate)`, `^X3050A\|5$`)
	b.waitUntil(selectionIsInView)
	b.reload(`symbol=X3050A`)
	b.waitForText(`[aria-current="true"] b, #history-pair`, `^X3050A\|X3050A per`)
	b.waitUntil(selectionIsInView)
	b.waitForValue(`document.querySelector("#ranges :checked").value`, `^31$`)
	b.retype("#filter", "e") // A search returns to the first page.
	b.retype("#filter", "")
}

// A headless tab is never hidden, so the test overrides document.hidden.
func (s *site) catchesUpAfterHiding(b browser) {
	const setHidden = `(Object.defineProperty(document, "hidden", {value: %t, configurable: true}),
		document.dispatchEvent(new Event("visibilitychange")))`
	b.waitUntil(fmt.Sprintf(setHidden, true))
	s.db.Exec(b.t, "DELETE FROM cdc.currency WHERE symbol = 'CHF'")
	b.waitUntil(fmt.Sprintf(setHidden, false))
	b.waitForText("#rates-count", `of 5,005 rates$`)
}

func (s *site) saysWhenStale(b browser) {
	s.db.Kill()
	b.waitForText("#state, #notice", `^Stale · \d.*out of date`)
	b.waitForText(`#stage-tailer [data-state="stale"]`, ` s$`)
	b.waitForText(rateCells, `EUR\|0\.5\|`)
	b.click(`[data-symbol="GBP"] .pick`)
	b.waitForText("#history-empty.error", `MySQL`)
	b.screenshot("stale")
}
