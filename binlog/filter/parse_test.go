package filter

import (
	"strings"
	"testing"

	"heaviside/binlog/format"
	"heaviside/test/rowtest"
)

// invalidFilters maps a filter to a part of the error that it must give.
var invalidFilters = map[string]string{
	"shop.*":                       `character 1 ("shop.*"): expected include, exclude or blacklist`,
	"include shop.*":               "character 9",
	"include: shop":                "at the end: expected '.'",
	"include: é.log*":              `character 12 ("log*"): * stands only alone`,
	"include: *log.a":              "* stands only alone",
	"include: a.b, c.d":            `character 15 ("c.d")`,
	"include: a.b$c":               "needs quotes",
	"include: a.b.c = -1":          "expected a value",
	"include: a.b.c = 1.5":         "character 19",
	"include: a.b.'c' = 1":         "expected a column name",
	"include: a.b.c":               "expected '='",
	"include: 'a.b":                "closing ' is missing",
	`include: a./b\/`:              "closing / is missing",
	"include: a./(b/":              "missing closing )",
	"include: a./[a-z&&[^b]]/":     "intersections",
	`include: a./\h/`:              `\h is not supported`,
	`include: a./\p{javaDigit}/`:   "javaDigit",
	"include: a./(a{1000}){1000}/": "repeat count",
}

func TestParseErrorsSayWhereAndWhy(t *testing.T) {
	check := func(text, want string) {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range invalidFilters {
		check(text, want)
	}
	check("include: a./"+strings.Repeat("(", 5000)+"/", "nest at most")
	check(strings.Repeat(" ", maxFilterLength+1), "longer than")
}

func FuzzParse(f *testing.F) {
	for text := range tableRules {
		f.Add(text)
	}
	for text := range invalidFilters {
		f.Add(text)
	}
	change := format.Change{After: rowtest.Image(f, regionTable, 7, "eu", nil)}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "filter: ") {
				t.Fatalf("the error does not name the filter: %v", err)
			}
			return
		}
		if again := mustParse(t, filter.String()); len(again.rules) != len(filter.rules) {
			t.Fatalf("%q reads back differently", filter)
		}
		if passed, _ := filter.Table(regionTable).Match(&change); passed && !filter.MayInclude("shop", "item") {
			t.Fatal("a row passed from a table that may not be included")
		}
	})
}
