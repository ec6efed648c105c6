package history

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

// recordRequest is a request for rates in version 2 of Frankfurter's API.
type recordRequest struct {
	// firstDate and lastDate are inclusive. They are equal unless isRange is set.
	firstDate, lastDate string
	isRange             bool
	// group is "week" or "month" for a range of averages, and otherwise empty.
	group string
	base  rate.Symbol
	// quotes and sources are nil for all.
	quotes, sources []rate.Symbol
	expandProviders bool
}

var recordParameters = []string{"base", "quotes", "providers", "date", "from", "to", "group", "expand"}

func invalidf(format string, args ...any) error {
	return httpErrorf(http.StatusUnprocessableEntity, format, args...)
}

// parseRecordRequest refuses what Frankfurter refuses. Unlike v1, that includes unknown parameters.
func parseRecordRequest(c echo.Context, covered coverage) (request recordRequest, err error) {
	for _, name := range slices.Sorted(maps.Keys(c.QueryParams())) {
		if !slices.Contains(recordParameters, name) && !strings.HasPrefix(name, "_") {
			return request, invalidf("unknown parameter: %.40s", name)
		}
	}
	if err := request.parseDates(c); err != nil {
		return request, err
	}
	for _, name := range splitList(c.QueryParam("expand")) {
		if name != "PROVIDERS" {
			return request, invalidf("invalid expand: %.40s", strings.ToLower(name))
		}
		request.expandProviders = true
	}
	if request.sources, err = parseProviders(c, covered); err != nil {
		return request, err
	}
	base := cmp.Or(c.Param("base"), c.QueryParam("base"), string(rate.Euro))
	known := covered.currencies()
	var symbols []rate.Symbol
	for _, name := range append([]string{base}, splitList(cmp.Or(c.Param("quote"), c.QueryParam("quotes")))...) {
		symbol := publishedSymbol(name)
		if _, isISO := isoCurrency(symbol); !isISO && known[symbol] == (span{}) {
			return request, invalidf("invalid currency: %.40s", strings.ToUpper(name))
		}
		symbols = append(symbols, symbol)
	}
	request.base = symbols[0]
	request.quotes = slices.Compact(slices.Sorted(slices.Values(symbols[1:])))
	return request, nil
}

// parseDates reads date, from, to and group. As in Frankfurter, the last two count only together with from.
func (r *recordRequest) parseDates(c echo.Context) error {
	dates := map[string]string{}
	for _, name := range []string{"date", "from", "to"} {
		if text := c.QueryParam(name); text != "" {
			dates[name] = parseLooseDate(text)
			if dates[name] == "" {
				return invalidf("invalid date: %s is %.40q, and not a date such as 2024-01-31", name, text)
			}
		}
	}
	if dates["date"] != "" && len(dates) > 1 {
		return invalidf("conflicting params: date does not go with from or to")
	}
	group := strings.ToLower(c.QueryParam("group"))
	if group != "" && group != "week" && group != "month" {
		return invalidf("invalid group: %.40q is not week or month", group)
	}
	r.firstDate = cmp.Or(dates["date"], dates["from"], rate.Tomorrow())
	r.lastDate = r.firstDate
	r.isRange = dates["from"] != ""
	if r.isRange {
		r.lastDate = min(cmp.Or(dates["to"], maxDate), rate.Tomorrow())
		r.group = group
	}
	return nil
}

// parseLooseDate reads a date that begins with its year, and ignores a time after it. It returns "" for any other text.
func parseLooseDate(text string) string {
	if end := strings.IndexAny(text, "T "); end >= 0 {
		text = text[:end]
	}
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102"} {
		if date, err := time.Parse(layout, text); err == nil && date.Year() > 1 {
			return date.Format(time.DateOnly)
		}
	}
	return ""
}

// parseProviders returns the sources that the path or ?providers= names, or nil if neither does.
// A provider's key is the currency in which it publishes, since that is all that the history knows of it. ECB stands for EUR.
func parseProviders(c echo.Context, covered coverage) ([]rate.Symbol, error) {
	keys, status := c.QueryParam("providers"), http.StatusUnprocessableEntity
	if inPath := c.Param("provider"); inPath != "" {
		if keys != "" {
			return nil, invalidf("providers cannot be given, because the path names the provider")
		}
		keys, status = inPath, http.StatusNotFound
	}
	var sources []rate.Symbol
	for _, key := range splitList(keys) {
		source := rate.Symbol(key)
		if key == "ECB" {
			source = rate.Euro
		}
		if covered[source] == nil {
			return nil, httpErrorf(status, "the provider %.40q is not served: a provider's key here is the currency "+
				"in which its imported rates were published, and /v2/providers lists them", key)
		}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources, nil
}
