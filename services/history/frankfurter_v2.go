package history

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
)

const (
	csvType    = "text/csv"
	ndjsonType = "application/x-ndjson"
)

// record is one rate in version 2 of Frankfurter's API.
type record struct {
	Date      string         `json:"date"`
	Base      rate.Symbol    `json:"base"`
	Quote     rate.Symbol    `json:"quote"`
	Rate      json.Number    `json:"rate"`
	Providers []contribution `json:"providers,omitempty"`
}

// contribution names the source of a rate. Frankfurter blends several, but here a rate is always one source's.
type contribution struct {
	Key  rate.Symbol `json:"key"`
	Date string      `json:"date"`
	Rate json.Number `json:"rate"`
}

// getRecords serves GET /v2/rates, as JSON, CSV or NDJSON.
func (s *Service) getRecords(c echo.Context) error {
	var request recordRequest
	var records []record
	err := s.withMySQL(c.Request().Context(), func(ctx context.Context) (err error) {
		request, records, err = s.findRecords(ctx, c)
		return err
	})
	if err != nil {
		return err
	}
	response, accept := c.Response(), c.Request().Header.Get(echo.HeaderAccept)
	response.Header().Add(echo.HeaderVary, echo.HeaderAccept)
	switch {
	case strings.HasSuffix(c.Path(), ".csv") || strings.Contains(accept, csvType):
		response.Header().Set(echo.HeaderContentType, csvType)
		return writeCSV(csv.NewWriter(response), records, request.expandProviders)
	case strings.Contains(accept, ndjsonType):
		response.Header().Set(echo.HeaderContentType, ndjsonType)
		lines := json.NewEncoder(response)
		for _, r := range records {
			if err := lines.Encode(r); err != nil {
				return err
			}
		}
		return nil
	default:
		return c.JSON(http.StatusOK, records)
	}
}

func writeCSV(out *csv.Writer, records []record, withProviders bool) error {
	header := []string{"date", "base", "quote", "rate", "providers"}
	if !withProviders {
		header = header[:4]
	}
	_ = out.Write(header) // Error reports a failure of any Write.
	for _, r := range records {
		row := []string{r.Date, string(r.Base), string(r.Quote), string(r.Rate), ""}
		for _, provider := range r.Providers {
			row[4] = string(provider.Key) + ":" + string(provider.Rate)
		}
		_ = out.Write(row[:len(header)])
	}
	out.Flush()
	return out.Error()
}

// getRecord serves GET /v2/rate/BASE/QUOTE.
func (s *Service) getRecord(ctx context.Context, c echo.Context) (any, error) {
	request, records, err := s.findRecords(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, httpErrorf(http.StatusNotFound, "not found: no published rate from %s to %.40s is in force then", request.base, c.Param("quote"))
	}
	return records[0], nil
}

// findRecords answers a request for rates. The records are never nil, so that their JSON is an array.
func (s *Service) findRecords(ctx context.Context, c echo.Context) (request recordRequest, records []record, err error) {
	store, covered, err := s.publishedCoverage(ctx)
	if err != nil {
		return request, nil, err
	}
	request, err = parseRecordRequest(c, covered)
	if err != nil || request.firstDate > request.lastDate || request.firstDate > rate.Tomorrow() {
		return request, []record{}, err
	}
	first, last := request.firstDate, request.lastDate
	if request.group != "" {
		// An average is of a whole period. Starting a day early keeps older figures in the opening, which is left out.
		first, _ = request.period(first)
		first = rate.AddDays(first, -1)
		_, last = request.period(last)
	}
	published, err := store.timeline(ctx, request.sources, first, last, withBase(request.quotes, request.base))
	if err != nil {
		return request, nil, err
	}
	if request.group != "" {
		return request, request.averages(published.later), nil
	}
	return request, request.daily(published), nil
}

// daily returns the rates in force at the start, each with its own date, and then every new rate.
func (r *recordRequest) daily(published timeline) []record {
	records := []record{}
	for i, days := range published.all() {
		start := len(records)
		eachPair(days, r.base, r.quotes, func(quote rate.Symbol, p pair) {
			if i > 0 && p.date() != days[0].date {
				return
			}
			value, isPublished := p.published()
			if !isPublished {
				value = roundRecord(p.rat())
			}
			records = append(records, r.record(p.date(), quote, value, p.source))
		})
		if source, hasBase := bestSource(days, []rate.Symbol{r.base}); hasBase {
			records = r.finishBatch(records, start, source.date)
		}
	}
	return records
}

// averages returns each currency's mean rate in each week or month.
func (r *recordRequest) averages(dates [][]publishedDay) []record {
	type total struct {
		sum    big.Rat
		count  int64
		source rate.Symbol
	}
	records := []record{}
	totals, hasBase := map[rate.Symbol]*total{}, false
	for i, days := range dates {
		hasBase = hasBase || hasCurrency(days, r.base)
		eachPair(days, r.base, r.quotes, func(quote rate.Symbol, p pair) {
			if p.date() == days[0].date {
				t := cmp.Or(totals[quote], &total{})
				t.sum.Add(&t.sum, p.rat())
				t.count, t.source, totals[quote] = t.count+1, p.source, t
			}
		})
		first, last := r.period(days[0].date)
		if !hasBase || (i+1 < len(dates) && dates[i+1][0].date <= last) {
			continue
		}
		start := len(records)
		for quote, t := range totals {
			records = append(records, r.record(first, quote, roundRecord(t.sum.Quo(&t.sum, big.NewRat(t.count, 1))), t.source))
		}
		records = r.finishBatch(records, start, first)
		totals, hasBase = map[rate.Symbol]*total{}, false
	}
	return records
}

// period returns the first and last dates of the week or month that has a date. A week begins on Monday.
func (r *recordRequest) period(date string) (first, last string) {
	day := rate.Midnight(date)
	if r.group == "week" {
		first = rate.AddDays(date, -(int(day.Weekday())+6)%7)
		return first, rate.AddDays(first, 6)
	}
	return rate.AddDays(date, 1-day.Day()), time.Date(day.Year(), day.Month()+1, 0, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// finishBatch sorts the records from start on, which are those of one day or period. It first adds the
// base's rate against itself, as Frankfurter does, with the date of the newest of them or else the given one.
func (r *recordRequest) finishBatch(records []record, start int, date string) []record {
	if r.quotes == nil || slices.Contains(r.quotes, r.base) {
		if len(records) > start {
			date = slices.MaxFunc(records[start:], func(a, b record) int { return cmp.Compare(a.Date, b.Date) }).Date
		}
		records = append(records, record{Date: date, Base: r.base, Quote: r.base, Rate: "1.0"})
	}
	slices.SortFunc(records[start:], func(a, b record) int {
		if r.isRange && a.Date != b.Date {
			return cmp.Compare(a.Date, b.Date)
		}
		return cmp.Compare(a.Quote, b.Quote)
	})
	return records
}

func (r *recordRequest) record(date string, quote rate.Symbol, value rate.Decimal, source rate.Symbol) record {
	result := record{Date: date, Base: r.base, Quote: quote, Rate: json.Number(value.String())}
	if r.expandProviders {
		result.Providers = []contribution{{Key: source, Date: date, Rate: result.Rate}}
	}
	return result
}

// roundRecord rounds as v1 does, except that a rate in v2 must stay above zero.
func roundRecord(value *big.Rat) rate.Decimal {
	if rounded := roundQuote(value); !rounded.IsZero() {
		return rounded
	}
	return rate.Table{Places: 4 * rate.MaxPublishedLength, Digits: 5}.Round(value)
}
