package ratefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"heaviside/cmd/heaviside/internal/sheet"
	"heaviside/internal/rate"
)

var (
	// baseTitle matches "Base: GBP" and "base currency is GBP".
	baseTitle = regexp.MustCompile(`(?i)\bbase(?:[ _]currency)?(?: is)?\W+([a-z]{3})\b`)
	// dateTitle matches a date on its own, after a label, or before the Czech National Bank's serial number.
	dateTitle = regexp.MustCompile(`(?i)^(?:# )?(?:(?:date|as of)\W+)?(\w.*?\d)( #\d+)?$`)
	// dateInText matches what may be a date, or a month, within a title.
	dateInText = regexp.MustCompile(`(?i)\b(\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|(19|20)\d\d([01]\d[0-3]\d|-[01]\d)\b|` +
		`(\d\d?(st|nd|rd|th)?[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]+(\d\d?(st|nd|rd|th)?[, ]+)?(\d{4}|\d\d)\b)`)
	// ratesDateLabel matches the end of a text which says that the date after it is that of the rates, and not of an export.
	ratesDateLabel = regexp.MustCompile(`(?i)(\b(as (of|at|on)|rates? (for|of|on|date)|effective( date)?|value date)|(^|[^\w ]) ?date)\W*$`)
	// termsWords match a title that may name a base or a direction.
	termsWords = regexp.MustCompile(`(?i)[€$£¥₹]|\b(base|per|against|units?|amount|direction|bid|ask|buying|selling|` +
		`(euro|dollar|pound|franc|rupee|peso|crown|rouble|ruble)s?|sterling|yen|yuan|kron[aeo]r?|koruna|zloty)\b`)
	capitalWord = regexp.MustCompile(`\b[A-Z]{3}\b`)
)

// titles is what the rows above a header, and comments, say about the rates.
type titles struct {
	base rate.Symbol
	// date has the form 2024-01-31. isNumbered is true if a serial number follows it.
	date       string
	isNumbered bool
	// dateErr says why the titles' date is ambiguous. It matters only if the rows have no dates.
	dateErr error
	// otherDate is the first title with a date that may not be that of the rates, as in "Exported 2024-01-31".
	otherDate evidence
	// unclear is the first title that seems to say what the rates mean, but is not understood. unclearScale is the first with [scaleWords].
	unclear, unclearScale evidence
}

func readTitles(rows []sheet.Row, dates dateFormat) (titles, error) {
	var found titles
	for _, r := range rows {
		text := strings.Join(strings.Fields(strings.Join(r.Cells, " ")), " ")
		rest := text
		for _, match := range baseTitle.FindAllStringSubmatch(text, -1) {
			base := rate.Symbol(strings.ToUpper(match[1]))
			if !isCurrencyCode(string(base)) {
				continue
			}
			if found.base != "" && found.base != base {
				return titles{}, lineErrorf(r.Line, "the base is %s here, but %s above", base, found.base)
			}
			found.base = base
			rest = strings.Replace(rest, match[0], "", 1)
		}
		found.readDate(r.Line, text, dates)
		if scaleWords.MatchString(rest) {
			found.unclearScale.record(r.Line, text)
		}
		if termsWords.MatchString(rest) || slices.ContainsFunc(capitalWord.FindAllString(rest, -1), isCodeInText) {
			found.unclear.record(r.Line, text)
		}
	}
	return found, nil
}

// readDate takes the rates' date from a title that certainly gives it, and records a title with any other date.
func (t *titles) readDate(line int, title string, dates dateFormat) {
	var stated string
	inText := dateInText.FindAllStringIndex(title, 2)
	if match := dateTitle.FindStringSubmatch(title); match != nil && isDate(match[1]) {
		stated, t.isNumbered = match[1], t.isNumbered || match[2] != ""
	} else if len(inText) == 1 && ratesDateLabel.MatchString(title[:inText[0][0]]) {
		stated = title[inText[0][0]:inText[0][1]]
	}
	if !isDate(stated) {
		if inText != nil {
			t.otherDate.record(line, title)
		}
		return
	}
	dates.observe(line, stated)
	date, err := dates.parse(stated)
	if err == nil && t.date != "" && date != t.date {
		err = errorf("it is %s on line %d, but %s above; remove one", date, line, t.date)
	}
	t.date, t.dateErr = cmp.Or(t.date, date), cmp.Or(t.dateErr, err)
}

// statesDate reports whether a title gives the rates' date, even if ambiguously.
func (t *titles) statesDate() bool { return t.date != "" || t.dateErr != nil }

// checkOtherDate is for a file that nothing dates, whose rates would count as today's. If a title has
// a date after all, it refuses the file. A plain list in the table's base only gets a note.
func (t *titles) checkOtherDate(builder *fileBuilder) error {
	switch {
	case !t.otherDate.found():
	case builder.file.Base != "":
		return lineErrorf(t.otherDate.line, "the title %.80q may give the day of the rates; pass --file-date with that day, or remove the title", t.otherDate.cell)
	default:
		builder.notef("Did not use the date in the title %.80q, so the rates count as today's. To date them, pass --file-date and --file-base.", t.otherDate.cell)
	}
	return nil
}

// checkUnderstood refuses a title that may change what the rates mean, unless flags have said what they mean.
func (t *titles) checkUnderstood(given flags) error {
	isSettled := given.base != "" && given.direction != ""
	const message = "the title %.80q may say what the rates mean; remove it, or pass --file-base%s and %s"
	if t.unclearScale.found() && (!isSettled || given.unit.IsZero()) {
		return lineErrorf(t.unclearScale.line, message, t.unclearScale.cell, ", --file-unit", directionHelp)
	}
	if t.unclear.found() && !isSettled {
		return lineErrorf(t.unclear.line, message, t.unclear.cell, "", directionHelp)
	}
	return nil
}
