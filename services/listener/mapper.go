package listener

import (
	"bytes"
	"encoding/json"
	"time"

	"heaviside/internal/changes"
	"heaviside/internal/rate"
	"heaviside/internal/rowlog"
	"heaviside/services/listener/mirror"
)

const secondsPerDay = 24 * 60 * 60

// rateMapper turns rows of the currency table into rates. A rate's detail on the topic is its [rate.Fixing], as JSON.
type rateMapper struct {
	// These buffers save some allocations for each row.
	writes     []rate.Write
	key, value []byte
	// dayDetail is the detail of every change that SQL makes on the given day, which is counted from 1970.
	day       int64
	dayDetail []byte
}

// apply is the [mirror.Mapping] for the currency table.
func (m *rateMapper) apply(message *changes.Message, rows mirror.Rows) (err error) {
	m.writes, err = rate.AppendWrites(m.writes[:0], message, func(symbol string) string {
		value, _ := m.get(rows, symbol)
		return string(value)
	})
	// A message sets at most one rate. Its value is made first, because it may need that of a symbol which the message deletes.
	for i := range m.writes {
		if write := &m.writes[i]; write.Rate != "" {
			m.value = rowlog.AppendDetailed(m.value[:0], write.Rate, m.detailOf(write, message, rows))
		}
	}
	for i := range m.writes {
		m.key = append(m.key[:0], m.writes[i].Symbol...)
		if m.writes[i].Rate == "" {
			rows.Set(m.key, nil)
		} else {
			rows.Set(m.key, m.value)
		}
	}
	return err
}

func (m *rateMapper) get(rows mirror.Rows, symbol string) (value, detail []byte) {
	m.key = append(m.key[:0], symbol...)
	return rowlog.CutDetail(rows.Get(m.key))
}

// detailOf returns what is known about a write's rate, or nil if nothing is.
func (m *rateMapper) detailOf(write *rate.Write, message *changes.Message, rows mirror.Rows) []byte {
	if write.Fixing != nil {
		return encodeFixing(*write.Fixing)
	}
	if write.Was == "" {
		return m.commitDay(message)
	}
	previous, detail := m.get(rows, write.Was)
	isSameRate := string(previous) == write.Rate
	switch {
	case isSameRate && write.HasDetailColumn:
		return dateOnly(detail) // The table no longer has the published figure, if it ever did.
	case isSameRate:
		return detail
	case message.Type == changes.BootstrapInsert, len(previous) == 0 && len(message.Old) > 0:
		return nil // The rate was set at some earlier time.
	default:
		return m.commitDay(message) // A partial row image has no old rate, even if that changed.
	}
}

// commitDay returns the detail of a rate that a message has set.
func (m *rateMapper) commitDay(message *changes.Message) []byte {
	if message.Time <= 0 {
		return nil
	}
	if day := message.Time / secondsPerDay; day != m.day || m.dayDetail == nil {
		m.day = day
		m.dayDetail = encodeFixing(rate.Fixing{Date: time.Unix(message.Time, 0).UTC().Format(time.DateOnly)})
	}
	return m.dayDetail
}

// dateOnly returns a detail that has nothing but the date of the given one.
func dateOnly(detail []byte) []byte {
	if len(detail) == 0 || (len(detail) == len(`{"date":"2024-01-31"}`) && bytes.HasPrefix(detail, []byte(`{"date":`))) {
		return detail // Parsing would find nothing to remove, and would slow a snapshot down.
	}
	var fixing rate.Fixing
	_ = json.Unmarshal(detail, &fixing) // The mapper wrote it.
	return encodeFixing(rate.Fixing{Date: fixing.Date})
}

// encodeFixing returns nil for a fixing that says nothing.
func encodeFixing(fixing rate.Fixing) []byte {
	if fixing == (rate.Fixing{}) {
		return nil
	}
	text, _ := json.Marshal(fixing) // It has only strings and valid numbers.
	return text
}
