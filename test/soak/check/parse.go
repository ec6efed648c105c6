package check

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math/big"
)

// Observation is a small, comparable summary of a [State]. A long run records too many states to keep them whole.
type Observation struct {
	Clock  int64
	Rows   int
	digest uint64
}

var digestSeed = maphash.MakeSeed()

// Observe summarises a state. The digest is a sum of the rows' hashes, so it does not depend on their order.
func Observe(state State) Observation {
	observation := Observation{Clock: state[ClockKey], Rows: len(state)}
	for key, value := range state {
		observation.digest += maphash.Comparable(digestSeed, Row{key, value})
	}
	return observation
}

// ParseRates parses the body of GET /currencies. A reader serves a thousandth of each rate in the table.
func ParseRates(body []byte) (State, error) {
	var rates map[string]json.Number
	if err := json.Unmarshal(body, &rates); err != nil {
		return nil, fmt.Errorf("the response %.200q: %w", body, err)
	}
	state := make(State, len(rates))
	for symbol, rate := range rates {
		value, err := scaledInteger(rate, 1000)
		if err != nil {
			return nil, err
		}
		state[symbol] = value
	}
	return state, nil
}

// columns are the two columns that all of the soak's tables have.
type columns struct {
	Symbol string
	Rate   json.Number
}

// message is the part of a message in Maxwell's format that the checker reads.
type message struct {
	Database, Table, Type string
	Data, Old             columns
}

// ParseMessage parses a message in Maxwell's format. ok is false for the messages that start and end a snapshot.
// Of a message about the shop, it returns only the type and the table, as "shop.TABLE".
func ParseMessage(value []byte) (change Change, ok bool, err error) {
	var parsed message
	if err := json.Unmarshal(value, &parsed); err != nil {
		return Change{}, false, fmt.Errorf("the message %.200q: %w", value, err)
	}
	if parsed.Type == "bootstrap-start" || parsed.Type == "bootstrap-complete" {
		return Change{}, false, nil
	}
	if parsed.Database == ShopDatabase {
		return Change{Table: ShopDatabase + "." + parsed.Table, Type: parsed.Type}, true, nil
	}
	change, err = parsed.change()
	if err != nil {
		return Change{}, false, fmt.Errorf("the message %.200q: %w", value, err)
	}
	return change, true, nil
}

func (m message) change() (Change, error) {
	rate, err := scaledInteger(m.Data.Rate, 1)
	if err != nil {
		return Change{}, err
	}
	change := Change{Table: m.Table, Type: m.Type, Row: Row{Key: m.Data.Symbol, Value: rate}}
	if m.Type != Update {
		return change, nil
	}
	change.Old = change.Row // "old" has only the columns that changed
	if m.Old.Symbol != "" {
		change.Old.Key = m.Old.Symbol
	}
	if m.Old.Rate != "" {
		change.Old.Value, err = scaledInteger(m.Old.Rate, 1)
	}
	return change, err
}

// scaledInteger returns number times scale, exactly. The writers write only integers, so a fraction is an error.
func scaledInteger(number json.Number, scale int64) (int64, error) {
	exact, ok := new(big.Rat).SetString(string(number))
	if ok {
		exact.Mul(exact, big.NewRat(scale, 1))
	}
	if !ok || !exact.IsInt() {
		return 0, fmt.Errorf("no writer wrote the number %q", number)
	}
	return exact.Num().Int64(), nil
}
