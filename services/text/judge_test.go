package text

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/jonreiter/govader"
	"pgregory.net/rapid"

	"heaviside/services/text/blocklist"
	"heaviside/services/text/rating"
	"heaviside/services/text/sentiment"
)

func TestJudge(t *testing.T) {
	const threat = `{"reason":"threat of violence"}`
	const positive, negative = `{"sentiment":"Positive"}`, `{"sentiment":"Negative"}`
	blocked := func(word string) string { return `{"reason":"inappropriate language: ` + word + `"}` }
	notJudged := func(code string) string { return `{"sentiment":"Neutral","judged":false,"language":"` + code + `"}` }
	builtIn := blocklist.Default()
	own, err := blocklist.Read(strings.NewReader("betrug, dick, ~gift"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		list        *blocklist.List
		title, text string
		stars       rating.Stars
		want        string
	}{
		{builtIn, "", "I will find you and kill you.", 5, threat},
		{own, "", "I will find you and kill you.", 0, threat},
		{builtIn, "Watch your back", "Nice kettle", 0, threat},
		{builtIn, "", "Die Lieferung war sehr schlecht und zu teuer, I will kill you, nie wieder", 0, threat},
		{builtIn, "Shit", "Nice kettle", 5, blocked("shit")},
		{builtIn, "One loose screw", "You need a new one", 4, positive},

		{builtIn, "", "Great seller, A***", 0, positive},
		{builtIn, "", "Password shown as p****, great app", 0, positive},
		{builtIn, "Terrible", "", 0, negative},
		{builtIn, "", "", 1, negative},
		{builtIn, "", "Terrible, 1/10", 5, positive},
		{builtIn, "", "Great colour. 1/10", 0, negative},

		{builtIn, "", "Größe passt, die Hose ist dick und warm.", 0, notJudged("de")},
		{builtIn, "", "Größe passt, die Hose ist dick und warm.", 5, positive},
		{builtIn, "", "Die Lieferung war schnell und die Qualität ist hervorragend.", 0, notJudged("de")},
		{builtIn, "", "Miroase a lemn de fag, cum am vrut", 0, notJudged("ro")},
		{builtIn, "", "Muy bueno, 10/10", 0, notJudged("es")},
		{builtIn, "", "Tyvärr slut", 0, notJudged("sv")},
		{builtIn, "", "Godt til mit fag", 0, notJudged("da")},
		{builtIn, "", "Le colis a retard, c'est idiot", 0, notJudged("fr")},
		{builtIn, "", "Sehr schlechte Qualität, fuck you", 0, blocked("fuck")},
		{builtIn, "", "Sehr schlechte Qualität und zu teuer, you are a dick", 0, blocked("dick")},
		{builtIn, "", "Dick gefüttert", 5, positive},
		{builtIn, "", "Dick", 0, blocked("dick")},
		{own, "", "Das ist Betrug", 0, blocked("betrug")},
		{own, "", "Die Hose ist zu dick", 0, blocked("dick")},
		{own, "", "Das ist Gift", 0, notJudged("de")},
	} {
		got, err := json.Marshal(judge(test.list, test.title, test.text, test.stars))
		if err != nil || string(got) != test.want {
			t.Errorf("judge(%q, %q, %v) = %s, want %s", test.title, test.text, test.stars, got, test.want)
		}
	}
}

func TestAThreatIsFoundAmidAnything(t *testing.T) {
	list := blocklist.Default()
	noise := rapid.OneOf(rapid.String(), rapid.StringMatching(`((i|will|the|you|und|très|好|f\*\*|\*|1)[ ,.]?){0,80}`))
	rapid.Check(t, func(t *rapid.T) {
		before, after := noise.Draw(t, "before"), noise.Draw(t, "after")
		judge(list, before, after, 0)
		if got := judge(list, before, "I will kill you. "+after, 0); got.Reason != "threat of violence" {
			t.Fatalf("got %+v", got)
		}
	})
}

var reviewsFile = flag.String("reviews", "threat/testdata/harmless.txt",
	"a file of reviews for BenchmarkJudge, each in the last tab-separated column of a line")

// BenchmarkJudge compares all the judging of a review with govader's sentiment alone, and reports what was set aside.
func BenchmarkJudge(b *testing.B) {
	file, err := os.ReadFile(*reviewsFile)
	if err != nil {
		b.Fatal(err)
	}
	var reviews []string
	for line := range strings.Lines(string(file)) {
		reviews = append(reviews, strings.TrimSpace(line[strings.LastIndexByte(line, '\t')+1:]))
	}
	list, vader := blocklist.Default(), govader.NewSentimentIntensityAnalyzer()
	counts := map[string]float64{"rejected": 0, "foreign": 0}
	for _, text := range reviews {
		if result := judge(list, "", text, 0); result.Reason != "" {
			counts["rejected"]++
		} else if result.Language != "" {
			counts["foreign"]++
		}
	}
	b.Logf("of %d reviews: %v", len(reviews), counts)
	run := func(name string, each func(string)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, text := range reviews {
					each(text)
				}
			}
			b.ReportMetric(float64(b.N*len(reviews))/b.Elapsed().Seconds(), "reviews/s")
		})
	}
	run("judge", func(text string) { judge(list, "", text, 0) })
	run("model", func(text string) { sentiment.Embedded().Judge(text) })
	run("govader", func(text string) { vader.PolarityScores(text) })
}
