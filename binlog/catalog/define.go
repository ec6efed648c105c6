package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/catalog/schema"
)

// created returns the entry for the table that a step creates.
func (c *Catalog) created(ctx context.Context, st step, s binlog.Statement) (*entry, error) {
	switch {
	case s.ThreadSpecific && c.isTemporary(s.ThreadID, st.like):
		return unknown("it was made from a temporary table", s.SQL), nil
	case st.like.Table != "":
		return c.copyOf(st.like, s.SQL), nil
	}
	e, err := c.defined(ctx, st, s)
	if err != nil || s.Alternative == nil {
		return e, err
	}
	// The statement counts only if it means the same, whoever wrote it.
	for _, other := range c.steps(*s.Alternative) {
		alternative, err := c.defined(ctx, other, *s.Alternative)
		if err != nil {
			return nil, err
		}
		if other.name == st.name && e.Table != nil && alternative.Table != nil && reflect.DeepEqual(e.Table.Columns, alternative.Table.Columns) {
			return e, nil
		}
		if e.Table != nil {
			e = unknown("the binlog does not say whether the client or the server wrote a statement, whose meaning depends on that", s.SQL)
		}
		if !c.mayExist(other.name) {
			c.put(other.name, e)
		}
	}
	return e, nil
}

// defined returns the entry for a CREATE TABLE that lists its columns.
func (c *Catalog) defined(ctx context.Context, st step, s binlog.Statement) (*entry, error) {
	empty := &schema.Table{Charset: c.database(st.name.Database).Charset}
	// The server leaves the table's default character set out of some of its own statements.
	omitted := s.Author == binlog.RewrittenLike || s.Author == binlog.Rewritten && s.SQLMode&modesWithoutOptions != 0
	if omitted && !c.logsCharsets() {
		empty.Charset = ""
	}
	e, err := c.edited(ctx, &entry{Table: empty}, st, s)
	if err != nil || e.Table == nil || s.Author == binlog.Client {
		return e, err
	}
	if slices.ContainsFunc(e.Table.Columns, hasDoubtfulLabel) {
		return unknown("the server may have logged ? in place of a character in an ENUM or SET label", s.SQL), nil
	}
	if omitted && !st.body.has("DEFAULT CHARSET") {
		e.Table.Charset = "" // the database's was a guess, which each TABLE_MAP checks for these columns only
	}
	return e, nil
}

// edited returns the entry after a step, which is unknown if the step cannot be followed.
func (c *Catalog) edited(ctx context.Context, e *entry, st step, s binlog.Statement) (*entry, error) {
	edit, err := c.parse(st)
	if err != nil {
		return unknown("a statement cannot be read: "+err.Error(), s.SQL), nil
	}
	notFollowed := func(err error) *entry { return unknown("a statement cannot be followed: "+err.Error(), s.SQL) }
	if err := c.resolveCharsets(edit, st, s); err != nil {
		return notFollowed(err), nil
	}
	table, relabelled, err := edit.apply(e.Table)
	if err != nil {
		return notFollowed(err), nil
	}
	for i, edited := range relabelled {
		err := c.recodeLabels(ctx, &table.Columns[i], edited, s)
		if _, unsure := errors.AsType[unsureError](err); unsure {
			return notFollowed(fmt.Errorf("column %q: %w", edited.Name, err)), nil
		}
		if err != nil {
			return nil, fmt.Errorf("column %q of %q: %w", edited.Name, st.newName, err)
		}
	}
	return &entry{Table: table, Shadow: e.Shadow, Escaped: e.Escaped || hasEscapedLabel(st.body)}, nil
}

// resolveCharsets settles what an edit's character sets mean on this server.
func (c *Catalog) resolveCharsets(e *edit, st step, s binlog.Statement) error {
	// Only MariaDB lets a statement convert to one character set and make another the default.
	if e.convertTo != "" && !c.server.MariaDB {
		e.charset = ""
	}
	for _, charset := range []*string{&e.charset, &e.convertTo} {
		if !strings.EqualFold(*charset, databaseCharset) {
			continue
		}
		// Some servers take the session's database, as it was when the session chose it.
		sameDatabase := c.fold(schema.Name{Database: s.Database}).Database == st.name.Database
		certain := st.verb == createTable || c.server.MariaDB && !c.server.OlderThan(10, 9) || c.logsCharsets() && sameDatabase
		if *charset = c.database(st.name.Database).Charset; *charset == "" || !certain {
			return errors.New("the meaning of CHARACTER SET DEFAULT is not certain")
		}
	}
	if e.convertTo != "" && canonical(cmp.Or(e.charset, e.convertTo)) != canonical(e.convertTo) && c.server.OlderThan(10, 9) {
		return errors.New("the meaning of two character sets differs between versions")
	}
	return nil
}
