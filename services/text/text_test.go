package text

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"heaviside/internal/web"
	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/match"
)

func TestUpper(t *testing.T) {
	if got := upper("Straße, café 1"); got != "STRASSE, CAFÉ 1" {
		t.Errorf("got %q", got)
	}
}

func TestFilterJSON(t *testing.T) {
	expression, err := match.Compile(DefaultExpression)
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{
		`{ "z":1.50, "pinnumber" : 101 }`: "kept", `{"pinnumber":100}`: "dropped", `{}`: "dropped",
		`{"pinnumber":101} x`: "refused", `[101]`: "refused", `null`: "refused", `{"pinnumber":"x"}`: "refused",
	} {
		task := pipeline.NewTask[pipeline.None](0)
		got := "dropped"
		if err := filterJSON(expression, "out")(task, pipeline.Record{Key: []byte("k"), Value: []byte(value)}); err != nil {
			got = "refused"
		}
		for _, r := range task.Emitted() {
			got = "kept"
			if string(r.Value) != value || string(r.Key) != "k" {
				got = "changed"
			}
		}
		if got != want {
			t.Errorf("%s was %s, want %s", value, got, want)
		}
	}
}

func TestCountWords(t *testing.T) {
	task := pipeline.NewTask[pipeline.None](0)
	counter := newWordCounter(wordRepartition("by-word").NewCombiner(task))
	for text, wantRefused := range map[string]bool{
		"To be, or not to BE":                        false,
		strings.Repeat("be ", MaxMessage):            false,
		"to be " + strings.Repeat("x", MaxMessage+1): true,
	} {
		if err := counter.Handle(pipeline.Record{Value: []byte(text)}); (err != nil) != wantRefused {
			t.Errorf("%.20q gave %v", text, err)
		}
	}
	if err := counter.Flush(); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, r := range task.Emitted() {
		got[string(r.Key)] += fmt.Sprintf("%x", r.Value)
	}
	want := map[string]string{"to": "0000000000000002", "be": "0000000000040002", "or": "0000000000000001", "not": "0000000000000001"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMostFrequentAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.MapOf(rapid.StringMatching(`[a-f]{1,2}`), rapid.Int64Range(1, 5)).Draw(t, "counts")
		n := rapid.IntRange(1, 6).Draw(t, "n")
		var want []wordCount
		for _, word := range slices.Sorted(maps.Keys(counts)) {
			want = append(want, wordCount{word, counts[word]})
		}
		slices.SortStableFunc(want, func(a, b wordCount) int { return cmp.Compare(b.Count, a.Count) })
		if got := mostFrequent(maps.All(counts), n, anyWord); !slices.Equal(got, want[:min(n, len(want))]) {
			t.Fatalf("got %v from %v", got, want)
		}
	})
}

