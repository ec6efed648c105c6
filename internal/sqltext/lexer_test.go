package sqltext

import (
	"slices"
	"strings"
	"testing"
)

// describeTokens writes a quoted name as <name>, and puts a ^ before a word that cannot be a keyword.
func describeTokens(tokens Tokens) string {
	var parts []string
	for _, token := range tokens {
		switch {
		case token.Kind == QuotedName:
			parts = append(parts, "<"+token.Text+">")
		case token.Qualified:
			parts = append(parts, "^"+token.Text)
		default:
			parts = append(parts, token.Text)
		}
	}
	return strings.Join(parts, " ")
}

func TestTokenize(t *testing.T) {
	mysql, mariaDB := Dialect{}, Dialect{MariaDB: true}
	for _, test := range []struct {
		dialect   Dialect
		sql, want string
	}{
		{mysql, "", ""},
		{mysql, "a\t$b,größe_1(2);;", "a $b , größe_1 ( 2 )"},

		// Comments.
		{mysql, "a # b\nc -- d\ne /* f */ g --", "a c e g"},
		{mysql, "1--1", "1 - - 1"},
		{mysql, "a /*/ b */ c /* unclosed", "a c"},
		{mysql, "2*/* b */3", "2 * 3"},

		// Version comments.
		{mysql, "/*!50100 a*/b /*! c /* d */ e */ /*!100500f */", "a b c e f"},
		{mysql, "/*!12t */", "12t"},
		{mysql, "/*M!100100 a */ b", "b"},
		{mariaDB, "/*M!100100 a */ b", "a b"},

		// Strings and quoted names.
		{mysql, `'a''b' "c\"d" '/* e */'`, `'a''b' "c\"d" '/* e */'`},
		{mysql, `'a\' b'c`, `'a\' b' c`},
		{Dialect{Mode: ModeNoBackslashEscapes}, `'a\'b`, `'a\' b`},
		{mysql, "`a``b` `c\\`d `unclosed", "<a`b> <c\\> d <unclosed>"},
		{Dialect{Mode: ModeANSIQuotes}, `"a""b" "c\"d`, `<a"b> <c\> d`},
		{Dialect{Mode: ModeMSSQL, MariaDB: true}, "[a b]]c]", "<a b]c>"},
		{Dialect{Mode: ModeMSSQL}, "[a]", "[ a ]"},

		// A word beside a dot or after an @ is a name, unless the dot is a decimal point.
		{mysql, "table.select from", "^table . ^select from"},
		{mysql, "`a` . from to .b", "<a> . ^from to . ^b"},
		{mysql, "@update u@'h'", "@ ^update u @ ^'h'"},
		{mysql, "1.5 1. select", "1 . 5 1 . select"},
		{mysql, "a.1.select", "^a . ^1 . ^select"},
	} {
		if got := describeTokens(Tokenize(test.sql, test.dialect)); got != test.want {
			t.Errorf("%q in %+v: got %q, want %q", test.sql, test.dialect, got, test.want)
		}
	}
}

func TestOnlyUnquotedWordsAreKeywords(t *testing.T) {
	var got []bool
	for _, token := range Fragment("select `select` 'select' a.select") {
		got = append(got, token.Is("FROM", "SELECT"))
	}
	if want := []bool{true, false, false, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTokensTurnBackIntoSQL(t *testing.T) {
	const sql, want = `"a` + "`" + `b"/**/x'41' 1.5 c/**/d`, "`a``b` x'41' 1.5 c d"
	if got := Tokenize(sql, Dialect{Mode: ModeANSIQuotes}).String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTokensStepOverParentheses(t *testing.T) {
	expect := func(got Tokens, want string) {
		t.Helper()
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	tokens := Fragment("if exists (a, (order by)) d.t.c, t.order by, order by (x")
	if tokens.Accept("IF NOT EXISTS") || !tokens.Accept("NOT", "IF EXISTS") {
		t.Fatal("Accept must match whole phrases")
	}
	before, from := tokens.Cut("ORDER BY")
	expect(before, "(a, (order by) ) d.t.c, t.order by,")
	expect(from, "order by (x")
	expect(tokens.Take().Inside(), "a, (order by)")
	expect(Tokens{tokens.TakeName()}, "`c`")
	expect(tokens.MapItems(func(item Tokens) Tokens { return item[:min(len(item), 1)] }), "t , order")
}
