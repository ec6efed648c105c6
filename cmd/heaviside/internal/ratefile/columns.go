package ratefile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moov-io/iso4217"
)

// A column that is not read is skipped only if its name shows that it cannot change what a rate means.
var (
	// bookkeepingColumn matches the names of columns that may hold anything.
	bookkeepingColumn = regexp.MustCompile(`^(#|id|index|row|no\.?|unnamed: 0|day|weekday|time period|decimals|minor units?|` +
		`(iso )?(numeric|number)( code)?|(last )?(updated|modified|created|checked|reviewed)( at| on| by)?)$`)
	// textColumn matches the names of columns of descriptions. Their cells are checked too.
	textColumn = regexp.MustCompile(`^((currency|country|full) )?(names?|currency|country|region|description|label|title|` +
		`notes?|comments?|remarks?|source|providers?|symbol|sign|code|flag)$`)
	// scaleWords match a text which says that rates are for many units, or are upside down.
	scaleWords = regexp.MustCompile(`(?i)\b1[ ,.]?00+\b|\b(per|for|x) ?10\b|hundred|thousand|inver[st]|reciproc|\bindirect\b`)
)

// checkOtherColumns refuses a row with a cell that is not read but could change the meaning of its rates. position counts rows from 0.
func checkOtherColumns(builder *fileBuilder, r row, position int, skipped map[int]bool) error {
	for _, i := range r.others {
		if i >= len(r.Cells) || r.Cells[i] == "" {
			continue
		}
		name, cell := r.names[i], r.Cells[i]
		switch {
		case name == "" && i == 0 && (cell == strconv.Itoa(position) || cell == strconv.Itoa(position+1)):
			continue // The column numbers the rows, as pandas and R do.
		case name == "":
			return lineErrorf(r.Line, "%.40q is in column %d, which has no name; remove the column, or name it \"note\" if it is only a remark", cell, i+1)
		case bookkeepingColumn.MatchString(name):
		case !textColumn.MatchString(name):
			return lineErrorf(r.header.Line, "the column %.40q is not one that Heaviside reads, and it may change what the rates mean; "+
				"remove it, or name it \"note\" if it is only a remark", r.header.Cells[i])
		case scaleWords.MatchString(cell) || r.mentionsOtherCurrency(cell):
			return lineErrorf(r.Line, "%.40q in the column %.40q may change what the rate means; "+
				"say it in a column named unit, base, from or to, or remove it", cell, r.header.Cells[i])
		}
		if !skipped[i] {
			skipped[i] = true
			builder.notef("Skipped the column %.40q.", r.header.Cells[i])
		}
	}
	return nil
}

// mentionsOtherCurrency reports whether a cell has the code of a currency that the row is not about, which may be its base.
func (r row) mentionsOtherCurrency(cell string) bool {
	words := append(capitalWord.FindAllString(cell, -1), strings.ToUpper(cell))
	return slices.ContainsFunc(words, func(word string) bool { return isCodeInText(word) && !r.hasCurrency(word) })
}

// isCodeInText is [isCurrencyCode] for a word of free text, where ALL is not the Albanian lek.
func isCodeInText(word string) bool { return word != "ALL" && isCurrencyCode(word) }

// hasCurrency reports whether a code is in one of the row's columns of currencies.
func (r row) hasCurrency(code string) bool {
	return slices.ContainsFunc([]int{r.symbol, r.from, r.to, r.base}, func(i int) bool {
		return i != noColumn && strings.EqualFold(r.Cells[i], code)
	})
}

// isCurrencyCode reports whether text is a code of ISO 4217, in upper case.
func isCurrencyCode(text string) bool {
	if len(text) != 3 {
		return false
	}
	currency, ok := iso4217.Lookup(text)
	return ok && currency.Code == text
}
