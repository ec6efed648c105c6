package binlog

import (
	"fmt"
	"math"
	"testing"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

func TestGTIDTexts(t *testing.T) {
	const sourceText = "96977e70-085c-11f2-baf7-02fc00000001"
	source := uuid.MustParse(sourceText)
	var texts gtidTexts
	for _, c := range []struct {
		id   gtid
		want string
	}{
		{gtid{number: 1}, "00000000-0000-0000-0000-000000000000:1"},
		{gtid{}, ""},
		{gtid{source: source, number: math.MaxUint64}, sourceText + ":18446744073709551615"},
		{gtid{source: source, tag: gomysql.NewTag("night"), number: 7}, sourceText + ":night:7"},
		{gtid{mariadb: true, domain: 3, server: 1, number: 9}, "3-1-9"},
		{gtid{mariadb: true, domain: 3, server: 2, number: 10}, "3-2-10"},
	} {
		if got := texts.of(c.id); got != c.want {
			t.Errorf("got %q; want %q", got, c.want)
		}
	}

	// These fill several blocks, and none may change once it has been returned.
	kept := make([]string, 1000)
	allocations := testing.AllocsPerRun(1, func() {
		for i := range kept {
			kept[i] = texts.of(gtid{source: source, number: uint64(i + 1)})
		}
	})
	if allocations > 10 {
		t.Errorf("%v allocations for %d GTIDs", allocations, len(kept))
	}
	for i, got := range kept {
		if want := fmt.Sprint(sourceText, ":", i+1); got != want {
			t.Fatalf("got %q; want %q", got, want)
		}
	}
}
