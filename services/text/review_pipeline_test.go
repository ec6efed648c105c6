package text

import (
	"maps"
	"strings"
	"testing"
	"time"

	"heaviside/pipeline"
	"heaviside/services/text/blocklist"
	"heaviside/services/text/review"
)

func newTestClassifier(task emitter) *classifier {
	return &classifier{blockList: blocklist.Default(), topics: verdictNames, task: task, stats: statsRepartition("stats").NewCombiner(task)}
}

func TestClassifierRoutesAndCountsReviews(t *testing.T) {
	task := pipeline.NewTask[pipeline.None](0)
	handler := newTestClassifier(task)
	for _, c := range []struct{ in, topic, out string }{
		{
			`{"productId":"1","text":"Great <3","stars":5.0}`,
			"positive", `{"id":"k","productId":"1","sentiment":"Positive","stars":5.0,"text":"Great <3"}`,
		},
		{
			`{"productId":1,"text":"Awful","sentiment":"Positive","judged":false}`,
			"negative", `{"id":"k","original_judged":false,"original_sentiment":"Positive","productId":1,"sentiment":"Negative","text":"Awful"}`,
		},
		{
			`{"id":"own","text":"It is a hat.","reason":"gift","language":"en"}`,
			"neutral", `{"id":"own","language":"en","reason":"gift","sentiment":"Neutral","text":"It is a hat."}`,
		},
		{
			`{"text":"Die Lieferung war schnell und die Qualität ist hervorragend.","language":"x"}`,
			"neutral", `{"id":"k","judged":false,"language":"de","original_language":"x","sentiment":"Neutral",` +
				`"text":"Die Lieferung war schnell und die Qualität ist hervorragend."}`,
		},
		{
			`{"product_id":"1","rating":"2"}`,
			"negative", `{"id":"k","productId":"1","product_id":"1","rating":"2","sentiment":"Negative","stars":2,"text":""}`,
		},
		{
			`{"productId":"all","text":"Fucking great","reason":"gift"}`,
			"rejected", `{"id":"k","original_reason":"gift","productId":"all","reason":"inappropriate language: fuck","text":"Fucking great"}`,
		},
		{
			`{"title":"Nice","Summary":"Fuck you","text":"Great"}`,
			"rejected", `{"Summary":"Fuck you","id":"k","reason":"inappropriate language: fuck","text":"Great","title":"Nice"}`,
		},
	} {
		if err := handler.handle(pipeline.Record{Key: []byte("k"), Value: []byte(c.in)}); err != nil {
			t.Fatalf("%s was refused: %v", c.in, err)
		}
		out := task.Emitted()
		if len(out) != 1 || out[0].Topic != c.topic || string(out[0].Value) != c.out {
			t.Errorf("%s gave %s on %s", c.in, out[0].Value, out[0].Topic)
		}
	}
	huge := pipeline.Record{Value: []byte(`{"text":"a","padding":"` + strings.Repeat("x", maxReviewBytes) + `"}`)}
	if err := handler.handle(huge); err == nil {
		t.Error("a review that is too large to send was not refused")
	}
	if err := handler.stats.Flush(); err != nil {
		t.Fatal(err)
	}
	got := map[string]stats{}
	for _, r := range task.Emitted() {
		got[string(r.Key)], _ = pipeline.JSON[stats]().Decode(r.Value)
	}
	if want := (map[string]stats{"all": {1, 2, 2, 2}, "product:1": {1, 2, 0, 0}, "product:all": {0, 0, 0, 1}}); !maps.Equal(got, want) {
		t.Errorf("stats are %v, want %v", got, want)
	}
}

func TestAReviewIsRememberedForTheWindow(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	task := pipeline.NewTask[seenBatch](0)
	var handler pipeline.Handler[pipeline.Record]
	var seen *seenSet
	// restart passes the state through its codec, as a restore from Kafka does.
	restart := func() {
		restored := pipeline.NewTask[seenBatch](0)
		for key, batch := range task.All() {
			data, _ := seenBatchCodec.Encode(batch)
			decoded, err := seenBatchCodec.Decode(data)
			if err != nil || len(data) != 8+16*len(batch.fingerprints) {
				t.Fatalf("%d fingerprints take %d bytes (%v)", len(batch.fingerprints), len(data), err)
			}
			restored.Set(key, decoded)
		}
		task = restored
		seen = newSeenSet(task, 8*day, func() time.Time { return now })
		handler = classifyOnce(newTestClassifier(task), seen, func(int) {})
	}
	// send handles one batch with a review for each letter, and returns the letters of those that were counted.
	send := func(ids string) (counted string) {
		for _, id := range ids {
			r, _ := review.Parse([]byte(`{"text":"Great","id":"` + string(id) + `"}`))
			record, _ := ReviewRecord(r, r.RequestFingerprint(""))
			if err := handler.Handle(pipeline.Record(record)); err != nil {
				t.Fatal(err)
			}
		}
		for _, r := range task.Emitted() {
			counted += string(r.Key)
			if len(r.Headers) > 0 {
				t.Errorf("the output has the header %s", r.Headers[0].Key)
			}
		}
		if err := handler.Flush(); err != nil {
			t.Fatal(err)
		}
		task.Emitted()
		return counted
	}

	restart()
	for i, step := range []struct {
		wait                time.Duration
		restart             bool
		ids, counted        string
		batches, remembered int
	}{
		{0, false, "abac", "abc", 1, 3},
		{day, true, "abc", "", 1, 3},       // So early a repeat is not stored again,
		{8 * day, false, "a", "", 2, 3},    // but it still has a whole window.
		{time.Hour, false, "b", "b", 2, 2}, // The first batch has expired.
		{7 * day, true, "abc", "c", 3, 3},  // The repeat kept "a" from expiring with it.
		{10 * day, false, "d", "d", 1, 1},
		{10 * day, true, "", "", 0, 0},
	} {
		now = now.Add(step.wait)
		if step.restart {
			restart()
		}
		counted := send(step.ids)
		if batches := len(maps.Collect(task.All())); counted != step.counted || batches != step.batches || len(seen.storedAt) != step.remembered {
			t.Errorf("step %d counted %q, and left %d batches with %d fingerprints", i, counted, batches, len(seen.storedAt))
		}
	}
}
