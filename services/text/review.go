package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"heaviside/internal/kafka"
)

// maxProductID bounds a productId, in bytes, since it becomes a key that is kept for ever.
const maxProductID = 256

// A review is a JSON object with a text. Fields that we do not know pass through.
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
	if raw, ok := fields["text"]; ok && json.Unmarshal(raw, &r.text) != nil {
		return nil, errors.New(`the review's "text" must be a string`)
	}
	if strings.TrimSpace(r.text) == "" {
		return nil, errors.New(`the review's "text" is missing or empty`)
	}
	if r.productID, err = r.identifier("productId"); err != nil {
		return nil, err
	}
	if len(r.productID) > maxProductID {
		return nil, fmt.Errorf(`the review's "productId" is over the limit of %d bytes`, maxProductID)
	}
	if _, err := r.identifier("customerId"); err != nil {
		return nil, err
	}
	return r, nil
}

// identifier reads an optional field. The number 123 and the string "123" are the same id.
func (r *review) identifier(name string) (string, error) {
	var id string
	var number json.Number
	raw, ok := r.fields[name]
	switch {
	case !ok || json.Unmarshal(raw, &id) == nil:
		return id, nil
	case json.Unmarshal(raw, &number) == nil:
		return number.String(), nil
	}
	return "", fmt.Errorf("the review's %q must be a string or a number", name)
}

func (r *review) set(name, value string) { r.fields[name] = marshal(value) }

// marshal is for values that cannot fail to encode. It leaves <, > and & as they are.
func marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// reviewRecord gives a new review its id, in place of any that it came with.
func reviewRecord(message []byte) (kafka.Record, error) {
	r, err := parseReview(message)
	if err != nil {
		return kafka.Record{}, err
	}
	id := uuid.NewString()
	r.set("id", id)
	return kafka.Record{Key: []byte(id), Value: marshal(r.fields)}, nil
}

// keyedReview is a review as it was read from the input topic.
type keyedReview struct {
	*review
	key     []byte
	headers []kafka.Header
}

// decodeReview fills in the key from the id, or the id from the key, where another client left one out.
func decodeReview(record kafka.Record) (keyedReview, error) {
	if _, err := decodeText(record); err != nil {
		return keyedReview{}, err
	}
	r, err := parseReview(trimBOM(record.Value))
	if err != nil {
		return keyedReview{}, err
	}
	id, err := r.identifier("id")
	if err != nil {
		return keyedReview{}, err
	}
	if id == "" {
		if id = string(record.Key); id == "" || checkUTF8(record.Key) != nil {
			id = uuid.NewString()
		}
		r.set("id", id)
	}
	if len(record.Key) == 0 {
		record.Key = []byte(id)
	}
	return keyedReview{r, record.Key, record.Headers}, nil
}
