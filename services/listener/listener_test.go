package listener

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"heaviside/binlog"
	"heaviside/internal/changes"
	"heaviside/internal/kafka"
	"heaviside/internal/rowlog"
)

// currencyTopic has the rates that the mapping has written, by symbol.
type currencyTopic map[string]string

// recorder is the [mirror.Rows] of a topic. It lists the writes as "EUR=0.803", or as "EUR" for a delete. A detail follows after a space.
type recorder struct {
	topic  currencyTopic
	writes []string
}

func (r *recorder) Get(symbol []byte) []byte { return []byte(r.topic[string(symbol)]) }

func (r *recorder) Set(symbol, stored []byte) {
	r.topic[string(symbol)] = string(stored)
	rate, detail := rowlog.CutDetail(stored)
	r.writes = append(r.writes, strings.TrimRight(fmt.Sprintf("%s=%s %s", symbol, rate, detail), "= "))
}

// apply maps one message, and returns its writes.
func (topic currencyTopic) apply(messageType, data, old string) ([]string, error) {
	rows := recorder{topic: topic}
	text := fmt.Appendf(nil, `{"database":"cdc","table":"currency","type":%q,"data":%s,"old":%s}`, messageType, cmp.Or(data, "null"), cmp.Or(old, "null"))
	var message changes.Message
	err := message.Decode(&kafka.Record{Value: text}, func(binlog.TableName) bool { return true })
	if err == nil {
		err = new(rateMapper).apply(&message, &rows)
	}
	return rows.writes, err
}

func TestRowsBecomeRates(t *testing.T) {
	topic := currencyTopic{}
	for _, step := range []struct{ messageType, data, old, want string }{
		{"insert", `{"symbol":"EUR","rate":803}`, "", "EUR=0.803"},
		{"update", `{"symbol":"eur","rate":870.580000000}`, `{"symbol":"EUR"}`, "EUR=0.87058"},
		{"insert", `{"id":1,"Symbol":"XAU","RATE":1.000E-7}`, "", "XAU=0.0000000001"},
		{"update", `{"symbol":"GBP","rate":1000}`, `{"symbol":"EUR"}`, "EUR GBP=1"},
		{"update", `{"symbol":"USD"}`, `{"symbol":"GBP"}`, "GBP USD=1"}, // a minimal row image
		{"delete", `{"symbol":"USD"}`, "", "USD"},
		{"bootstrap-insert", `{"symbol":"CHF","rate":900}`, "", "CHF=0.9"},
		{"cascade-update", `{"country":null}`, `{"country":41}`, ""},
		{"cascade-update", `{"symbol":"chf"}`, `{"symbol":"CHF"}`, ""},
		{"cascade-update", `{"symbol":"CHW"}`, `{"symbol":"chf"}`, "CHF CHW=0.9"},
		{"cascade-update", `{"symbol":"CHW"}`, `{"symbol":"chf"}`, "CHF"}, // another partition's copy
		{"cascade-update", `{"symbol":null}`, `{"symbol":"XAU"}`, "XAU"},
		{"cascade-delete", `{"symbol":"chw"}`, "", "CHW"},
	} {
		got, err := topic.apply(step.messageType, step.data, step.old)
		if err != nil || strings.Join(got, " ") != step.want {
			t.Fatalf("%s %s gives %q and %v; want %s", step.messageType, step.data, got, err, step.want)
		}
	}
}

func TestUnreadableRowLeavesNoOldRate(t *testing.T) {
	for _, update := range []struct{ data, old, cause string }{
		{`{"symbol":"EUR","rate":null}`, "", "cannot be read"},
		{`{"symbol":"EUR","rate":"abc"}`, "", "cannot be read"},
		{`{"symbol":"EUR","rate":1e999999}`, "", "cannot be read"},
		{`{"symbol":"EUR"}`, `{"rate":5}`, "no rate"},
	} {
		got, err := currencyTopic{"EUR": "0.803"}.apply("update", update.data, update.old)
		if err == nil || !strings.Contains(err.Error(), update.cause) || !slices.Equal(got, []string{"EUR"}) {
			t.Errorf("%s gives %q and %v", update.data, got, err)
		}
	}
}

func TestACascadeThatNamesNoSingleSymbolIsRefused(t *testing.T) {
	for _, cascade := range [][3]string{
		{"cascade-delete", `{"country":41}`, ""},
		{"cascade-delete", `{"country":41,"symbol":"EUR"}`, ""},
		{"cascade-update", `{"symbol":"EUX"}`, `{"country":41,"symbol":"EUR"}`},
		{"cascade-update", `{"rate":1}`, `{"rate":803}`},
	} {
		got, err := currencyTopic{"EUR": "0.803"}.apply(cascade[0], cascade[1], cascade[2])
		if err == nil || !strings.Contains(err.Error(), "heaviside snapshot") || len(got) > 0 {
			t.Errorf("%s gives %q and %v", cascade, got, err)
		}
	}
}
