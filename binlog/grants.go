package binlog

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// account returns the current account, quoted for a GRANT statement.
func (s *Server) account(ctx context.Context) (string, error) {
	user, err := query(ctx, s.DB, "SELECT CURRENT_USER()")
	if err != nil {
		return "", err
	}
	at := strings.LastIndexByte(user[0][0], '@')
	return Quote(user[0][0][:at]) + "@" + Quote(user[0][0][at+1:]), nil
}

// grants is the output of SHOW GRANTS, which includes the active roles'. It is for
// the privileges that cannot be tried: without them the server shows nothing, and gives no error.
type grants [][]string

// allow reports whether the account has a privilege on a table, or with the zero name on everything.
func (g grants) allow(privilege string, table TableName) (allowed bool) {
	for _, line := range g {
		w := splitWords(line[0], modeANSIQuotes)
		gives := slices.ContainsFunc(w.after(1).before("ON").clauses(), func(p words) bool {
			return p.is("ALL") || len(p) == 1 && p.is(privilege)
		})
		if !gives || !w.from("ON").after(1).covers(table) {
			continue
		}
		if w.is("REVOKE") {
			return false
		}
		allowed = true
	}
	return allowed
}

// databaseWildcards turns a grant's database, after [regexp.QuoteMeta], into a regular expression.
var databaseWildcards = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

// covers reads the *.*, database.* or database.table of a grant.
func (w words) covers(table TableName) bool {
	switch {
	case !w.after(1).is(".") || len(w) < 3:
		return false
	case w.is("*"):
		return true
	case w[2:].is("*"):
		matches, _ := regexp.MatchString("^"+databaseWildcards.Replace(regexp.QuoteMeta(w[0].text))+"$", table.Database)
		return matches && table.Database != ""
	default:
		return table == TableName{w[0].text, w[2].text}
	}
}
