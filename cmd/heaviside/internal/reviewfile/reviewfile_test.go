package reviewfile

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"heaviside/services/text"
	"heaviside/services/text/review"
)

// A result is what came of reading a file.
type result struct {
	// reviews has "text|product|stars" for each review, and the position and cause for each that was refused.
	reviews  []string
	messages []text.Message
	// said has the notes, and the error that ended the file.
	said string
}

func read(file string, options Options) (got result) {
	options.Note = func(note string) { got.said += note + "\n" }
	err := Source(strings.NewReader(file), options)(func(message text.Message) bool {
		got.messages = append(got.messages, message)
		if message.Err != nil {
			got.reviews = append(got.reviews, fmt.Sprintf("%s: %.20v", message.Position, message.Err))
			return true
		}
		r, _ := review.Parse(message.Record.Value)
		got.reviews = append(got.reviews, fmt.Sprintf("%s|%s|%g", r.Text, r.ProductID, r.Stars))
		return true
	})
	if err != nil {
		got.said += "error: " + err.Error()
	}
	return got
}

func field(role review.Role, name string) Options {
	return Options{Options: review.Options{Fields: map[review.Role]string{role: name}}}
}

func TestEveryFormatGivesTheSameReviews(t *testing.T) {
	const (
		csv      = "Review Text,SKU,Rating\n\"Café,\n\"\"nice\"\"\",007,5\n,008,2\n"
		one, two = `{"reviewText":"Café,\n\"nice\"","sku":"007","rating":5}`, `{"sku":"008","rating":2}`
	)
	pretty := strings.NewReplacer("{", "{\n  ", `,"`, ",\n  \"", "}", "\n}")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(csv)
	var wantID string
	for _, file := range []string{
		csv, utf16, strings.ReplaceAll(csv, "é", "\xe9"), "Reviews\n[Export] of May,,\n\n" + csv + ",,\nReview Text,SKU,Rating\n",
		"sep=;\r\n;Review Text;SKU;Rating;Note;Note\r\n0;\"Café,\r\n\"\"nice\"\"\";007;5,0\r\n1;;008;2;a;b;;\r\n",
		one + "\n\n" + two, "[" + one + "," + two + "]", "[\n" + one + ",\n" + two + "\n]\n", "[" + one + "]\n[" + two + "]",
		pretty.Replace(one + "\n" + two),
		`{"message":"ok","items":[{"name":"x"}],"reviews":[` + one + "," + two + `],"next":null}`,
		`{"tags":["a"],"opinions":[` + one + "," + two + "]}",
		`{"reviews":[` + "\n" + one + "\n," + two + "]}",
		pretty.Replace(`{"response":{"data":[` + one + "," + two + "]}}"),
		`{"reviews":[` + one + "]}\n" + `{"reviews":[` + two + "]}\n",
		`{"reviews":[` + one + "," + strings.Repeat(" ", 300<<10) + two + "]}",
	} {
		got := read(file, Options{})
		if strings.Join(got.reviews, " ") != "Café,\n\"nice\"|007|5 |008|2" || strings.Contains(got.said, "error") {
			t.Errorf("%.200q gives %q, and says %s", file, got.reviews, got.said)
			continue
		}
		if id := string(got.messages[1].Record.Key); wantID == "" {
			wantID = id
		} else if id != wantID {
			t.Errorf("%.200q gives the second review another fingerprint", file)
		}
	}
}

