package check

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math/big"
)

// Sight stands for a state of the table, in little space.
type Sight struct {
	Clock  int64
	Rows   int
	digest uint64
}

var seed = maphash.MakeSeed()

// See condenses a state.
func See(state State) Sight {
	s := Sight{Clock: state[Clock], Rows: len(state)}
	for key, value := range state {
		s.digest += maphash.Comparable(seed, Row{key, value})
	}
	return s
}

// ReadAnswer reads the body of GET /currencies, whose rates are a thousandth of the table's.
func ReadAnswer(body []byte) (State, error) {
	var rates map[string]json.Number
	if err := json.Unmarshal(body, &rates); err != nil {
		return nil, fmt.Errorf("the answer %.200q: %w", body, err)
	}
	state := make(State, len(rates))
	for symbol, rate := range rates {
		var err error
		if state[symbol], err = whole(rate, 1000); err != nil {
			return nil, err
		}
	}
	return state, nil
}

// columns is what the harness's tables have in common.
type columns struct {
	Symbol string
	Rate   json.Number
}

// ReadMessage reads one of Maxwell's messages. It reports false for a snapshot's markers.
func ReadMessage(value []byte) (c Change, ok bool, err error) {
	var m struct {
		Table, Type string
		Data, Old   columns
	}
	if err := json.Unmarshal(value, &m); err != nil {
		return c, false, fmt.Errorf("the message %.200q: %w", value, err)
	}
	if m.Type == "bootstrap-start" || m.Type == "bootstrap-complete" {
		return c, false, nil
	}
	c = Change{Table: m.Table, Type: m.Type, Row: Row{Key: m.Data.Symbol}}
	if c.Row.Value, err = whole(m.Data.Rate, 1); err == nil && m.Type == Update {
		c.Old = c.Row // "old" has only the columns that changed
		if m.Old.Symbol != "" {
			c.Old.Key = m.Old.Symbol
		}
		if m.Old.Rate != "" {
			c.Old.Value, err = whole(m.Old.Rate, 1)
		}
	}
	if err != nil {
		return c, false, fmt.Errorf("the message %.200q: %w", value, err)
	}
	return c, true, nil
}

func whole(number json.Number, times int64) (int64, error) {
	r, ok := new(big.Rat).SetString(string(number))
	if !ok || !r.Mul(r, big.NewRat(times, 1)).IsInt() {
		return 0, fmt.Errorf("no writer wrote the number %q", number)
	}
	return r.Num().Int64(), nil
}
