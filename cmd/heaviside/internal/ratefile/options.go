package ratefile

import (
	"errors"
	"fmt"
	"slices"

	"heaviside/internal/rate"
)

// These are the two directions of a quote.
const (
	// perBase is units of the currency for the base, as in the ECB's 1.17 USD for one euro.
	perBase = "per-base"
	// inBase is units of the base for the currency, as in the Czech National Bank's 24.3 CZK for one euro.
	inBase = "in-base"
)

// These parts of errors tell the user what to pass.
const (
	baseHelp      = "pass --file-base EUR if each rate is what one EUR buys, and add --file-direction in-base if each is a price in EUR"
	directionHelp = "--file-direction in-base if a rate is the currency's price in the base, or per-base if it is what the base buys"
)

// Options supply what a file does not say. Each is the text of a flag. An option that contradicts the file is an error.
type Options struct {
	// Decimal is the decimal mark: "point" or "comma".
	Decimal string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// Base is --file-base: the currency against which the file quotes the others. Alone, it says that each rate is what one unit of it buys.
	Base string
	// Direction is --file-direction: "per-base" if a rate is units of the currency for the base, or "in-base" if it is units of the base for the currency.
	Direction string
	// Unit is --file-unit: how many units each rate is the price of, such as "100".
	Unit string
	// Date is --file-date: the day of a file that has no dates, in the form 2024-01-31.
	Date string
}

// Validate returns the error that [Read] would give for these options with any file.
func (o Options) Validate() error {
	_, err := o.parse()
	return err
}

// flags are valid [Options]. A field has its zero value if the flag was not given.
type flags struct {
	decimal, dateOrder, direction, date string
	base                                rate.Symbol
	unit                                rate.Decimal
}

func (o Options) parse() (flags, error) {
	switch {
	case !slices.Contains([]string{"", "point", "comma"}, o.Decimal):
		return flags{}, errors.New("--decimal must be point or comma")
	case !slices.Contains([]string{"", "dmy", "mdy"}, o.DateOrder):
		return flags{}, errors.New("--date-order must be dmy or mdy")
	case !slices.Contains([]string{"", perBase, inBase}, o.Direction):
		return flags{}, errors.New("--file-direction must be per-base or in-base")
	case o.Date != "" && !rate.IsPlausibleDate(o.Date):
		return flags{}, errors.New("--file-date must be a date such as 2024-01-31, between 1900 and today")
	}
	given := flags{decimal: o.Decimal, dateOrder: o.DateOrder, direction: o.Direction, date: o.Date}
	var err error
	if o.Base != "" {
		if given.base, err = rate.ParseSymbol(o.Base); err != nil {
			return flags{}, fmt.Errorf("--file-base: %w", err)
		}
	}
	if o.Unit != "" {
		if given.unit, err = rate.Parse(o.Unit); err != nil {
			return flags{}, errors.New("--file-unit must be a positive number such as 100")
		}
	}
	return given, nil
}