func TestContentWords(t *testing.T) {
	counts := map[string]int64{"it": 9, "a": 9, "don't": 9, "br": 8, "href": 8, "x": 8, "10": 7, "shit": 6, "kettle": 3, "茶": 2, "lid": 1}
	got := mostFrequent(maps.All(counts), 2, wordQueries{blockList: blocklist.Default()}.isContent)
	if want := []wordCount{{"kettle", 3}, {"茶", 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReadLines(t *testing.T) {
	long := strings.Repeat("x", MaxMessage)
	for name, c := range map[string]struct{ file, want string }{
		"messy":     {"\ufeffa\r\n\r\n  \nb c", "1:a 4:b c"},
		"CR":        {"a\rb\rc\r", "1:a 2:b 3:c"},
		"mixed":     {"a\r\rb\r\nc\n\rd", "1:a 3:b 4:c 6:d"},
		"UTF-16":    {"\xff\xfea\x00\r\x00\n\x00\xe9\x00", "1:a 2:é"},
		"not UTF-8": {"caf\xe9\nb\n", "1:refused 2:b"},
		"long":      {long + "\r\n" + long + "x\n" + long + long + long + "\nb", "1:xxx 2:refused 3:refused 4:b"},
	} {
		var got []string
		err := ReadLines(strings.NewReader(c.file), func(number int, text []byte) bool {
			shown := "refused"
			if r, err := wordsInput.parse(text); err == nil {
				shown = fmt.Sprintf("%.3s", r.Value)
			}
			got = append(got, fmt.Sprintf("%d:%s", number, shown))
			return true
		})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestNewNamesTheBadSetting(t *testing.T) {
	for want, cfg := range map[string]Config{
		"no pipeline":       {Pipelines: []string{"nosuch"}},
		"the expression":    {Expression: "a >"},
		"not a single word": {Unwanted: []string{"a b"}},
		"to rename":         {Names: Names{Renamed: map[string]string{"count-in": "x"}}},
		"both be called":    {Names: Names{Renamed: map[string]string{"outputtopic": "inputtopic"}}},
		"be a Kafka name":   {Names: Names{Prefix: "a b"}},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The service is not run, so a request that passes every check ends in 503.
func TestRoutesRefuseBadRequests(t *testing.T) {
	service, err := New(Config{Pipelines: []string{"plain", "upper", "json", "words", "reviews"}})
	if err != nil {
		t.Fatal(err)
	}
	handler := web.Handler(web.Config{}, service)
	for _, c := range []struct {
		request, body, site string
		status              int
		message             string
	}{
		{"GET /api/v1/kafka/publish?message=hi", "", "", 503, "not acknowledged"},
		{"GET /api/v1/kafka/publish?message=hi", "", "cross-site", 403, "another site"},
		{"POST /api/words/send", "hi", "cross-site", 403, "another site"},
		{"GET /api/v1/kafka/publish", "", "", 400, "?message="},
		{"POST /api/v1/kafka/publish?message=", "", "", 400, "empty"},
		{"GET /api/v1/kafka/publish?message=%ff", "", "", 400, "UTF-8"},
		{"GET /api/v1/kafka/publish?message=5%", "", "", 400, "percent-encode"},
		{"POST /api/messages/send", "ab\xff", "", 400, "UTF-8 at byte 3"},
		{"POST /api/messages/send", " \n", "", 400, "empty"},
		{"POST /api/words/send", strings.Repeat("x", MaxMessage), "", 503, "not acknowledged"},
		{"POST /api/words/send", strings.Repeat("x", MaxMessage+1), "", 413, "262144 bytes"},
		{"POST /api/json/send", `{"a":`, "", 400, "malformed JSON"},
		{"POST /api/json/send", strings.Repeat("[", 100_000), "", 400, "depth"},
		{"POST /api/json/send", `[1]`, "", 400, "one object"},
		{"POST /api/reviews/send", `{"productId":"1"}`, "", 400, `"text" is missing`},
		{"POST /api/reviews/send", `{"rating":5}`, "", 503, "not acknowledged"},
		{"POST /api/reviews/send", `{"rating":8}`, "", 400, "not on the scale"},
		{"POST /api/reviews/send", `{"text":5}`, "", 400, "must be a string"},
		{"POST /api/reviews/send", `{"text":"a","productId":{}}`, "", 400, "productId"},
		{"POST /api/reviews/send", `{"text":"a","productId":"` + strings.Repeat("1", 300) + `"}`, "", 400, "256 bytes"},
		{"POST /api/reviews/send", "{\"text\":\"\xff\"}", "", 400, "UTF-8"},
		{"GET /api/words?top=0", "", "", 400, "top must be"},
		{"GET /api/words?only=nouns", "", "", 400, `only must be "content"`},
		{"GET /api/words/send", "", "", 503, "still reading"},
		{"GET /api/reviews/stats", "", "", 503, "still reading"},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		request := httptest.NewRequest(method, "http://localhost"+target, strings.NewReader(c.body))
		if c.site != "" {
			request.Header.Set("Sec-Fetch-Site", c.site)
		}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		var got struct{ Message string }
		err := json.Unmarshal(reply.Body.Bytes(), &got)
		if err != nil || reply.Code != c.status || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s %.20q: got %d %s, want %d with %q", c.request, c.body, reply.Code, reply.Body, c.status, c.message)
		}
	}
}

func TestOnlyNamedPipelinesHaveRoutes(t *testing.T) {
	service, err := New(Config{Pipelines: []string{"words"}})
	if err != nil {
		t.Fatal(err)
	}
	reply := httptest.NewRecorder()
	web.Handler(web.Config{}, service).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/api/reviews/stats", nil))
	if reply.Code != http.StatusNotFound {
		t.Errorf("got %d", reply.Code)
	}
}

func BenchmarkCountWords(b *testing.B) {
	counter := newWordCounter(wordRepartition("by-word").NewCombiner(pipeline.NewTask[pipeline.None](0)))
	line := pipeline.Record{Value: []byte("It was the best of times, it was the worst of times, and it wasn't over.")}
	b.SetBytes(int64(len(line.Value)))
	b.ReportAllocs()
	for b.Loop() {
		if err := counter.Handle(line); err != nil {
			b.Fatal(err)
		}
	}
}
