package review

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shortBytes is the size of text under which two people could well write the same.
// A title adds nothing to it, because that can be the product's or a stock phrase.
const shortBytes = 50

func (r *Review) isShort() bool { return len(asInCSV(r.Text)) < shortBytes }

// isPlaceholder reports whether a value is what a program writes where it has none, such as NULL, N/A or 0.
func isPlaceholder(value string) bool {
	value = Fold(value)
	return strings.Trim(value, "0") == "" || slices.Contains([]string{"null", "na", "nan", "none", `\n`, "undefined", "unknown"}, value)
}

// anonymousNames are what shops call a customer whom they do not name, as [Fold] spells it.
var anonymousNames = strings.Fields(
	"anonymous anonym guest customer acustomer buyer verifiedbuyer verifiedcustomer amazoncustomer kindlecustomer agoogleuser etsyuser")

func (r *Review) hasID() bool { return !isPlaceholder(r.ID) }

func (r *Review) hasCustomer() bool {
	return !isPlaceholder(r.CustomerID) && !slices.Contains(anonymousNames, Fold(r.CustomerID))
}

// hasDate is false for "2 weeks ago", which the next export spells differently.
func (r *Review) hasDate() bool {
	return !isPlaceholder(r.date) && !strings.HasSuffix(Fold(r.date), "ago")
}

// couldBeAnyones reports whether another file could well have a different review with the same identity.
// A short review needs two of its customer, product and date, since even a customer can be just a first name.
func (r *Review) couldBeAnyones() bool {
	if !r.isShort() {
		return false
	}
	known := 0
	for _, isKnown := range []bool{r.hasCustomer(), !isPlaceholder(r.ProductID), r.hasDate()} {
		if isKnown {
			known++
		}
	}
	return known < 2
}

// circumstances returns what tells apart two reviews with the same words: when each was written, and by whom.
func (r *Review) circumstances() []string {
	var values []string
	for _, field := range r.usual {
		if (field.Role == Customer || field.Role == circumstance) && !isPlaceholder(field.Value) {
			values = append(values, asInCSV(field.Value))
		}
	}
	slices.Sort(values)
	values = slices.Compact(values)
	switch {
	case !r.hasDate():
		return append(values, "")
	case r.isShort() && !r.hasID() && !r.hasCustomer():
		return append(values, r.date) // Little else tells it from another, so its time of day counts too.
	default:
		return append(values, dayOf(r.date))
	}
}

// maxDateParts is enough for "Reviewed in the United States on March 5, 2024".
const maxDateParts = 12

var (
	datePart = regexp.MustCompile(`\d+|[a-z]{3,}`)
	months   = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
)

// dayOf returns the same text for the usual spellings of one day, since a spreadsheet respells the dates that it saves.
// The spelling does not show which number is the month, so 3 May and 5 March are the same.
func dayOf(date string) string {
	var numbers []int
	for _, part := range datePart.FindAllString(strings.ToLower(date), maxDateParts) {
		number, err := strconv.Atoi(part)
		switch {
		case err != nil:
			if month := slices.Index(months, part[:3]); month >= 0 {
				numbers = append(numbers, month+1)
			}
		case len(part) <= len("2006"):
			numbers = append(numbers, number%100)
		default:
			return part // such as a Unix time
		}
		if len(numbers) == 3 {
			slices.Sort(numbers)
			return fmt.Sprint(numbers)
		}
	}
	return date
}
