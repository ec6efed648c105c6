package text

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"heaviside/internal/kafka"
	"heaviside/pipeline"
	"heaviside/services/text/review"
)

// fingerprintHeader holds a review's fingerprint, from its sender to the step that drops repeats.
const fingerprintHeader = "heaviside-fingerprint"

// maxReviewBytes limits the record of a review. It is a little under Kafka's default limit.
const maxReviewBytes = 1_000_000

// ReviewRecord returns a review's record for the input topic, with the review's id as its key.
// A review without an id gets a UUID. That is derived from the fingerprint if there is one, so a retry gets the same.
func ReviewRecord(r *review.Review, fingerprint review.Fingerprint) (kafka.Record, error) {
	var record kafka.Record
	newID := uuid.NewString
	if fingerprint != (review.Fingerprint{}) {
		record.Headers = []kafka.Header{{Key: fingerprintHeader, Value: fingerprint[:]}}
		newID = fingerprint.UUID
	}
	if r.ID == "" {
		r.SetID(newID())
	}
	record.Key, record.Value = []byte(r.ID), r.JSON()
	return record, validateReviewSize(&record)
}

func validateReviewSize(record *kafka.Record) error {
	if record.Size() > maxReviewBytes {
		return fmt.Errorf("the review's record is over the limit of %d bytes", maxReviewBytes)
	}
	return nil
}

// fingerprintOf returns the fingerprint of a record that [ReviewRecord] made with one.
func fingerprintOf(record pipeline.Record) (review.Fingerprint, bool) {
	header := record.Header(fingerprintHeader)
	if len(header) != len(review.Fingerprint{}) || len(record.Key) == 0 {
		return review.Fingerprint{}, false
	}
	return review.Fingerprint(header), true
}

// A keyedReview is a review that was read from a topic, with the key and headers for its output.
type keyedReview struct {
	*review.Review
	key     []byte
	headers []pipeline.Header
}

// decodeReview reads a review from a topic. Another producer may have left out the key, the id or both,
// so each is filled in from the other, or from a new UUID.
func decodeReview(record pipeline.Record) (keyedReview, error) {
	if _, err := decodeText(record); err != nil {
		return keyedReview{}, err
	}
	parsed, err := review.Parse(trimBOM(record.Value))
	if err != nil {
		return keyedReview{}, err
	}
	key := record.Key
	if parsed.ID == "" {
		id := string(key)
		if id == "" || !utf8.ValidString(id) {
			id = uuid.NewString()
		}
		parsed.SetID(id)
	}
	if len(key) == 0 {
		key = []byte(parsed.ID)
	}
	headers := slices.DeleteFunc(slices.Clone(record.Headers), func(h pipeline.Header) bool { return h.Key == fingerprintHeader })
	return keyedReview{Review: parsed, key: key, headers: headers}, nil
}
