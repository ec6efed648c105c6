package history

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// series is the response to GET /currencies/SYMBOL/history.
type series struct {
	Symbol string      `json:"symbol"`
	Base   rate.Symbol `json:"base"`
	Points []point     `json:"points"`
	// Previous is the last point before the range, if the request has ?from= and there is one.
	Previous *point `json:"previous,omitempty"`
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
	// Origin is nil if it is not known.
	Origin *rate.Origin `json:"origin,omitempty"`
	// id is the change's id in heaviside_changes, or 0 for a published rate.
	id int64
	// pair has the figures of a published rate, from which [Service.completePublished] fills in the fields above.
	pair *pair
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
	store, err := s.quoteStore(ctx)
	if err != nil {
		return nil, err
	}
	published, earlier, err := s.publishedPoints(ctx, store, request)
	if err != nil {
		return nil, err
	}
	response, err := s.selectPoints(ctx, request, published)
	if err != nil {
		return nil, err
	}
	if request.wantsPrevious {
		changes, err := s.changePoints(ctx, "WHERE symbol = ? AND unix_time < ? ORDER BY unix_time DESC, id DESC LIMIT 1",
			request.symbol, request.from.Time.Unix())
		if err != nil {
			return nil, err
		}
		earlier = mergePoints(earlier, changes)
		if len(earlier) > 0 {
			earlier = earlier[len(earlier)-1:]
			response.Previous = &earlier[0]
			if err := s.completePublished(ctx, store, request.symbol, earlier); err != nil {
				return nil, err
			}
		}
	}
	if len(response.Points) == 0 {
		return response, s.checkSymbolKnown(ctx, request.symbol)
	}
	return response, s.completePublished(ctx, store, request.symbol, response.Points)
}

// selectPoints reads the range's changes, and returns a page or a sample of those and the published points.
func (s *Service) selectPoints(ctx context.Context, request seriesRequest, published []point) (series, error) {
	// Reading one change more than the limit shows whether there is a next page.
	from := request.from.Time.Unix()
	changes, err := s.changePoints(ctx,
		"WHERE symbol = ? AND unix_time BETWEEN ? AND ? AND (unix_time > ? OR id >= ?) ORDER BY unix_time, id LIMIT ?",
		request.symbol, from, request.to.Unix(), from, request.from.id, request.limit+1)
	points := mergePoints(published, changes)
	response := series{Symbol: request.symbol, Base: s.base, Points: points}
	if err != nil || len(points) <= request.limit {
		return response, err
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
func (s *Service) checkSymbolKnown(ctx context.Context, symbol string) error {
	known, err := s.knownSymbols(ctx, "WHERE symbol = ?", symbol)
	if err == nil && !known[symbol] {
		return httpErrorf(http.StatusNotFound, "there is no history for %.40q", symbol)
	}
	return err
}

// getSymbols serves GET /history/currencies: every symbol that has a history.
func (s *Service) getSymbols(ctx context.Context, _ echo.Context) (any, error) {
	known, err := s.knownSymbols(ctx, "")
	return map[string][]string{"symbols": append([]string{}, slices.Sorted(maps.Keys(known))...)}, err
}

// knownSymbols returns the published symbols, and those of the changes that a WHERE clause selects.
func (s *Service) knownSymbols(ctx context.Context, where string, args ...any) (map[string]bool, error) {
	_, covered, err := s.publishedCoverage(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for symbol := range covered.currencies() {
		known[string(symbol)] = true
	}
	err = sqlrows.EachText(ctx, s.db, "SELECT DISTINCT symbol FROM heaviside_changes "+where, args, func(row []string) { known[row[0]] = true })
	return known, err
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

// changePoints reads recorded changes, as [Service.readChanges] does.
func (s *Service) changePoints(ctx context.Context, clauses string, args ...any) ([]point, error) {
	changes, err := s.readChanges(ctx, clauses, args...)
	points := make([]point, len(changes))
	for i, change := range changes {
		points[i] = point{id: change.id, Time: change.time(), Base: change.base, Source: change.source, Origin: change.detail.origin()}
		if change.rate != "" {
			points[i].Rate = new(json.Number(change.rate))
		}
	}
	return points, err
}
