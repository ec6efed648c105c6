package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"heaviside/internal/kafka"
	"heaviside/pipeline"
)

// maxProductIDBytes limits a productId, because it becomes a key of a compacted topic and is kept for ever.
const maxProductIDBytes = 256

// A review is a JSON object with a "text" field. Unknown fields pass through unchanged.
type review struct {
	fields    map[string]json.RawMessage
	text      string
	productID string
}

func parseReview(data []byte) (*review, error) {
	fields, err := parseObject(data)
	if err != nil {
		return nil, err
	}
	r := &review{fields: fields}
	if raw, ok := fields["text"]; ok {
		if err := json.Unmarshal(raw, &r.text); err != nil {
			return nil, errors.New(`the review's "text" must be a string`)
		}
	}
	if strings.TrimSpace(r.text) == "" {
		return nil, errors.New(`the review's "text" is missing or empty`)
	}
	r.productID, err = r.identifier("productId")
	if err != nil {
		return nil, err
	}
	if len(r.productID) > maxProductIDBytes {
		return nil, fmt.Errorf(`the review's "productId" is over the limit of %d bytes`, maxProductIDBytes)
	}
	if _, err := r.identifier("customerId"); err != nil {
		return nil, err
	}
	return r, nil
}

// identifier returns an id field, or "" if it is absent or null. The number 123 and the string "123" are the same id.
func (r *review) identifier(field string) (string, error) {
	raw, ok := r.fields[field]
	if !ok {
		return "", nil
	}
	var text string
	if err := json.Unmarshal(raw, &text); err == nil {
		return text, nil
	}
	var number json.Number
	if err := json.Unmarshal(raw, &number); err == nil {
		return number.String(), nil
	}
	return "", fmt.Errorf("the review's %q must be a string or a number", field)
}

func (r *review) set(field, value string) { r.fields[field] = mustMarshal(value) }

// newReviewRecord gives a review a new UUID as its key and its id, in place of any id that it came with.
func newReviewRecord(message []byte) (kafka.Record, error) {
	r, err := parseReview(message)
	if err != nil {
		return kafka.Record{}, err
	}
	id := uuid.NewString()
	r.set("id", id)
	return kafka.Record{Key: []byte(id), Value: mustMarshal(r.fields)}, nil
}

// A keyedReview is a review that was read from the input topic, with its record's key and headers.
type keyedReview struct {
	*review
	key     []byte
	headers []pipeline.Header
}

// decodeReview reads a review from the input topic. Another producer may have left out the key, the id or both,
// so each is filled in from the other, or from a new UUID.
func decodeReview(record pipeline.Record) (keyedReview, error) {
	if _, err := decodeText(record); err != nil {
		return keyedReview{}, err
	}
	parsed, err := parseReview(trimBOM(record.Value))
	if err != nil {
		return keyedReview{}, err
	}
	id, err := parsed.identifier("id")
	if err != nil {
		return keyedReview{}, err
	}
	if id == "" {
		id = string(record.Key)
		if id == "" || !utf8.ValidString(id) {
			id = uuid.NewString()
		}
		parsed.set("id", id)
	}
	key := record.Key
	if len(key) == 0 {
		key = []byte(id)
	}
	return keyedReview{review: parsed, key: key, headers: record.Headers}, nil
}
