package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// rebasedPlaces is the number of decimal places in a published rate that has been
// converted to the table's base. It is the precision of the currency table that Heaviside creates.
const rebasedPlaces = 12

// series is the response to GET /currencies/SYMBOL/history.
type series struct {
	Symbol string      `json:"symbol"`
	Base   rate.Symbol `json:"base"`
	Points []point     `json:"points"`
	// Next is the value of ?page= for the next page, if there is one.
	Next string `json:"next,omitempty"`
	// Downsampled is set if points were left out in order to satisfy ?points=.
	Downsampled bool `json:"thinned,omitempty"`
}

// point is a recorded change, or a published rate at the start of its day.
type point struct {
	Time time.Time `json:"time"`
	// Rate is null for a delete.
	Rate      *json.Number    `json:"rate"`
	Base      string          `json:"base"`
	Source    string          `json:"source"`
	Published *publishedRates `json:"published,omitempty"`
	// id is the change's id in heaviside_changes, or 0 for a published rate.
	id int64
}

// publishedRates are the rates, as published, from which a point's rate was calculated.
type publishedRates struct {
	Base  rate.Symbol `json:"base"`
	Rates rate.Set    `json:"rates"`
}

// comparePoints orders points by time, and the changes of one second by commit order.
func comparePoints(a, b point) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.id, b.id)) }

// mergePoints returns all the points in order. The result is never nil, so that its JSON is an array.
func mergePoints(published, changes []point) []point {
	merged := make([]point, 0, len(published)+len(changes))
	merged = append(merged, published...)
	merged = append(merged, changes...)
	slices.SortFunc(merged, comparePoints)
	return merged
}

// getHistory serves GET /currencies/SYMBOL/history.
func (s *Service) getHistory(ctx context.Context, c echo.Context) (any, error) {
	request, err := parseSeriesRequest(c)
	if err != nil {
		return nil, err
	}
	if c.QueryParams().Has("after") {
		if err := s.waitForWrite(ctx, c.QueryParam("after")); err != nil {
			return nil, err
		}
	}
	published, err := s.publishedPoints(ctx, request)
	if err != nil {
		return nil, err
	}
	// Reading one change more than the limit shows whether there is a next page.
	from := request.from.Time.Unix()
	changes, err := s.changePoints(ctx,
		"WHERE symbol = ? AND unix_time BETWEEN ? AND ? AND (unix_time > ? OR id >= ?) ORDER BY unix_time, id LIMIT ?",
		request.symbol, from, request.to.Unix(), from, request.from.id, request.limit+1)
	if err != nil {
		return nil, err
	}
	points := mergePoints(published, changes)
	response := series{Symbol: request.symbol, Base: s.base, Points: points}
	if len(points) == 0 {
		return response, s.checkSymbolKnown(ctx, request.symbol)
	}
	if len(points) <= request.limit {
		return response, nil
	}
	if request.downsample {
		request.from = points[0]
		response.Downsampled = true
		response.Points, err = s.downsample(ctx, request, published)
		return response, err
	}
	response.Points = points[:request.limit]
	response.Next = points[request.limit].pageToken()
	return response, nil
}

// checkSymbolKnown returns a 404 error for a symbol that has no history at any time.
// The euro has no published rows of its own, but has a rate on every published day.
func (s *Service) checkSymbolKnown(ctx context.Context, symbol string) error {
	const query = `SELECT EXISTS (SELECT 1 FROM heaviside_changes WHERE symbol = ?)
		OR EXISTS (SELECT 1 FROM heaviside_published WHERE symbol = ?) OR EXISTS (SELECT 1 FROM heaviside_published WHERE ? = 'EUR')`
	var known bool
	if err := s.db.QueryRowContext(ctx, query, symbol, string(publishedSymbol(symbol)), symbol).Scan(&known); err != nil {
		return err
	}
	if !known {
		return httpErrorf(http.StatusNotFound, "there is no history for %.40q", symbol)
	}
	return nil
}

// downsample divides the time from the first point to the last into at most
// request.limit equal buckets, and returns the last point of each. request.from must be the first point.
func (s *Service) downsample(ctx context.Context, request seriesRequest, published []point) ([]point, error) {
	const inRange = "FROM heaviside_changes WHERE symbol = ? AND unix_time BETWEEN ? AND ?"
	first := request.from.Time.Unix()
	var last int64
	row := s.db.QueryRowContext(ctx, "SELECT COALESCE(MAX(unix_time), ?) "+inRange, first, request.symbol, first, request.to.Unix())
	if err := row.Scan(&last); err != nil {
		return nil, err
	}
	if len(published) > 0 {
		last = max(last, published[len(published)-1].Time.Unix())
	}
	bucketSeconds := (last-first)/int64(request.limit) + 1
	bucketOf := func(p point) int64 { return (p.Time.Unix() - first) / bucketSeconds }

	// There may be very many changes, so MySQL picks the last one of each bucket.
	changes, err := s.changePoints(ctx, "JOIN (SELECT MAX(id) AS id "+inRange+" GROUP BY (unix_time - ?) DIV ?) AS kept USING (id)",
		request.symbol, first, last, first, bucketSeconds)
	if err != nil {
		return nil, err
	}
	candidates := mergePoints(published, changes)
	var kept []point
	for i, candidate := range candidates {
		if i == len(candidates)-1 || bucketOf(candidate) != bucketOf(candidates[i+1]) {
			kept = append(kept, candidate)
		}
	}
	return kept, nil
}

// changePoints reads recorded changes. clauses is the SQL that follows "FROM heaviside_changes".
func (s *Service) changePoints(ctx context.Context, clauses string, args ...any) ([]point, error) {
	var points []point
	var change point
	var unixTime int64
	var rateOrNull sql.NullString
	query := "SELECT id, unix_time, rate, base, source FROM heaviside_changes " + clauses
	err := sqlrows.Each(ctx, s.db, query, args, func(row *sqlrows.Result) error {
		if err := row.Scan(&change.id, &unixTime, &rateOrNull, &change.Base, &change.Source); err != nil {
			return err
		}
		change.Time = time.Unix(unixTime, 0).UTC()
		change.Rate = nil
		if rateOrNull.Valid {
			change.Rate = new(json.Number(rateOrNull.String))
		}
		points = append(points, change)
		return nil
	})
	return points, err
}

// publishedPoints returns a point for each day that has published rates for both the
// symbol and the table's base. It converts them from per euro to per unit of that base.
func (s *Service) publishedPoints(ctx context.Context, request seriesRequest) ([]point, error) {
	symbol := publishedSymbol(request.symbol)
	firstDate, lastDate := request.from.Time.Format(time.DateOnly), request.to.Format(time.DateOnly)
	days, err := s.publishedDays(ctx, firstDate, lastDate, []rate.Symbol{symbol, s.base})
	if err != nil {
		return nil, err
	}
	var points []point
	for _, day := range days {
		symbolPerEuro, hasSymbol := day.perEuro(symbol)
		basePerEuro, hasBase := day.perEuro(s.base)
		midnight, _ := time.Parse(time.DateOnly, day.date) // cannot fail: the date is from a DATE column
		if !hasSymbol || !hasBase || comparePoints(point{Time: midnight}, request.from) < 0 {
			continue
		}
		rebased := rate.Round(symbolPerEuro.DividedBy(basePerEuro), rebasedPlaces)
		points = append(points, point{
			Time: midnight, Rate: new(json.Number(rebased.String())), Base: string(s.base), Source: sourcePublished,
			Published: &publishedRates{Base: rate.Euro, Rates: day.rates},
		})
	}
	return points, nil
}
