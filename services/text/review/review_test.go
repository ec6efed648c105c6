package review

import (
	"fmt"
	"strings"
	"testing"

	"heaviside/services/text/jsonobject"
)

func read(t *testing.T, data string, options Options) *Review {
	t.Helper()
	object, err := jsonobject.Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	r, err := Read(object, options)
	if err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return r
}

func parts(r *Review) string {
	return fmt.Sprintf("%s|%s|%s|%s|%g|%s", r.Text, r.Title, r.ProductID, r.CustomerID, r.Stars, r.ID)
}

// The pipeline reads a review again with no options, and must find what the sender chose.
func TestPartsAreFoundAndSurviveASecondReading(t *testing.T) {
	type fields = map[Role]string
	for _, c := range []struct {
		in      string
		options Options
		want    string
	}{
		{`{"reviewText":"a","summary":"b","asin":"p","reviewerID":"c","reviewerName":"n","overall":4.0}`, Options{}, "a|b|p|c|4|"},
		{`{"Id":7,"ProductId":"p","UserId":"c","ProfileName":"n","Score":"2","Summary":"b","Text":"a"}`, Options{}, "a|b|p|c|2|7"},
		{`{"Review Text":"a","Clothing ID":"767","Rating":"5","Title":""}`, Options{}, "a||767||5|"},
		{`{"body":"a","product_id":"","product_handle":"p","reviewer_email":"c"}`, Options{}, "a||p|c|0|"},
		{`{"comment_ID":"7","comment_post_ID":"p","comment_author":"c","comment_content":"a"}`, Options{}, "a||p|c|0|7"},
		{`{"review":{"text":"a","title":"b"},"consumer":{"id":"c"},"product":{"id":1}}`, Options{}, "a|b|1|c|0|"},
		{`{"text":"a","reviewText":"b","productId":null,"sku":"p"}`, Options{}, "a||||0|"},
		{`{"reviewText":"","comment":"the shop's answer","stars":"4/5"}`, Options{}, "||||4|"},
		{`{"text":"a","id":{"$oid":"x"},"product_id":[1],"sku":"` + strings.Repeat("x", 300) + `","stars":9}`, Options{}, "a||||0|"},
		{`{"text":"b","opinion":"a","id":"p"}`, Options{Fields: fields{Text: "opinion", Product: "id", ID: ""}}, "a||p||0|"},
		{`{"text":"b","summary":"a"}`, Options{Fields: fields{Text: "summary", Title: "text"}}, "a|b|||0|"},
		{`{"text":"a","Title":"A Book","review/summary":"b"}`, Options{Fields: fields{Title: "review/summary"}}, "a|b|||0|"},
		{`{"text":"a","score":1,"sku":"p","review_id":"7"}`, Options{Fields: fields{Stars: "", Product: "", ID: ""}}, "a||||0|"},
		{`{"text":"a","stars":4}`, Options{StarsOutOf: 10}, "a||||2|"},
		{`{"text":"a","rating":4}`, Options{StarsOutOf: 3}, "a||||0|"},
	} {
		r := read(t, c.in, c.options)
		again := read(t, string(r.JSON()), Options{})
		if parts(r) != c.want || parts(again) != c.want {
			t.Errorf("%s gives %s, and then %s from %s; want %s", c.in, parts(r), parts(again), r.JSON(), c.want)
		}
	}
}

func TestNothingThatWasSentIsLost(t *testing.T) {
	r := read(t, `{"text":"b","original_text":"c","opinion":"a","id":[ 1 ],"stars":4,"n":1.50}`,
		Options{Fields: map[Role]string{Text: "opinion"}, StarsOutOf: 10})
	r.EnsureID("new")
	const want = `{"id":"new","n":1.50,"original_id":[1],"original_original_text":"b","original_stars":4,"original_text":"c","stars":2,"text":"a"}`
	if got := string(r.JSON()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhichRowsOfALaterFileAreNew(t *testing.T) {
	long := func(name string) string { return `{"text":"` + strings.Repeat(name, shortBytes) + `"}` }
	const great = `{"text":"Great"}`
	for name, c := range map[string]struct {
		first, second []string
		// want has a letter for each row of both files: n for a new fingerprint, and r for a repeat.
		want string
	}{
		"equal rows":           {[]string{great, great, long("a"), long("a")}, []string{great, great, long("a"), long("a"), long("a")}, "nnnnrrrrn"},
		"newer rows on top":    {[]string{long("a"), great}, []string{long("b"), great, long("a"), great}, "nnnnrr"},
		"another file's Great": {[]string{long("a"), great}, []string{long("b"), great}, "nnnn"},
		"a known customer":     {[]string{long("a"), `{"text":"Great","user":"x"}`}, []string{`{"text":"Great","user":"x"}`}, "nnr"},
		"anonymous":            {[]string{long("a"), `{"text":"Great","user":"Anonymous"}`}, []string{`{"text":"Great","user":"Anonymous"}`}, "nnn"},
		"ids and votes":        {[]string{`{"id":1,"text":"Great","votes":0}`}, []string{`{"id":2,"text":"Great"}`, `{"id":"1","body":"Great ","votes":3}`}, "nnr"},
		"row numbers":          {[]string{`{"id":1,"text":"Great"}`}, []string{`{"id":1,"text":"Good"}`, `{"id":1,"text":"Great","date":"May 1"}`}, "nnn"},
	} {
		seen := map[Fingerprint]bool{}
		got := ""
		for _, file := range [][]string{c.first, c.second} {
			var sequence Sequence
			for _, row := range file {
				fingerprint := sequence.Next(read(t, row, Options{}))
				got += map[bool]string{false: "n", true: "r"}[seen[fingerprint]]
				seen[fingerprint] = true
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAFullSequenceStartsAgainAndLosesNothing(t *testing.T) {
	var sequence Sequence
	r := read(t, `{"text":"Great","user":"x"}`, Options{})
	first := sequence.Next(r)
	for key := uint64(0); len(sequence.occurrences) < maxOccurrences; key++ {
		sequence.occurrences[key] = 1
	}
	if sequence.Next(r) == first || len(sequence.occurrences) != 1 {
		t.Errorf("the row was taken for the first, or %d rows are remembered", len(sequence.occurrences))
	}
}

func TestRequestFingerprints(t *testing.T) {
	anyones, own := read(t, `{"text":"Great"}`, Options{}), read(t, `{"text":"Great","id":"r1"}`, Options{})
	if anyones.RequestFingerprint("") != (Fingerprint{}) {
		t.Error("a review with no id and no key has a fingerprint")
	}
	if anyones.RequestFingerprint("k") == read(t, `{"text":"Awful"}`, Options{}).RequestFingerprint("k") {
		t.Error("a key that is used again hides another review")
	}
	if own.RequestFingerprint("") != new(Sequence).Next(own) {
		t.Error("a review with an id has another fingerprint in a file")
	}
	// Stored fingerprints must stay valid through an upgrade.
	if got := fmt.Sprintf("%x", own.RequestFingerprint("")); got != "8d8fde912c44c78fba9e35f6959263e6" {
		t.Errorf("the fingerprint is now %s", got)
	}
}
