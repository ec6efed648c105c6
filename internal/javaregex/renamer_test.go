package javaregex

import (
	"errors"
	"strings"
	"testing"
)

func TestRenamerFollowsJava(t *testing.T) {
	for _, c := range []struct{ expr, replacement, name, want string }{
		{`(.*)\.shard\d+\.(.*)`, "$1.all.$2", "p.shard12.item", "p.all.item"},
		{`shard`, "x", "p.shard", "p.shard"},
		{`(?<kind>.*)`, "out.${kind}_v1", "order", "out.order_v1"},
		{`(a)(b)`, "$12$0$2x", "ab", "a2abbx"},
		{`(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)`, "$10$11", "abcdefghij", "ja1"},
		{`(a)|(b)`, "[$1|$2]", "b", "[|b]"},
		{`.*`, `\$1\\\é`, "a", `$1\é`},
		{`p\.(.+?)`, "<$1>", "p.item", "<i>tem"},
		{`\Qa.b\E(.*)`, "$1", "a.bc", "c"},
		// These need the backtracking engine.
		{`(?<first>é.)(?!x)(.)(z)?(?<last>.)`, "$4$3$2$1${first}", "éabc", "cbéaéa"},
		{`(?<first>.)(.)\1`, "$2", "aba", "b"},
		{`(?!p).*`, "x", "p.item", "p.item"},
	} {
		renamer, err := NewRenamer(c.expr, c.replacement)
		if err != nil {
			t.Fatalf("%s: %v", c.expr, err)
		}
		if got, matched, err := renamer.Rename(c.name); got != c.want || matched != (c.want != c.name) || err != nil {
			t.Errorf("%s to %s: got %q, %v, %v, want %q", c.expr, c.replacement, got, matched, err, c.want)
		}
	}
}

func TestRenamerRefusesWhatJavaThrowsAt(t *testing.T) {
	for replacement, want := range map[string]string{
		"$2": "no group 2", "${b}": `no group named "b"`, "x$": "lone $", `x\`: `lone \`,
		"$a": "must start a reference", "${a": "must start a reference", "${1}": "must start a reference", "${}": "must start a reference",
	} {
		if _, err := NewRenamer(`(?<a>.*)`, replacement); !errors.Is(err, ErrReplacement) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", replacement, err, want)
		}
	}
}
