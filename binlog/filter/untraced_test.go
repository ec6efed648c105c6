package filter

import "testing"

func TestIncludesNothing(t *testing.T) {
	for rules, want := range map[string]bool{
		"":                                  false,
		"exclude: *.*":                      true,
		"include: a.t, exclude: *.*":        true,
		"blacklist: *.*, include: a.t":      true,
		"exclude: *.*, blacklist: a.t":      true,
		"exclude: a.*":                      false,
		"exclude: *.*.id = 1":               false,
		"exclude: *.*, include: a.t":        false,
		"exclude: *.*, include: *.*.id = 1": false,
	} {
		filter, err := Parse(rules)
		if err != nil {
			t.Fatal(err)
		}
		if got := filter.IncludesNothing(); got != want {
			t.Errorf("%q: got %t, want %t", rules, got, want)
		}
	}
}