func TestFilesAreReadOrRefusedWithTheCause(t *testing.T) {
	bare, outOfTen := Options{BareText: true}, Options{Options: review.Options{StarsOutOf: 10}}
	tooLong := strings.Repeat("x", text.MaxMessage)
	for _, c := range []struct {
		file          string
		options       Options
		reviews, said string
	}{
		{"Id,ProductId,Score,Summary,Text\n1,p,5,s,a", Options{}, "a|p|5",
			`reading CSV: text from "Text", title from "Summary", productId from "ProductId", no customerId, stars from "Score", id from "Id"`},
		{"review\nNice, cheap, light\n\"Big\" box\n\"a\nb\"", Options{}, "Nice, cheap, light||0 \"Big\" box||0 a\nb||0", "CSV"},
		{"text,stars\na, b,5\n,\nc\n,0\n" + tooLong + ",1", Options{},
			`line 2: the row has 3 cells, c||0 line 5: the review's "text"  line 6: the row is over the `, ""},
		{"text,stars\n\xe9,5", Options{}, "é||5", "Windows-1252"},
		{"text,stars\na,5\nb,\"4\nc,3", Options{}, "a||5", "error: line 3: a quotation mark"},

		{"Meinung;Nr\na;1", Options{}, "", "--field text=NAME"},
		{"Meinung;Nr\na;1", field(review.Text, "meinung"), "a||0", `text from "Meinung"`},
		{"opinion,sku,rating\na,p,5", Options{}, "", `the file has "opinion", "sku", "rating"`},
		{"sku,rating\np,5", field(review.Text, ""), "|p|5", "no text"},
		{"body,comment\na,b", Options{}, "", `could be in "body" or "comment"`},
		{"text,sku\na,p", field(review.Product, "item"), "", "--field productId=item: the file has no such field"},
		{"a,b,c\nd,review,e\nf,g,h", Options{}, "", "no CSV header"},

		{"text,score\na,4\nb,8", Options{}, "", "line 3: in \"score\", 8 is not on the scale of 1 to 5; give its scale with --stars-out-of"},
		{"text,score\na,4\nb,8\nc,1", outOfTen, "a||2 b||4 c||1", ""},
		{"text,score\na,4\nb,80", outOfTen, "", "80 is not on the scale of 1 to 10"},
		{"text,score\n" + strings.Repeat("a,4\n", 19) + "b,76", outOfTen, strings.Repeat("a||2 ", 19) + "b||0", "the first is at line 21"},
		{"text,score\na,1\nb,0", Options{}, "", "look like votes"},
		{"text,score\na,2\nb,-3", Options{}, "", "-3 is not on the scale"},
		{"rating,reviews,description\n4.5,120,a", Options{}, "", `"reviews" has numbers and not texts`},
		{"text,score\na,1.0\nb,0.0", Options{}, "", "look like votes"},
		{"text,score\n" + strings.Repeat("a,4\n", sampleLimits.Items) + "b,8", Options{}, "", "line 1002: in \"score\", 8 is not on the scale"},
		{"text,score\n" + strings.Repeat("a,3\n", 50), Options{}, strings.Repeat("a||3 ", 49) + "a||3", "none of 50 ratings is above 3"},
		{"text,stars,review_stars\na,4.5,1", Options{}, "a||1", `stars from "review_stars"`},
		{"text,score\na,1\nb,8", field(review.Stars, ""), "a||0 b||0", "no stars"},
		{"text,sku\na,p", outOfTen, "", "--stars-out-of has no effect"},
		{"text,rating\na,good\nb,5", Options{}, "a||0 b||5", "the text decides: 1; the first is at line 2"},
		{`{"text":"a","stars":4}` + "\n" + `{"text":"b","stars":80}`, Options{}, "a||0 b||0", "not taken as stars"},

		{"{oops\n" + `{"text":"a"}`, Options{}, "line 1: malformed JSON at by a||0", "JSON Lines"},
		{"# dump\n" + `{"text":"a"}`, Options{}, "line 1: malformed JSON at by a||0", "JSON Lines"},
		{`{"text":"` + tooLong + `"}` + "\n" + `{"text":"a"}`, Options{}, "line 1: the message is over  a||0", "JSON Lines"},
		{`{"text":"a","reviews":[{"text":"b"}]}`, Options{}, "a||0", "JSON Lines"},
		{`{"stars":5,"items":[{"text":"b"}]}` + "\n" + `{"text":"a"}`, Options{}, "||5 a||0", "JSON Lines"},
		{`[{"text":"a"},5,{"text":"b"},{"text":]`, Options{}, "a||0 review 2: the JSON must be one b||0", "after review 3: invalid character"},
		{`{"reviews":[{"text":"a"}`, Options{}, "a||0", "after review 1: the file ends too early"},
		{"PK\x03\x04", Options{}, "", "save it as CSV"},
		{"t\x00e\x00x\x00t\x00", bare, "", "UTF-16"},

		{"Nice, feedback, was quick\n[Edit] {sigh} bad", bare, "Nice, feedback, was quick||0 [Edit] {sigh} bad||0", ""},
		{"Review Text\nNice", bare, "Nice||0", "is left out"},
		{"May's reviews\nid;opinion;rating\n1;a;5", bare, "", "the file is CSV, with a header on line 2"},
		{"name,comment\nAda,a", bare, "", "the file is CSV"},
		{`{"text":"a"}`, bare, "", "the file is JSON"},
		{"[\n  {", bare, "", "the file is JSON"},
	} {
		got := read(c.file, c.options)
		if strings.Join(got.reviews, " ") != c.reviews || !strings.Contains(got.said, c.said) {
			t.Errorf("%.100q gives %q, and says %s", c.file, got.reviews, got.said)
		}
	}
}

