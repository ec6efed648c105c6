package migrations

import (
	"io/fs"
	"regexp"
	"testing"

	"heaviside/internal/owntables"
)

func TestEveryTableButCurrencyIsOurOwn(t *testing.T) {
	names, err := fs.Glob(files, "*.sql")
	if err != nil || len(names) == 0 {
		t.Fatalf("no migrations: %v", err)
	}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range regexp.MustCompile(`CREATE TABLE (?:IF NOT EXISTS )?(\w+)`).FindAllStringSubmatch(string(text), -1) {
			if table := found[1]; owntables.Contains(table) != (table != "currency") {
				t.Errorf("owntables.Contains(%q) is %t", table, owntables.Contains(table))
			}
		}
	}
	if owntables.Contains("heaviside_orders") {
		t.Error("a user's table counts as ours")
	}
}
