package tailer

import (
	"cmp"
	"crypto/cipher"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"heaviside/binlog"
	"heaviside/binlog/catalog"
	"heaviside/binlog/catalog/schema"
	"heaviside/binlog/filter"
	"heaviside/binlog/row"
	"heaviside/services/tailer/internal/columns"
	"heaviside/services/tailer/requests"
	"heaviside/services/tailer/sink"
)

// columnState is the part of the checkpoint that is about columns.
type columnState struct {
	// RenamedExclusions has the entries of exclude_columns that were added for tables' new names.
	// It maps each to the configured entry that it comes from.
	RenamedExclusions map[string]string `json:"renamed_exclusions,omitempty"`
	columnRuleState
}

// columnRuleState gives the embedded field a name that differs from that of the snapshots' state.
type columnRuleState = columns.State

// columnExclusions decides what is kept out of each table's columns, by the options columns and exclude_columns.
// An entry of exclude_columns that names a table follows that table to its new name, so that a RENAME cannot leak a column.
type columnExclusions struct {
	cfg *Config
	// checkpoint stores the added entries.
	checkpoint *checkpoint
	// list has the configured entries and the added ones.
	list filter.Exclusions

	// rules are those of the option columns and of a connector that keep values out, and tracker applies them.
	rules   filter.ColumnRules
	tracker *columns.Trackers
	// cipher seals the protected values that must be stored.
	cipher cipher.AEAD
}

func (c *Config) validateColumnOptions() error {
	if _, err := filter.ParseExclusions(c.ExcludeColumns); err != nil {
		return err
	}
	rules, err := filter.ParseColumnRules(c.Columns)
	switch {
	case err != nil:
		return err
	case rules.Hashes() && c.HashKey == "":
		return errors.New("a hash rule in --columns needs --hash_key or --hash_key_file; make a key with `openssl rand -hex 32`, and keep it secret")
	case !rules.Hashes() && c.HashKey != "":
		return errors.New("--hash_key is set, but --columns has no hash rule, so nothing would be hashed; add one, as in 'hash: *.*.email'")
	}
	return nil
}

// connectorColumnRules returns nil unless the tailer stands in for a Debezium connector.
func (c *Config) connectorColumnRules() filter.ColumnRules {
	if c.Connector == nil {
		return nil
	}
	return c.Connector.ColumnRules
}

// hasColumnRules reports whether the option columns is set, or a connector lists, masks or truncates columns.
func (c *Config) hasColumnRules() bool { return c.Columns != "" || len(c.connectorColumnRules()) > 0 }

// newExclusions returns the column options as they apply at a checkpoint, which it keeps up to date.
func newExclusions(cfg *Config, server *binlog.Server, checkpoint *checkpoint) (*columnExclusions, error) {
	columnsConfig, err := cfg.columnsConfig(server)
	if err != nil {
		return nil, err
	}
	c := &columnExclusions{cfg: cfg, checkpoint: checkpoint}
	c.rules = slices.DeleteFunc(slices.Concat(columnsConfig.Rules, columnsConfig.ConnectorRules), (*filter.ColumnRule).Truncates)
	c.tracker, err = columns.NewTrackers(columnsConfig, &checkpoint.columnRuleState)
	if err != nil {
		return nil, err
	}
	return c, c.parse()
}

func (c *Config) columnsConfig(server *binlog.Server) (columns.Config, error) {
	rules, err := filter.ParseColumnRules(c.Columns)
	return columns.Config{
		Rules:          rules,
		ConnectorRules: c.connectorColumnRules(),
		HashKey:        c.HashKey,
		Server:         server,
		Captures:       c.captures,
		RequestTable:   server.Name(binlog.TableName{Database: c.SchemaDatabase, Table: requests.Table}),
		Log:            c.Log,
	}, err
}

func (s *session) newColumnExclusions(stored sink.State) (*columnExclusions, error) {
	cfg, checkpoint := s.cfg, s.checkpoint
	// An added entry goes when the user removes the entry that it came from.
	maps.DeleteFunc(checkpoint.RenamedExclusions, func(_, origin string) bool {
		return !slices.Contains(cfg.ExcludeColumns, origin)
	})
	c, err := newExclusions(cfg, s.server, checkpoint)
	if err != nil {
		return nil, err
	}
	// A standby checked its rules when it started. Since then, a leader that lacked them may have passed a rename.
	if c.tracker.RulesAreNew() && stored[checkpointKey] != nil {
		faults, _, err := checkColumnRules(s.stream.Context(), cfg, s.server, stored)
		if err := cmp.Or(err, refusalOf(cfg, faults)); err != nil {
			return nil, err
		}
	}
	if c.tracker.HasRules() {
		err := c.tracker.Start(stored, departedKey, catalog.StoredDefinitions(schemaRecords(stored)), s.catalog.Definitions())
		if err != nil {
			return nil, err
		}
	}
	c.cipher, err = columns.NewCipher(cfg.HashKey)
	return c, err
}

