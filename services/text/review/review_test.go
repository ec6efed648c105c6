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
		{`{"review":{"text":"a","title":"A Book"}}`, Options{Fields: fields{Title: ""}}, "a||||0|"},
		{`{"text":"a","score":1,"sku":"p","review_id":"7"}`, Options{Fields: fields{Stars: "", Product: "", ID: ""}}, "a||||0|"},
		{`{"text":"a","stars":4}`, Options{StarsOutOf: 10}, "a||||2|"},
		{`{"reviewBody":"a","reviewRating":{"ratingValue":"4","bestRating":10}}`, Options{}, "a||||2|"},
		{`{"text":"a","rating":{"value":80,"max":100}}`, Options{}, "a||||4|"},
		{`{"text":"a","rating":0,"max_rating":10}`, Options{}, "a||||0|"},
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
	r.SetID("new")
	const want = `{"id":"new","n":1.50,"original_id":[1],"original_original_text":"b","original_stars":4,"original_text":"c","stars":2,"text":"a"}`
	if got := string(r.JSON()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhichRowsOfALaterFileAreNew(t *testing.T) {
	long := func(name string) string { return `{"text":"` + strings.Repeat(name, shortBytes) + `"}` }
	const great, guest = `{"text":"Great"}`, `{"text":"Great","sku":"p","user":"Anonymous"}`
	for name, c := range map[string]struct {
		first, second []string
		// want has a letter for each row of both files: n for a new fingerprint, and r for a repeat.
		want string
	}{
		"equal rows":           {[]string{great, great, long("a"), long("a")}, []string{great, great, long("a"), long("a"), long("a")}, "nnnnrrrrn"},
		"newer rows on top":    {[]string{long("a"), great}, []string{long("b"), great, long("a"), great}, "nnnnrr"},
		"another file's Great": {[]string{long("a"), great}, []string{long("b"), great}, "nnnn"},
		"a known customer":     {[]string{long("a"), `{"text":"Great","user":"x","sku":"p"}`}, []string{`{"text":"Great","user":"x","sku":"p"}`}, "nnr"},
		"only a first name":    {[]string{long("a"), `{"text":"Great","user":"Jo"}`}, []string{`{"text":"Great","user":"Jo"}`}, "nnn"},
		"anonymous":            {[]string{long("a"), guest}, []string{guest}, "nnn"},
		"no real id":           {[]string{`{"id":"NULL","text":"Great"}`, `{"id":"NULL","text":"Great"}`}, nil, "nn"},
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

func TestWhichReviewsOfTwoFilesAreTheSame(t *testing.T) {
	const stock = `"text":"Excellent seller, fast delivery, item exactly as described.",`
	for _, c := range []struct {
		both, first, second string
		isSame              bool
	}{
		{stock, `"date":"2024-01-09"`, `"date":"2024-02-09"`, false},
		{stock, `"time":1704758400`, `"time":1707436800`, false},
		{stock, `"Order Number":1001`, `"Order Number":1002`, false},
		{`"text":"Great",`, `"Name":"Ann"`, `"Name":"Bob"`, false},
		{`"text":"Great","user_id":0,`, `"email":"a@example.com"`, `"email":"b@example.com"`, false},
		{`"text":"Great","sku":"p",`, `"date":"2024-03-05"`, `"date":"2024-05-03"`, false},
		{`"text":"Great","sku":"p",`, `"date":"2024-03-05 10:00"`, `"date":"2024-03-05 11:00"`, false},
		{`"text":"Great","id":1,"title":"` + strings.Repeat("t", shortBytes) + `",`, `"date":"2024-01-09"`, `"date":"2024-02-09"`, false},

		{stock, `"date":"2024-03-05T14:22:10Z"`, `"date":"05/03/2024 14:22"`, true},
		{stock, `"date":"Tuesday, March 5, 2024"`, `"date":"5-Mar-24"`, true},
		{stock, `"date":"2 weeks ago"`, `"date":"a month ago"`, true},
		{stock + `"id":"r1",`, `"date":"2024-03-05"`, `"name":"Ann"`, true},
		{`"text":"Great","id":"r1",`, `"date":"2024-03-05 14:22:10"`, `"date":"3/5/24 2:22 PM"`, true},
		{`"text":"Great","user":"x",`, `"date":"2024-03-05 14:22:10","order":7`, `"date":"05.03.2024 14:22","order":"7"`, true},
		{``, `"text":"Good.\r\nCheap.\u200e"`, `"text":"Good.\nCheap."`, true},
	} {
		first, second := read(t, "{"+c.both+c.first+"}", Options{}), read(t, "{"+c.both+c.second+"}", Options{})
		if got := new(Sequence).Next(first) == new(Sequence).Next(second); got != c.isSame {
			t.Errorf("with %s, %s and %s are the same: %t", c.both, c.first, c.second, got)
		}
	}
	const book = `{"text":"Great","title":"A Book"}`
	if read(t, book, Options{}).identity() != read(t, book, Options{Fields: map[Role]string{Title: ""}}).identity() {
		t.Error("ruling out a title makes another review")
	}
}

func TestAFullSequenceStartsAgainAndLosesNothing(t *testing.T) {
	var sequence Sequence
	r := read(t, `{"text":"Great","user":"x","sku":"p"}`, Options{})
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
	if read(t, `{"text":"Great","id":0}`, Options{}).RequestFingerprint("") != (Fingerprint{}) {
		t.Error("a client that leaves its id at 0 has all of its equal reviews counted as one")
	}
	if anyones.RequestFingerprint("k") != read(t, `{"text":"Great","timestamp":1704758400}`, Options{}).RequestFingerprint("k") {
		t.Error("a retry with a new time is another review")
	}
	if own.RequestFingerprint("") != new(Sequence).Next(own) {
		t.Error("a review with an id has another fingerprint in a file")
	}
	// Stored fingerprints must stay valid through an upgrade.
	if got := fmt.Sprintf("%x", own.RequestFingerprint("")); got != "ec61410695a104664103f9eb274d6313" {
		t.Errorf("the fingerprint is now %s", got)
	}
}
