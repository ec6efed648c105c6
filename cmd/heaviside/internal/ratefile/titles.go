package ratefile

import (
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
	// dateErr says why a title's date is ambiguous. It matters only if the rows have no dates.
	dateErr error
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
		if match := dateTitle.FindStringSubmatch(text); match != nil && found.date == "" {
			if dmy, mdy := readDate(match[1]); dmy != "" || mdy != "" {
				dates.observe(r.Line, match[1])
				found.date, found.dateErr = dates.parse(match[1])
				found.isNumbered = match[2] != ""
			}
		}
		if scaleWords.MatchString(rest) {
			found.unclearScale.record(r.Line, text)
		}
		if termsWords.MatchString(rest) || slices.ContainsFunc(capitalWord.FindAllString(rest, -1), isCodeInText) {
			found.unclear.record(r.Line, text)
		}
	}
	return found, nil
}

// checkUnderstood refuses a title that may change what the rates mean, unless flags have said what they mean.
func (t titles) checkUnderstood(given flags) error {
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
