package updater

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"heaviside/internal/rate"
)

// preconditions holds the entity tags in a request's If-Match and If-None-Match headers. A list is nil if its header is absent.
type preconditions struct{ ifMatch, ifNoneMatch []string }

func parsePreconditions(header http.Header) preconditions {
	tags := func(name string) (all []string) {
		for _, line := range header.Values(name) {
			for tag := range strings.SplitSeq(line, ",") {
				all = append(all, strings.TrimSpace(tag))
			}
		}
		return all
	}
	return preconditions{ifMatch: tags("If-Match"), ifNoneMatch: tags("If-None-Match")}
}

func (p preconditions) areSet() bool { return p.ifMatch != nil || p.ifNoneMatch != nil }

// check compares the tags, as RFC 9110 says, with that of the target's row, or of the whole table if target is empty.
func (p preconditions) check(target rate.Symbol, live rows) error {
	if !p.areSet() {
		return nil
	}
	var current, state string
	switch value := live[target].Rate; {
	case target == "":
		current = tableETag(live)
		state = "the table has the ETag " + current
	case value == "":
		state = string(target) + " has no rate"
	default:
		current = rateETag(target, value)
		state = string(target) + " is " + value + ", with the ETag " + current
	}
	anyMatches := func(tags []string, forms ...string) bool {
		return current != "" && slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(forms, tag) })
	}
	if p.ifMatch != nil && !anyMatches(p.ifMatch, "*", current) {
		return refuse(http.StatusPreconditionFailed, "nothing was changed, because If-Match does not hold: %s", state)
	}
	if anyMatches(p.ifNoneMatch, "*", current, "W/"+current) {
		return refuse(http.StatusPreconditionFailed, "nothing was changed, because If-None-Match does not hold: %s", state)
	}
	return nil
}

// rateETag returns the tag that a reader gives GET /currencies/SYMBOL.
func rateETag(symbol rate.Symbol, value string) string {
	return rate.ETag([]byte(`{"symbol":` + jsonText(symbol) + `,"rate":` + value + `}`))
}

// tableETag returns the tag that a reader gives GET /currencies.
func tableETag(live rows) string {
	rates := make(map[rate.Symbol]json.Number, len(live))
	for symbol, r := range live {
		if r.Rate != "" {
			rates[symbol] = json.Number(r.Rate)
		}
	}
	return rate.ETag([]byte(jsonText(rates)))
}
