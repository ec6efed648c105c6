package rate

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"heaviside/internal/changes"
)

// Write sets a symbol's rate, in plain units. An empty Rate deletes the symbol.
type Write struct {
	Symbol, Rate string
	// Was is the row's symbol before the message, if the row may have had the same rate then, as in a snapshot or
	// after an update of other columns. It is empty if the message is known to have set the rate.
	Was string

	// Detail is the JSON of the row's [Detail], if the message has one that describes the rate. For a delete it is the
	// deleted row's. Fixing is that detail's.
	Detail []byte
	Fixing *Fixing
	// HasDetailColumn is set if the message shows what the detail column holds, even if that is NULL or outdated.
	HasDetailColumn bool
	// DetailChanged is set if the message set that column: it is an insert with a valid detail, or an update that has
	// the column in its old image, or that has no old image. An update of both the rate and the detail
	// does not show this under binlog_row_image=NOBLOB.
	DetailChanged bool
}

// columns is a row image: the "data" or "old" of a message. A field is empty when the image lacks that column.
type columns struct {
	symbol       string
	rate, detail []byte
	// count is the number of all the image's columns.
	count int
}

func parseColumns(members []changes.Member) (image columns, err error) {
	image.count = len(members)
	for _, member := range members {
		switch {
		case bytes.EqualFold(member.Name, []byte("rate")):
			image.rate = member.Value
		case len(member.Name) == len(DetailColumn) && bytes.EqualFold(member.Name, []byte(DetailColumn)):
			image.detail = member.Value
		case !bytes.EqualFold(member.Name, []byte("symbol")) || string(member.Value) == "null":
		case member.Value[0] != '"':
			return image, fmt.Errorf("the row cannot be read: its symbol is %.40s, and not a string", member.Value)
		default:
			var text [32]byte
			// The column's collation ignores case, so 'eur' and 'EUR' are the same row.
			image.symbol = strings.ToUpper(string(changes.AppendBare(text[:0], member.Value)))
		}
	}
	return image, nil
}

// AppendWrites appends a row message's effect on the rates. An update that changes the symbol gives two writes:
// a delete of the old symbol, and then the rate of the new one.
//
// currentRate returns a symbol's rate before this change, or "" if it has none. It is needed when the server
// logs partial row images, in which an update leaves out a rate that did not change.
//
// The caller must apply the writes even if there is an error too. A row whose rate cannot be read gives
// both an error and a delete, because a missing rate does less harm than an outdated one.
func AppendWrites(writes []Write, message *changes.Message, currentRate func(symbol string) string) ([]Write, error) {
	if message.RowError != nil {
		return writes, message.RowError
	}
	data, err := parseColumns(message.Data)
	if err != nil {
		return writes, err
	}
	old, err := parseColumns(message.Old)
	if err != nil {
		return writes, err
	}
	switch {
	case message.Type == changes.CascadeDelete:
		return cascadeDelete(writes, data)
	case message.Type == changes.CascadeUpdate:
		return cascadeUpdate(writes, old, data, currentRate)
	case !isRowChange(message.Type):
		return writes, fmt.Errorf("the type %.40q is not known", message.Type)
	}

	symbol := data.symbol
	previousSymbol := symbol
	if old.symbol != "" && old.symbol != symbol {
		previousSymbol = old.symbol
		writes = append(writes, Write{Symbol: previousSymbol})
	}
	if symbol == "" {
		return writes, errors.New("the row has no symbol")
	}

	deletion := Write{Symbol: symbol}
	if message.Type == changes.Delete {
		if data.detail != nil {
			deleted, _ := FromThousandths(data.rate) // No detail describes an unreadable rate.
			deletion.readDetail(data.detail, deleted)
		}
		return append(writes, deletion), nil
	}

	write := Write{Symbol: symbol}
	if message.Type != changes.Insert && old.rate == nil {
		write.Was = previousSymbol
	}
	if data.rate != nil {
		write.Rate, err = FromThousandths(data.rate)
	} else if message.Type == changes.Update && old.rate == nil {
		write.Rate = currentRate(previousSymbol)
	}
	if err != nil {
		return append(writes, deletion), fmt.Errorf("the rate of %.40q cannot be read: %w", symbol, err)
	}
	if write.Rate == "" {
		return append(writes, deletion), fmt.Errorf("the row of %.40q has no rate", symbol)
	}
	if data.detail != nil {
		write.readDetail(data.detail, write.Rate)
		write.DetailChanged = (message.Type == changes.Insert && write.Detail != nil) ||
			(message.Type == changes.Update && (old.detail != nil || old.count == 0))
	}
	return append(writes, write), nil
}

// readDetail takes the detail column's JSON value, from a row that has the given rate.
func (w *Write) readDetail(column []byte, rate string) {
	w.HasDetailColumn = true
	if string(column) == "null" || describesAnotherRate(column, rate) {
		return
	}
	text := changes.AppendBare(nil, column)
	if detail, isValid := ParseDetail(text, rate); isValid {
		w.Detail, w.Fixing = text, &detail.Fixing
	}
}

// describesAnotherRate recognises an outdated detail by its start, as the updater spells it. Every
// UPDATE in plain SQL carries such a detail, and parsing it would take longer than the rest of the row does.
func describesAnotherRate(column []byte, rate string) bool {
	rest, isUsual := bytes.CutPrefix(column, []byte(`"{\"rate\":`))
	described, _, _ := bytes.Cut(rest, []byte(","))
	return isUsual && IsPlain(string(described)) && string(described) != rate
}

var errCascade = errors.New("a foreign key on another column than the symbol has changed rates, and nothing says which. " +
	"Send the table again with `heaviside snapshot`")

// isSymbolOnly reports whether a cascade's condition names exactly one symbol.
func (c columns) isSymbolOnly() bool { return c.count == 1 && c.symbol != "" }

func cascadeDelete(writes []Write, where columns) ([]Write, error) {
	if !where.isSymbolOnly() {
		return writes, errCascade
	}
	return append(writes, Write{Symbol: where.symbol}), nil
}

func cascadeUpdate(writes []Write, where, set columns, currentRate func(symbol string) string) ([]Write, error) {
	switch {
	case where.symbol == "" && where.rate == nil:
		return writes, nil // It changes only other columns.
	case !where.isSymbolOnly():
		return writes, errCascade
	case set.symbol == where.symbol:
		return writes, nil // It changes only the letter case.
	}
	moved := currentRate(where.symbol)
	writes = append(writes, Write{Symbol: where.symbol})
	if moved != "" && set.symbol != "" {
		writes = append(writes, Write{Symbol: set.symbol, Rate: moved, Was: where.symbol})
	}
	return writes, nil
}

// isRowChange reports whether a Maxwell message of this type carries a row. DDL and the start and end of a snapshot do not.
func isRowChange(messageType string) bool {
	switch messageType {
	case "insert", "update", "delete", "bootstrap-insert":
		return true
	default:
		return false
	}
}
