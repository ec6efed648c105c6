package onlineddl

import "testing"

func TestIsCopyOf(t *testing.T) {
	for _, test := range []struct {
		table, original string
		want            bool
	}{
		{"_staff_gho", "staff", true},
		{"__staff_new", "staff", true},
		{"staff_new", "staff", true},
		{"_Staff_GHO", "sTaff", true},
		{"__staff_gho", "_staff", true},
		{"_staff_2026_del", "staff", true},
		{"staff", "staff", false},
		{"staff_old", "staff", false},
		{"_staffer_gho", "staff", false},
	} {
		if got := IsCopyOf(test.table, test.original); got != test.want {
			t.Errorf("IsCopyOf(%q, %q) = %t", test.table, test.original, got)
		}
	}
}

func TestOriginalOf(t *testing.T) {
	for table, want := range map[string]string{
		"_orders_gho":      "orders",
		"__orders_new":     "orders",
		"Orders_new":       "Orders",
		"_order_items_gho": "order_items",
		"order_items":      "",
		"_orders":          "",
		"_new":             "",
		"":                 "",
	} {
		if got, isCopy := OriginalOf(table); got != want || isCopy != (want != "") {
			t.Errorf("OriginalOf(%q) = %q, %t; want %q", table, got, isCopy, want)
		}
	}
}
