package match

import (
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		expression, record string
		want               bool
	}{
		{`pinnumber > 100`, `{"pinnumber":101}`, true},
		{`pinnumber > 100`, `{"pinnumber":100.5}`, true},
		{`pinnumber > 100`, `{"pinnumber":1e999}`, true},
		{`pinnumber > 100`, `{"pinnumber":100}`, false},
		{`pinnumber > 100`, `{"other":101}`, false},
		{`pinnumber > 100`, `{"pinnumber":null}`, false},
		{`a != 1`, `{}`, false},
		{`a not in [1, 2]`, `{}`, false},
		{`a not in [1, 2]`, `{"a":3}`, true},
		{`not (a > 1)`, `{}`, false},
		{`not (a > 1)`, `{"a":1}`, true},
		{`a > 1 or b > 1`, `{"b":2}`, true},
		{`a > 1 && b > 1`, `{"b":2}`, false},
		{`!(a > 1 && b > 1)`, `{"b":0}`, true},
		{`a.b != "x"`, `{"a":{}}`, false},
		{`a.b != "x"`, `{"a":{"b":"y"}}`, true},
		{`a == nil`, `{}`, true},
		{`(a ?? 5) > 1`, `{}`, true},
		{`count > 1 and type == "x" and len(tags) == 1`, `{"count":2,"type":"x","tags":[0]}`, true},
		{`any(items, .price % 2 == 1)`, `{"items":[{"price":2},{"price":3}]}`, true},
		{`id == 9007199254740993`, `{"id":9007199254740992}`, false},
		{`$env["pin number"] != 1`, `{"pin number":2}`, true},
		{`$env["pin number"] != 1`, `{}`, false},
		{`let n = a * 2; n > 3`, `{"a":2}`, true},
		{`name matches "^a\\d"`, `{"name":"a1"}`, true},
		{`active`, `{"active":true}`, true},
	} {
		compiled, err := Compile(c.expression)
		if err != nil {
			t.Error(err)
			continue
		}
		if got, err := compiled.Matches([]byte(c.record)); got != c.want || err != nil {
			t.Errorf("%s on %s = %t, %v; want %t", c.expression, c.record, got, err, c.want)
		}
	}
}

func TestAFieldOfTheWrongTypeIsAnError(t *testing.T) {
	for _, expression := range []string{`pinnumber > 100`, `pinnumber`} {
		compiled, err := Compile(expression)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := compiled.Matches([]byte(`{"pinnumber":"150"}`)); got || err == nil {
			t.Errorf("%s on a string = %t, %v", expression, got, err)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for _, expression := range []string{``, `a >`, `1 + 2`, `a > 1 and "x"`, `nosuch(a)`, `a = 1`} {
		if _, err := Compile(expression); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("Compile(%q) gave %v, want an error of one line", expression, err)
		}
	}
}
