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
	"heaviside/internal/sqltext"
)

// The functions here work out a table's entry after a CREATE TABLE or ALTER TABLE. A statement that they cannot follow
// gives an unknown entry. They return an error only if a query fails.

// modesWithoutOptions are the bits of sql_mode under which the server leaves a table's options out of a CREATE TABLE
// that it writes: POSTGRESQL, ORACLE, MSSQL, DB2, MAXDB, NO_TABLE_OPTIONS, MYSQL323, MYSQL40 and ANSI.
const modesWithoutOptions = 1<<8 | sqltext.ModeOracle | sqltext.ModeMSSQL | 1<<11 | sqltext.ModeMaxDB | 1<<14 | 1<<16 | 1<<17 | 1<<18

// createdEntry returns the entry for the table that a step creates.
func (c *Catalog) createdEntry(ctx context.Context, step step, statement binlog.Statement) (*tableEntry, error) {
	switch {
	case statement.ThreadSpecific && c.isTemporary(statement.ThreadID, step.like):
		return unknownTable("it was made from a temporary table", statement.SQL), nil
	case step.like.Table != "":
		return withoutComment(c.derivedEntry(step.like, statement.SQL)), nil
	}
	entry, err := c.entryFromColumns(ctx, step, statement)
	if err != nil || statement.Alternative == nil {
		return entry, err
	}

	// The text may be the client's or the server's, and the two are read under different settings.
	// The definition is known only if both readings give the same table.
	for _, otherStep := range c.steps(*statement.Alternative) {
		other, err := c.entryFromColumns(ctx, otherStep, *statement.Alternative)
		if err != nil {
			return nil, err
		}
		if otherStep.name == step.name && haveSameColumns(entry, other) {
			return entry, nil
		}
		if entry.isKnown() {
			const cause = "the binlog does not say whether the client or the server wrote a statement, whose meaning depends on that"
			entry = unknownTable(cause, statement.SQL)
		}
		if !c.mayExist(otherStep.name) { // even the table's name may differ between the readings
			c.putTable(otherStep.name, entry)
		}
	}
	return entry, nil
}

func haveSameColumns(a, b *tableEntry) bool {
	return a.isKnown() && b.isKnown() &&
		reflect.DeepEqual(withoutDeclarations(a.Definition).Columns, withoutDeclarations(b.Definition).Columns)
}

// entryFromColumns returns the entry for a CREATE TABLE that lists its columns.
func (c *Catalog) entryFromColumns(ctx context.Context, step step, statement binlog.Statement) (*tableEntry, error) {
	empty := &schema.Table{Charset: c.database(step.name.Database).Charset}
	// If the table's default character set may be missing from the text, the database's is only an assumption.
	// That is safe on MySQL 8, where each TABLE_MAP would expose a column for which it is wrong.
	mayLackCharset := mayOmitTableOptions(statement)
	if mayLackCharset && !c.isMySQL8() {
		empty.Charset = ""
	}
	entry, err := c.editedEntry(ctx, &tableEntry{Definition: empty}, step, statement)
	if err != nil || !entry.isKnown() || statement.Author == binlog.Client {
		return entry, err
	}

	if slices.ContainsFunc(entry.Definition.Columns, mayHaveLoggedMaskedLabel) {
		return unknownTable("the server may have logged ? in place of a character in an ENUM or SET label", statement.SQL), nil
	}
	if mayLackCharset && !step.body.Contains("DEFAULT CHARSET") {
		entry.Definition.Charset = "" // the assumption is not carried over to columns that are added later
	}
	return entry, nil
}

// mayOmitTableOptions reports whether the server wrote a CREATE TABLE, and may have left out its default character set.
func mayOmitTableOptions(statement binlog.Statement) bool {
	if statement.Author == binlog.Rewritten {
		return statement.SQLMode&modesWithoutOptions != 0
	}
	return statement.Author == binlog.RewrittenLike
}

// editedEntry returns what a known entry becomes after the body of a step.
func (c *Catalog) editedEntry(ctx context.Context, old *tableEntry, step step, statement binlog.Statement) (*tableEntry, error) {
	edit, err := c.parse(step)
	if err != nil {
		return unknownTable("a statement cannot be read: "+err.Error(), statement.SQL), nil
	}
	notFollowed := func(err error) *tableEntry {
		return unknownTable("a statement cannot be followed: "+err.Error(), statement.SQL)
	}
	if err := c.resolveCharsets(edit, step, statement); err != nil {
		return notFollowed(err), nil
	}
	table, relabelled, err := edit.apply(old.Definition)
	if err != nil {
		return notFollowed(err), nil
	}
	for i, edited := range relabelled {
		err := c.recodeLabels(ctx, &table.Columns[i], edited, statement)
		if _, uncertain := errors.AsType[uncertainError](err); uncertain {
			return notFollowed(fmt.Errorf("column %q: %w", edited.Name, err)), nil
		}
		if err != nil {
			return nil, fmt.Errorf("column %q of %q: %w", edited.Name, step.newName, err)
		}
	}
	if c.declarations {
		readDeclaring(step.verb, step.body, c.server.MariaDB).applyTo(table, old.Definition)
	}
	return &tableEntry{
		Definition:       table,
		Derived:          old.Derived,
		UncheckedEscapes: old.UncheckedEscapes || hasEscapedLabel(step.body),
	}, nil
}

// resolveCharsets replaces an edit's table-level character sets with what they mean on this server.
// It returns an error if that is not certain.
func (c *Catalog) resolveCharsets(edit *edit, step step, statement binlog.Statement) error {
	// Only MariaDB lets a statement convert to one character set and make another the default.
	if edit.convertTo != "" && !c.server.MariaDB {
		edit.charset = ""
	}
	for _, charset := range []*string{&edit.charset, &edit.convertTo} {
		if !strings.EqualFold(*charset, defaultCharset) {
			continue
		}
		*charset = c.database(step.name.Database).Charset
		if *charset == "" || !c.defaultMeansTablesDatabase(step, statement) {
			return errors.New("the meaning of CHARACTER SET DEFAULT is not certain")
		}
	}
	twoCharsets := edit.convertTo != "" && !sameCharset(cmp.Or(edit.charset, edit.convertTo), edit.convertTo)
	if twoCharsets && c.server.OlderThan(10, 9) {
		return errors.New("the meaning of two character sets differs between versions")
	}
	return nil
}

// defaultMeansTablesDatabase reports whether CHARACTER SET DEFAULT certainly means the character set of the table's database.
// In ALTER TABLE, some servers take that of the session's database, as it was when the session selected the database.
func (c *Catalog) defaultMeansTablesDatabase(step step, statement binlog.Statement) bool {
	if step.verb == sqltext.CreateTable {
		return true
	}
	if c.server.MariaDB {
		return !c.server.OlderThan(10, 9)
	}
	sessionDatabase := c.foldCase(schema.Name{Database: statement.Database}).Database
	return c.isMySQL8() && sessionDatabase == step.name.Database
}
