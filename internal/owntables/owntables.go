// Package owntables names the MySQL tables in which Heaviside keeps its own data.
// The tailer never sends their rows: the history of a change would be a change in its turn.
package owntables

// Migrations records, beside the currency table, which migrations have run.
const Migrations = "heaviside_migrations"

// Contains reports whether a table, in any database, is one of Heaviside's own.
func Contains(table string) bool {
	switch table {
	case Migrations, "heaviside_changes", "heaviside_last_rates", "heaviside_cursor", "heaviside_published", "heaviside_indexed":
		return true
	default:
		return false
	}
}