func TestIDsAndOtherColumnsReachTheRecord(t *testing.T) {
	for file, want := range map[string]string{
		",id,text,Note,Note,,stars\n0,r1,a,x,y,,4": `{"Note":"x","Note_2":"y","column_1":"0","id":"r1","stars":4,"text":"a"}`,
		"id,review_id,text\np,r1,a":                `{"id":"r1","original_id":"p","review_id":"r1","text":"a"}`,
	} {
		if record := read(file, Options{}).messages[0].Record; string(record.Value) != want || string(record.Key) != "r1" {
			t.Errorf("%q gives %s under the key %s", file, record.Value, record.Key)
		}
	}
}

func TestAProductsIDHidesNoReview(t *testing.T) {
	got := read("id,text\np1,Great\np1,Great\np1,Awful\np2,Great", Options{})
	fingerprints := map[string]bool{}
	for _, message := range got.messages {
		fingerprints[string(message.Record.Headers[0].Value)] = true
	}
	if len(fingerprints) != 4 || !strings.Contains(got.said, `"id" is not taken as the id`) {
		t.Errorf("got %d fingerprints, and the notes %s", len(fingerprints), got.said)
	}
}

func TestAProductsTitleIsNotTheReviews(t *testing.T) {
	for _, c := range []struct{ header, row, last, want string }{
		{"Title,sku,text", "Moby Dick,p,%d", "Emma,q,a", ""},
		{"Title,review/summary,text", "Moby Dick,Long,%d", "Emma,Witty,a", "Long"},
		{"Title,sku,text", "Five Stars,p,%d", "Awful,p,a", "Five Stars"},
		{"Title,sku,text", "Five Stars,p,%d", "Five Stars,q,a", "Five Stars"},
		{"Title,text", "Five Stars,%d", "Awful,a", "Five Stars"},
	} {
		file := c.header + "\n"
		for i := range 6 {
			file += fmt.Sprintf(c.row, i) + "\n"
		}
		got := read(file+c.last, Options{})
		if r, _ := review.Parse(got.messages[0].Record.Value); r.Title != c.want {
			t.Errorf("%q gives the title %q, and says %s", file+c.last, r.Title, got.said)
		}
	}
}

func TestAgainSendsNoFingerprint(t *testing.T) {
	if headers := read("id,text\n1,Great", Options{Again: true}).messages[0].Record.Headers; len(headers) > 0 {
		t.Errorf("got the headers %v", headers)
	}
}

func TestAnEndlessValueIsNotHeldInMemory(t *testing.T) {
	d := newDocument(strings.NewReader(`["`))
	d.read = maxValueBytes // as if that much of the value had been read
	if _, err := d.nextArray(); err != nil {
		t.Fatal(err)
	}
	if _, err := d.yieldValues(nil); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestASlowSourceIsNotHeldUp(t *testing.T) {
	for line, bareText := range map[string]bool{`{"text":"Great"}`: false, "Great": true} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			file, writer := io.Pipe()
			defer writer.Close()
			go fmt.Fprintln(writer, line)
			var got text.Message
			err := Source(file, Options{BareText: bareText, Note: func(string) {}})(func(message text.Message) bool {
				got = message
				return false
			})
			if err != nil || !strings.Contains(string(got.Record.Value), `"text":"Great"`) {
				t.Errorf("got %s (%v)", got.Record.Value, err)
			}
		})
	}
}
