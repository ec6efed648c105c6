package decode

import (
	"encoding/json"
	"testing"
	"time"
)

type legacyItem struct {
	Base
	Name    string    `json:"name" db:"title"`
	Count   int       `json:"count,string"`
	Active  bool      `json:"active"`
	Created time.Time `json:"created_at"`
	Price   string
	Level   *float64
	Done    chan int
}

func TestJSONGivesWhatEncodingJSONDoes(t *testing.T) {
	for _, text := range []string{
		`null`, `{}`, `{"name":null,"title":"x","user_id":1,"USERID":2}`, `{"count":"5","active":true,"level":1e2}`,
		`{"created_at":"2024-03-09T09:05:00+01:00"}`, "{\"name\":\"\xff\",\"name\":\"\\ud800\"}",
	} {
		var want legacyItem
		must(t, json.Unmarshal([]byte(text), &want))
		got, err := JSON[legacyItem]([]byte(text))
		must(t, err)
		equal(t, text, got, want)
	}
}

func TestJSONAcceptsMySQLsFormats(t *testing.T) {
	morning := time.Date(2024, 3, 9, 8, 5, 0, 0, time.UTC)
	text := []byte(`{"id":7,"name":null,"title":"x","count":"5","active":1,"created_at":"2024-03-09 08:05:00","price":1.50,"user_id":1}`)
	want := legacyItem{Base: Base{ID: "7"}, Count: 5, Active: true, Created: morning, Price: "1.50"}
	got, err := JSON[legacyItem](text)
	must(t, err)
	equal(t, "struct", got, want)
	pointer, err := JSON[*legacyItem](text)
	must(t, err)
	equal(t, "pointer", pointer, &want)
	single, err := JSON[time.Time]([]byte(`"2024-03-09 08:05:00"`))
	must(t, err)
	equal(t, "single value", single, morning)

	_, err = JSON[legacyItem]([]byte(`{"active":7}`))
	refused(t, err, `column "active" has the value 7`, "legacyItem.Active (bool)")
	_, err = JSON[legacyItem]([]byte(`{"done":1}`))
	refused(t, err, "chan int")
	_, err = JSON[legacyItem]([]byte(`[1]`))
	refused(t, err, "cannot unmarshal array")
	_, err = JSON[int]([]byte(`seven`))
	refused(t, err, "invalid character")
}
