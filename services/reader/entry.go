package reader

import (
	"encoding/json"
	"errors"
	"fmt"

	"heaviside/internal/rate"
)

// entry is one record of the currency topic.
type entry struct {
	// rate is a plain decimal.
	rate string
	// fixing is never nil or modified. Many entries may share one.
	fixing *rate.Fixing
}

// unknownFixing is that of a record with no detail.
var unknownFixing = &rate.Fixing{}

func (e entry) price() (rate.Price, error) {
	value, err := rate.ParseStored(e.rate)
	return rate.Price{Rate: value, Fixing: *e.fixing}, err
}

func decodeSymbol(key []byte) (string, error) {
	if len(key) == 0 {
		return "", errors.New("the record has no key")
	}
	return string(key), nil
}

// entryDecoder decodes records. It keeps the fixings that are only a date, since every change by SQL on one day has the same.
type entryDecoder map[string]*rate.Fixing

// maxSharedFixings is a few decades of days.
const maxSharedFixings = 10_000

func (d entryDecoder) decode(value, detail []byte) (entry, error) {
	if !rate.IsPlain(string(value)) {
		return entry{}, fmt.Errorf("%.40q is not a plain decimal", value)
	}
	fixing, isShared := d[string(detail)]
	if !isShared {
		fixing = decodeFixing(detail)
		if fixing.Base == "" && len(d) < maxSharedFixings {
			d[string(detail)] = fixing
		}
	}
	return entry{rate: string(value), fixing: fixing}, nil
}

// decodeFixing takes an unreadable detail for a missing one, because the rate beside it is still the table's.
func decodeFixing(detail []byte) *rate.Fixing {
	var fixing rate.Fixing
	if json.Unmarshal(detail, &fixing) != nil || (fixing.Date != "" && !rate.IsDate(fixing.Date)) {
		return unknownFixing
	}
	return &fixing
}
