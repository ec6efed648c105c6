package catalog

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
	"heaviside/internal/sqltext"
)

const (
	// checkTimeout, plus checkTimeoutPerTable for each table, bounds the wait for a server that is slow to show definitions.
	checkTimeout         = 10 * time.Second
	checkTimeoutPerTable = 100 * time.Millisecond
	// migrationGap is the time between two statements after which they no longer count as one migration.
	migrationGap = 2 * time.Second
)

// checkRequest asks for a check of known tables against the server.
type checkRequest struct {
	tables []schema.Name
	// at is the stream's current point.
	at binlog.Point
	// altered has those of the tables whose last ALTER may have been logged and not yet committed.
	altered []schema.Name
	// postponeLookahead leaves a table that differs to be checked at its next row, if checking it now needs a look-ahead.
	postponeLookahead bool
}

// checkStatement checks the captured tables that a statement has created or changed.
func (c *Catalog) checkStatement(ctx context.Context, statement binlog.Statement, steps []step) error {
	if c.replaying {
		return nil
	}
	request := checkRequest{at: statement.End}
	for _, step := range steps {
		if !c.needsCheck(step) {
			continue
		}
		if !c.tables[step.newName].isKnown() {
			if err := c.resolveUnknown(ctx, step.newName, statement.End); err != nil {
				return err
			}
			continue
		}
		request.tables = append(request.tables, step.newName)
		if step.verb != sqltext.CreateTable {
			request.altered = append(request.altered, step.newName)
		}
	}
	// A migration of many statements runs ahead of the stream. Each check during it would open a binlog connection,
	// only to find that the next statement has changed the table again.
	request.postponeLookahead = statement.Time.Sub(c.overtakenAt).Abs() <= migrationGap
	overtaken, err := c.check(ctx, request)
	if overtaken {
		c.overtakenAt = statement.Time
	}
	return err
}

// needsCheck reports whether a step, which has been applied, may have given a captured table a new definition.
func (c *Catalog) needsCheck(step step) bool {
	switch step.verb {
	case sqltext.CreateTable, sqltext.AlterTable, sqltext.UnknownChange:
		return c.tables[step.newName] != nil && c.isCaptured(step.newName) && !step.onlySwitchesKeys()
	default:
		return false
	}
}

// resolveUnknown takes an unknown table's definition from the server, if that holds at the given point.
// A table that is locked stays unknown until its next row.
func (c *Catalog) resolveUnknown(ctx context.Context, name schema.Name, at binlog.Point) error {
	var today serverTable
	if !c.ahead.changes(name) && !c.wasRecentlyLocked(name) {
		var err error
		today, err = c.fetchTableAt(ctx, name, at, waitBriefly)
		if isLockTimeout(err) {
			c.recordLockTimeout(name)
		} else if err != nil {
			return err
		}
	}
	cause := c.tables[name].Cause
	if !today.isCertain() || today.denied {
		c.log.Warn("a table's definition is unknown; rows of it that lack full metadata will stop the stream",
			"table", name.String(), "cause", cause)
		return nil
	}
	c.log.Info("took a table's definition from the server", "table", name.String(), "cause", cause)
	c.putTable(name, &tableEntry{Definition: today.definition})
	return nil
}

// check compares known tables with the server's. Where they differ it takes the server's definition, unless later DDL
// has changed the table. It then keeps the catalogue's, and reports that the check was overtaken.
//
// A server that fails to answer is not an error: the check is postponed to each table's next row.
func (c *Catalog) check(ctx context.Context, request checkRequest) (overtaken bool, err error) {
	// expected has the tables that are still to be compared.
	expected := map[schema.Name]*schema.Table{}
	for _, name := range request.tables {
		if c.wasRecentlyLocked(name) {
			c.postponeCheck(name)
			continue
		}
		c.clearPendingCheck(name)
		if !c.ahead.changes(name) {
			expected[name] = c.tables[name].Definition
		}
	}
	if len(expected) == 0 && !slices.ContainsFunc(request.tables, c.hasUncheckedEscapes) {
		return false, nil
	}
	if err := c.announceWait(ctx); err != nil {
		return false, err
	}

	if len(expected) > 0 {
		overtaken, err = c.compareWithServer(ctx, request, expected)
	}
	if err == nil {
		err = c.checkAllEscapes(ctx, request)
	}
	if err == nil || ctx.Err() != nil || isFromBeforeWait(err) {
		return overtaken, err
	}

	for _, name := range request.tables {
		unchecked := expected[name] != nil || c.hasUncheckedEscapes(name)
		if !unchecked || !c.tables[name].isKnown() {
			continue
		}
		c.log.Warn("cannot check a table's definition against the server, and will try again at a later row",
			"table", name.String(), "err", err)
		c.postponeCheck(name)
		if isLockTimeout(err) {
			c.recordLockTimeout(name)
		}
	}
	return false, nil
}

