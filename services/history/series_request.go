package history

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// The default and the largest number of points in one response.
const (
	defaultLimit = 1000
	maxLimit     = 10_000
)

// seriesRequest is a request for one currency's history.
type seriesRequest struct {
	symbol string
	// from and to are inclusive. Only the time and the id of from are set; the id lets
	// a page begin among several changes of the same second.
	from point
	to   time.Time
	// limit is the most points to return. If there are more, the response is the first
	// page of them, or with downsample set a sample from the whole range.
	limit      int
	downsample bool
	// wantsPrevious is set for the first page of a range that has a start.
	wantsPrevious bool
}

func parseSeriesRequest(c echo.Context) (seriesRequest, error) {
	request := seriesRequest{symbol: strings.ToUpper(strings.ToValidUTF8(c.Param("symbol"), "?"))}
	const startOfDay, endOfDay = 0, 24*time.Hour - time.Second
	from, err := parseTimeParameter("from", cmp.Or(c.QueryParam("from"), "1900-01-01"), startOfDay)
	if err != nil {
		return request, err
	}
	request.to, err = parseTimeParameter("to", cmp.Or(c.QueryParam("to"), maxDate), endOfDay)
	if err != nil {
		return request, err
	}
	if request.to.Before(from) {
		return request, httpErrorf(http.StatusBadRequest, "from is later than to")
	}
	// Points are on whole seconds, so round up.
	request.from.Time = from.Add(time.Second - time.Nanosecond).Truncate(time.Second)

	page, limit, points := c.QueryParam("page"), c.QueryParam("limit"), c.QueryParam("points")
	request.downsample = points != ""
	request.wantsPrevious = c.QueryParam("from") != "" && page == ""
	paginates := page != "" || limit != ""
	if request.downsample && paginates {
		return request, httpErrorf(http.StatusBadRequest, "points thins the whole range, so it does not go with limit or page")
	}
	rawLimit := cmp.Or(points, limit, strconv.Itoa(defaultLimit))
	request.limit, err = strconv.Atoi(rawLimit)
	if err != nil || request.limit < 1 || request.limit > maxLimit {
		return request, httpErrorf(http.StatusBadRequest, "limit or points must be a whole number from 1 to %d, not %.40q", maxLimit, rawLimit)
	}
	if page != "" {
		pageStart, err := parsePageToken(page)
		if err != nil {
			return request, err
		}
		request.from = slices.MaxFunc([]point{request.from, pageStart}, comparePoints)
	}
	return request, nil
}

// parseTimeParameter reads a time in RFC 3339, or a date. A date stands for the given time of that day in UTC.
func parseTimeParameter(name, text string, timeOfDay time.Duration) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date.Add(timeOfDay), nil
	}
	// The + of a time zone arrives as a space if the client did not escape it.
	parsed, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil || parsed.UTC().Year() > 9999 {
		return time.Time{}, httpErrorf(http.StatusBadRequest,
			"%s must be a date such as 2024-01-31 or a time such as 2024-01-31T15:04:05Z, not %.40q", name, text)
	}
	return parsed.UTC(), nil
}

// pageToken returns the value of ?page= for the page that begins with this point.
func (p point) pageToken() string { return fmt.Sprintf("%d_%d", p.Time.Unix(), p.id) }

// parsePageToken returns the time and the id of a page's first point.
func parsePageToken(token string) (point, error) {
	var unixTime, id int64
	_, err := fmt.Sscanf(token, "%d_%d", &unixTime, &id)
	first := point{Time: time.Unix(unixTime, 0).UTC(), id: id}
	// Sscanf ignores trailing text, which writing the token again reveals.
	if err != nil || first.pageToken() != token || first.Time.Year() > 9999 {
		return point{}, httpErrorf(http.StatusBadRequest, `the page is malformed; pass the "next" of a reply as it is`)
	}
	return first, nil
}
