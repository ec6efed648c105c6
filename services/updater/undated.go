package updater

// This file asks the history about rows that have no detail, as all those of an earlier release do.
// That release imported only figures for one euro, which are in heaviside_published.

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"heaviside/internal/rate"
	"heaviside/internal/sqlrows"
)

// presumeDate dates a table that was filled before rows had details: its rates are presumed to be of the history's latest day, either
// from the import's source or for one euro. The account may not be able to read the latter. It returns "" once the table has dated euro rates.
func presumeDate(ctx context.Context, tx *transaction, request rate.Import, live rows) (string, error) {
	if slices.ContainsFunc(slices.Collect(maps.Values(live)), func(r row) bool { return r.isPublished() && r.Base == rate.Euro }) {
		return "", nil
	}
	latest, err := sqlrows.AllText(ctx, tx, "SELECT CONCAT(MAX(day)) FROM heaviside_published")
	if isSchemaError(err) {
		return request.PresumedDate, nil
	}
	if err != nil {
		return "", err
	}
	return max(request.PresumedDate, latest[0][0]), nil
}

// lastFigure is the last day on which the history has a currency's figure for one euro.
type lastFigure struct {
	date string
	// rate is what an import of that day gave the table, and dayCount is how many currencies the day has.
	rate     rate.Decimal
	dayCount int
}

const lastFiguresQuery = `SELECT p.symbol, CONCAT(p.day), p.rate,
	COALESCE((SELECT rate FROM heaviside_published WHERE day = p.day AND symbol = ?), '1'),
	(SELECT COUNT(*) FROM heaviside_published WHERE day = p.day)
	FROM (SELECT symbol, MAX(day) AS day FROM heaviside_published GROUP BY symbol) latest
	JOIN heaviside_published p USING (symbol, day)`

// readLastFigures returns nil if the import has no use for them, or if the history's days cannot be read.
func readLastFigures(ctx context.Context, tx *transaction, request rate.Import, table rate.Table, live rows) (map[rate.Symbol]lastFigure, error) {
	hasUndated := slices.ContainsFunc(slices.Collect(maps.Values(live)), func(r row) bool { return r.Date == "" })
	if request.Base != rate.Euro || !hasUndated {
		return nil, nil
	}
	found, err := sqlrows.AllText(ctx, tx, lastFiguresQuery, string(table.Base))
	if isSchemaError(err) {
		return nil, nil
	}
	figures := map[rate.Symbol]lastFigure{}
	for _, columns := range found {
		var quote rate.Quote
		quote.Units, _ = rate.ParsePublished(columns[2])
		quote.Per, _ = rate.ParsePublished(columns[3])
		dayCount, _ := strconv.Atoi(columns[4])
		if quote.IsValid() {
			figures[rate.Symbol(columns[0])] = lastFigure{date: columns[1], rate: table.Round(quote.Rat()), dayCount: dayCount}
		}
	}
	return figures, err
}