// compareWithServer does the work of check. It deletes from expected the tables that it finds to match without a lock.
func (c *Catalog) compareWithServer(
	ctx context.Context, request checkRequest, expected map[schema.Name]*schema.Table,
) (overtaken bool, err error) {
	queryCtx, cancel := context.WithTimeout(ctx, checkTimeout+time.Duration(len(expected))*checkTimeoutPerTable)
	defer cancel()
	if err := c.deleteMatching(queryCtx, expected, request.altered); err != nil {
		return false, err
	}
	if len(expected) == 0 {
		return false, nil
	}
	differing, end, err := c.fetchDiffering(queryCtx, expected, waitBriefly)
	if err != nil {
		return false, err
	}

	var suspects []schema.Name
	for name, today := range differing {
		if today.denied {
			continue // that the account sees only part of a table is no reason to doubt the parser
		}
		if request.postponeLookahead && end.Compare(request.at) > 0 {
			c.postponeCheck(name)
		} else {
			suspects = append(suspects, name)
		}
	}
	if len(suspects) == 0 {
		return false, nil
	}

	if err := c.readAheadFor(ctx, request.at, end, suspects...); err != nil {
		return false, err
	}
	for _, name := range suspects {
		today := c.ahead.backdate(name, differing[name])
		if today.changedBy != "" {
			overtaken = true
		} else if today.definition != nil {
			c.correct(name, today)
		}
	}
	return overtaken, nil
}

// deleteMatching deletes from expected the tables that information_schema, which takes no lock, shows as expected.
// It skips the altered tables, for which information_schema may still show the definition from before the statement.
func (c *Catalog) deleteMatching(ctx context.Context, expected map[schema.Name]*schema.Table, altered []schema.Name) error {
	var names []schema.Name
	for name := range expected {
		if !slices.Contains(altered, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return c.withDescriber(ctx, waitBriefly, func(d *describer) error {
		d.expected = expected
		if err := d.describeWithoutLocks(ctx, names); err != nil {
			return err
		}
		for _, name := range names {
			if d.foundAsExpected(name) {
				delete(expected, name)
			}
		}
		return nil
	})
}

// correct replaces a table's definition with the server's, if they differ. What they agree on keeps its declarations.
func (c *Catalog) correct(name schema.Name, today serverTable) {
	entry := c.tables[name]
	old := entry.Definition
	corrected := *today.definition
	corrected.Charset = cmp.Or(corrected.Charset, old.Charset)
	cause := difference(old, &corrected)
	if cause == "" {
		return
	}
	if today.uncertainLabels {
		c.log.Warn("the server contradicts a table's definition, which is now unknown", "table", name.String(), "difference", cause)
		c.putTable(name, unknownTable(cause+", and "+maskedLabelCause, ""))
		return
	}

	replacement := &tableEntry{Definition: withDeclarationsOf(old, &corrected), Derived: entry.Derived}
	sameColumns := reflect.DeepEqual(normalize(old).Columns, normalize(&corrected).Columns)
	onlyLackedCharset := old.Charset == "" && sameColumns && slices.Equal(old.PrimaryKey, corrected.PrimaryKey)
	if !onlyLackedCharset {
		c.log.Warn("the server corrected a table's definition", "table", name.String(), "difference", cause)
		replacement.Superseded = old
	}
	c.putTable(name, replacement)
}

// postponeCheck has a table checked at its next row.
func (c *Catalog) postponeCheck(name schema.Name) {
	if entry := *c.tables[name]; !entry.CheckPending {
		entry.CheckPending = true
		c.putTable(name, &entry)
	}
}

func (c *Catalog) clearPendingCheck(name schema.Name) {
	if entry := *c.tables[name]; entry.CheckPending {
		entry.CheckPending = false
		c.putTable(name, &entry)
	}
}
