package listener

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/rate"
	"heaviside/internal/rowlog"
)

// detailColumn returns a row's member for a detail that the updater has written.
func detailColumn(t *testing.T, rateText, fixing string) string {
	detail := rate.Detail{Written: 1, Origin: rate.Origin{Via: rate.ViaImport, File: "rates.csv"}}
	if err := json.Unmarshal([]byte(`{"rate":`+rateText+`,`+fixing[1:]), &detail); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(detail)
	return fmt.Sprintf(`"detail":%q`, text)
}

func TestDetails(t *testing.T) {
	const (
		published = `{"date":"2026-04-13","base":"EUR","quote":{"units":0.87058,"per":1}}`
		retired   = `{"date":"2026-04-13","base":"EUR","quote":{"units":0.87058,"per":1},"retired":true}`
		today     = `{"date":"2026-05-01"}`
		before    = `{"date":"2026-04-13"}`
		commit    = 1777679999 // the last second of that day
	)
	names := strings.NewReplacer("VALID", detailColumn(t, "0.75", published), "RETIRED", detailColumn(t, "0.75", retired))
	for name, c := range map[string]struct {
		had, messageType, data, old, want string
		changed                           bool
	}{
		"an import's insert":            {"", "insert", `"rate":750,VALID`, "", "GBP=0.75 " + published, true},
		"an insert by SQL":              {before, "insert", `"rate":750,"detail":null`, "", "GBP=0.75 " + today, false},
		"an update by SQL":              {published, "update", `"rate":751,VALID`, `"rate":750`, "GBP=0.751 " + today, false},
		"a partial update by SQL":       {published, "update", `"rate":751`, "", "GBP=0.751 " + today, false},
		"a partial import":              {"", "update", `"rate":750,VALID`, "", "GBP=0.75 " + published, true},
		"only the detail":               {published, "update", `"rate":750,RETIRED`, "VALID", "GBP=0.75 " + retired, true},
		"only the detail, partial":      {published, "update", "RETIRED", "", "GBP=0.75 " + retired, true},
		"the detail is cleared":         {retired, "update", `"rate":750,"detail":null`, "RETIRED", "GBP=0.75 " + before, true},
		"the detail is not JSON":        {published, "update", `"detail":"{"`, "", "GBP=0.75 " + before, true},
		"a column of the type JSON":     {"", "insert", `"rate":750,"Detail":{"date": "2026-04-13", "rate": 0.75}`, "", "GBP=0.75 " + before, true},
		"another column":                {published, "update", `"rate":750,"note":1,VALID`, `"note":0`, "GBP=0.75 " + published, false},
		"another column, partial":       {published, "update", `"note":1`, "", "GBP=0.75 " + published, false},
		"another column, and no detail": {before, "update", `"rate":750,"note":1`, `"note":0`, "GBP=0.75 " + before, false},
		"another column of a new row":   {"", "update", `"rate":750,"note":1`, `"note":0`, "GBP=0.75", false},
		"a partial rename":              {published, "update", `"symbol":"UKP"`, `"symbol":"GBP"`, "GBP UKP=0.75 " + published, false},
		"a cascade":                     {published, "cascade-update", `"symbol":"UKP"`, `"symbol":"GBP"`, "GBP UKP=0.75 " + published, false},
		"a snapshot":                    {"", "bootstrap-insert", `"rate":750,VALID`, "", "GBP=0.75 " + published, false},
		"a snapshot of a known rate":    {before, "bootstrap-insert", `"rate":750,"detail":null`, "", "GBP=0.75 " + before, false},
		"a snapshot of another rate":    {before, "bootstrap-insert", `"rate":751,VALID`, "", "GBP=0.751", false},
		"a delete":                      {published, "delete", `"rate":750,VALID`, "", "GBP", false},
	} {
		rows := recorder{topic: currencyTopic{}}
		if c.had != "" {
			rows.topic["GBP"] = string(rowlog.AppendDetailed(nil, "0.75", []byte(c.had)))
		}
		if !strings.HasPrefix(c.data, `"symbol"`) {
			c.data = `"symbol":"GBP",` + c.data
		}
		text := fmt.Sprintf(`{"database":"cdc","table":"currency","type":%q,"ts":%d,"data":{%s},"old":{%s}}`, c.messageType, commit, c.data, c.old)
		var message changes.Message
		err := message.Decode(&kafka.Record{Value: []byte(names.Replace(text))}, func(binlog.TableName) bool { return true })
		writes, writesErr := rate.AppendWrites(nil, &message, func(string) string { return "0.75" })
		err = cmp.Or(err, writesErr, new(rateMapper).apply(&message, &rows))
		if got := strings.Join(rows.writes, " "); err != nil || got != c.want || writes[len(writes)-1].DetailChanged != c.changed {
			t.Errorf("%s gives %s, %+v and %v; want %s", name, got, writes, err, c.want)
		}
	}
}

func TestTheDateOfAChangeMovesAtMidnight(t *testing.T) {
	var mapper rateMapper
	for _, c := range []struct {
		time int64
		want string
	}{{1777679999, `{"date":"2026-05-01"}`}, {1777680000, `{"date":"2026-05-02"}`}, {-1, ""}, {1777679998, `{"date":"2026-05-01"}`}} {
		if got := mapper.commitDay(&changes.Message{Time: c.time}); string(got) != c.want {
			t.Errorf("%d gives %s; want %s", c.time, got, c.want)
		}
	}
}
