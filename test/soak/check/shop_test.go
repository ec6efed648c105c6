package check

import (
	"maps"
	"slices"
	"testing"
)

// shopOf returns a shop with one customer, who has one account, one line and one note. A customer of 0 has no rows but the note.
func shopOf(customer int64) Shop {
	if customer == 0 {
		return Shop{Notes: {{Key: [2]int64{6}, Value: 4}}}
	}
	return Shop{
		Customers: {{Key: [2]int64{customer}, Customer: customer, Value: 1}},
		Accounts:  {{Key: [2]int64{customer, 1}, Customer: customer, Account: 1, Value: 2}},
		Lines:     {{Key: [2]int64{5}, Customer: customer, Account: 1, Value: 3}},
		Notes:     {{Key: [2]int64{6}, Customer: customer, Account: 1, Value: 4}},
	}
}

func statesOf(shops ...Shop) (states []ShopState) {
	for _, shop := range shops {
		states = append(states, shop.State())
	}
	return states
}

func TestPlantedFaultsInTheShopAreCaught(t *testing.T) {
	// The customer's key goes from 7 to 8, back, and to 9. Then the customer is deleted.
	seven, eight, nine, deleted := shopOf(7), shopOf(8), shopOf(9), shopOf(0)
	with := func(shop Shop, table int, rows ...ShopRow) Shop {
		shop[table] = rows
		return shop
	}
	underOldKey := with(eight, Accounts, ShopRow{Key: [2]int64{7, 1}, Customer: 8, Account: 1, Value: 2})
	for name, c := range map[string]struct {
		seen                    []Shop
		wantMirrors, wantDirect []Kind
	}{
		"every state":    {[]Shop{seven, eight, seven, nine, deleted}, nil, nil},
		"skipped states": {[]Shop{eight, deleted}, nil, nil},
		"a child ahead of its parent": {
			[]Shop{seven, with(seven, Lines, eight[Lines]...), deleted}, nil, []Kind{Orphan, MixedStates},
		},
		"a child that is deleted ahead of its parent": {[]Shop{with(nine, Lines), deleted}, nil, []Kind{MixedStates}},
		"half a snapshot": {
			[]Shop{with(eight, Notes), deleted}, []Kind{PartialTransaction}, []Kind{PartialTransaction, MixedStates},
		},
		"a row under its old key": {
			[]Shop{underOldKey, deleted}, []Kind{PartialTransaction}, []Kind{PartialTransaction, MixedStates},
		},
		"an old and a new row together": {
			[]Shop{with(eight, Accounts, seven[Accounts][0], eight[Accounts][0]), deleted},
			[]Kind{PartialTransaction}, []Kind{Orphan, PartialTransaction, MixedStates},
		},
		"a missed delete on the second level": {
			[]Shop{nine, with(deleted, Lines, nine[Lines]...)}, []Kind{FinalMismatch}, []Kind{Orphan, FinalMismatch, MixedStates},
		},
		"a missed SET NULL": {
			[]Shop{nine, with(deleted, Notes, nine[Notes]...)}, []Kind{FinalMismatch}, []Kind{Orphan, FinalMismatch, MixedStates},
		},
		"a step backwards":             {[]Shop{nine, eight, deleted}, []Kind{Backwards}, []Kind{Backwards}},
		"a state that recurs too much": {[]Shop{eight, seven, eight, deleted}, []Kind{Backwards}, []Kind{Backwards}},
		"a stale program":              {[]Shop{seven, nine}, []Kind{FinalMismatch}, []Kind{FinalMismatch}},
		"a silent program":             {nil, []Kind{FinalMismatch}, []Kind{FinalMismatch}},
	} {
		for acrossTables, want := range map[bool][]Kind{false: c.wantMirrors, true: c.wantDirect} {
			run := cleanRun()
			run.Shop = ShopRun{
				History: statesOf(seven, eight, seven, nine, deleted), Final: deleted.State(),
				Programs: []Program{{Name: "program", AcrossTables: acrossTables, Seen: statesOf(c.seen...)}},
			}
			if found := Check(run); !slices.Equal(slices.Sorted(maps.Keys(found)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s, across tables %t: found %v, want %v", name, acrossTables, found, want)
			}
		}
	}
	for name, shop := range map[string]ShopRun{
		"an unrecorded commit": {History: statesOf(seven), Final: eight.State()},
		"an orphan in MySQL":   {History: statesOf(with(seven, Customers), eight), Final: eight.State()},
	} {
		run := cleanRun()
		run.Shop = shop
		if found := Check(run); found[InconsistentRecord].Count != 1 {
			t.Errorf("%s: found %v", name, found)
		}
	}
}
