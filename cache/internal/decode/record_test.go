package decode

import (
	"testing"
	"time"

	"heaviside/test/rowtest"
)

func TestBothRoutesFillTheSameStruct(t *testing.T) {
	type key struct {
		SKU     string
		OrderID int
	}
	type line struct {
		OrderID   int64
		CreatedAt time.Time
		Paid      bool
		Note      *string
	}
	d, err := New[key, line]()
	if err != nil {
		t.Fatal(err)
	}
	shape := rowtest.ShopTable("line", []int{0, 1}, rowtest.IntColumn("order_id"), rowtest.TextColumn("sku"),
		rowtest.TextColumn("created_at"), rowtest.IntColumn("paid"), rowtest.TextColumn("note"))
	img := rowtest.Image(t, shape, 7, "a", "2024-03-09 08:05:00", 1, nil)
	record := []byte(`{"order_id":7,"sku":"a","created_at":"2024-03-09 08:05:00","paid":1}`)
	wantKey, want := key{"a", 7}, line{7, time.Date(2024, 3, 9, 8, 5, 0, 0, time.UTC), true, nil}

	var gotKey key
	var fromImage, fromRecord line
	if err := d.ImageKey(shape, img, &gotKey); err != nil || gotKey != wantKey {
		t.Errorf("ImageKey: %v, %v", gotKey, err)
	}
	if err := d.Image(shape, img, &fromImage); err != nil || fromImage != want {
		t.Errorf("Image: %v, %v", fromImage, err)
	}
	if gotKey, err := d.RecordKey([]byte(`[7,"a"]`), record); err != nil || gotKey != wantKey {
		t.Errorf("RecordKey: %v, %v", gotKey, err)
	}
	if err := d.Record(record, &fromRecord); err != nil || fromRecord != want {
		t.Errorf("Record: %v, %v", fromRecord, err)
	}
}
