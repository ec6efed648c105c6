// Package owntables names the MySQL tables in which Heaviside keeps its own data.
// The tailer never sends their rows. If it did, recording a change would cause another change, without end.
package owntables

// Migrations is the table that records which migrations have run. It is in the same database as the currency table.
const Migrations = "heaviside_migrations"

// Contains reports whether a table, in any database, is one of Heaviside's own.
func Contains(table string) bool {
	switch table {
	case Migrations,
		// The updater writes these.
		"heaviside_imports", "heaviside_import_rows", "heaviside_deletions",
		// The history service writes these.
		"heaviside_changes", "heaviside_change_details", "heaviside_last_rates", "heaviside_cursor", "heaviside_indexed",
		"heaviside_published", "heaviside_quotes", "heaviside_replaced_quotes":
		return true
	default:
		return false
	}
}