// apply returns the table as a format is to see it, which is the same pointer if no option applies to it.
// The protection is nil unless a column rule keeps values out.
func (c *columnExclusions) apply(table *row.Table) (protection *columns.Protection, visible *row.Table, err error) {
	protection, visible, keySource := c.tracker.Protect(table)
	visible, err = c.list.Hide(visible)
	if err != nil || visible == keySource {
		return protection, visible, err
	}
	// exclude_columns keeps its columns in a primary key, and in no other key.
	visible.KeySource, err = c.list.Hide(keySource)
	if err == nil && visible.KeySource != keySource {
		for _, i := range keySource.PrimaryKey {
			visible.KeySource.Columns[i] = keySource.Columns[i]
		}
	}
	return protection, visible, err
}

// keepsValuesOut takes a table and what apply returned for it. A column that is only truncated holds no secret.
func keepsValuesOut(table *row.Table, protection *columns.Protection, visible *row.Table) bool {
	return protection != nil || !slices.EqualFunc(table.Columns, visible.Columns, func(a, b row.Column) bool { return a.Hidden == b.Hidden })
}

// treatment returns what the two options do to a column. A regex that times out counts as matching.
func (c *columnExclusions) treatment(table binlog.TableName, column string) filter.Treatment {
	for _, exclusion := range c.list {
		if matches, err := exclusion.Matches(table.Database, table.Table, column); matches || err != nil {
			return filter.Exclude
		}
	}
	return c.tracker.Treatment(table, column)
}

// follow must be given each DDL statement, with the changes that the catalogue made of it.
func (c *columnExclusions) follow(statement binlog.Statement, changes []catalog.Change) error {
	c.tracker.Follow(statement, changes)
	return c.followRenames(changes)
}

func (c *columnExclusions) parse() (err error) {
	added := slices.Sorted(maps.Keys(c.checkpoint.RenamedExclusions))
	c.list, err = filter.ParseExclusions(slices.Concat(c.cfg.ExcludeColumns, added))
	return err
}

// followRenames keeps the excluded columns of a renamed table excluded under its new name.
func (c *columnExclusions) followRenames(changes []catalog.Change) error {
	for _, change := range changes {
		from, to := change.Name, change.NewName
		if to.Table == "" {
			continue
		}
		for _, exclusion := range c.list {
			if exclusion.Covers(from.Database, from.Table) && !exclusion.Covers(to.Database, to.Table) {
				c.add(exclusion, to)
			}
		}
		// One RENAME TABLE can move a table twice, so the next change must see the new entries.
		if err := c.parse(); err != nil {
			return err
		}
	}
	return nil
}

// add stores an entry that excludes the same columns of another table.
func (c *columnExclusions) add(exclusion filter.Exclusion, table schema.Name) {
	origin, wasAdded := c.checkpoint.RenamedExclusions[exclusion.String()]
	if !wasAdded {
		origin = exclusion.String()
	}
	if c.checkpoint.RenamedExclusions == nil {
		c.checkpoint.RenamedExclusions = map[string]string{}
	}
	c.checkpoint.RenamedExclusions[exclusion.For(table.Database, table.Table)] = origin
	c.cfg.Log.Info("an entry of exclude_columns follows its table to a new name", "entry", origin, "table", table.String())
}

// fingerprint returns a short text that changes with the rules for a table's columns. It is empty if none applies.
// It is stored in checkpoints. If its text changed, an upgrade would send every table again.
func (c *columnExclusions) fingerprint(table binlog.TableName, definition *schema.Table) string {
	var excluded []string
	for _, exclusion := range c.list {
		if exclusion.Covers(table.Database, table.Table) {
			excluded = append(excluded, exclusion.String())
		}
	}
	if len(excluded) == 0 {
		return c.tracker.Fingerprint(table, definition)
	}
	slices.Sort(excluded)
	return fmt.Sprintf("-%x", xxhash.Sum64String(strings.Join(excluded, "\x00"))) + c.tracker.Fingerprint(table, definition)
}
