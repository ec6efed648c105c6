package review

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/uuid"
)

// A Fingerprint is equal for two sends of one review, and differs for different reviews. The zero value means none.
//
// It covers the id, product, customer, titles, text and stars, and usually the circumstances: see circumstances.go.
// Other fields are left out, because a later export has other row numbers, votes and answers. The id alone is never
// trusted, since it can be a row number or a product's id.
//
// The pipeline stores fingerprints, so a change to how they are made lets every remembered review be counted again.
type Fingerprint [16]byte

// UUID returns the id of a review that came without one.
func (f Fingerprint) UUID() string { return uuid.NewSHA1(uuid.Nil, f[:]).String() }

// RequestFingerprint returns the fingerprint of a review that is sent by itself.
// It has none unless the review has an id or the request an idempotency key, because anyone can write the same words.
func (r *Review) RequestFingerprint(idempotencyKey string) Fingerprint {
	switch {
	case idempotencyKey != "":
		// The circumstances are left out, because a client may put a new time on each try.
		return r.content().with("key", idempotencyKey)
	case r.hasID():
		return r.identity()
	default:
		return Fingerprint{}
	}
}

func (r *Review) content() Fingerprint {
	stars := strconv.FormatFloat(float64(r.Stars), 'f', 2, 64)
	return Fingerprint{}.with(r.ID, r.ProductID, r.CustomerID, r.allTitles, r.Text, stars)
}

// identity covers all that tells the review from another.
func (r *Review) identity() Fingerprint {
	if r.hasID() && !r.isShort() {
		return r.content()
	}
	return r.content().with(r.circumstances()...)
}

// with returns a fingerprint that covers f and the parts.
func (f Fingerprint) with(parts ...string) Fingerprint {
	data := append(make([]byte, 0, 1024), f[:]...)
	for _, part := range parts {
		part = asInCSV(part)
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return Fingerprint(sum[:])
}

// asInCSV returns a value as it is read from a CSV file, so that a file's format does not change its fingerprints.
func asInCSV(value string) string {
	value = strings.ReplaceAll(strings.ReplaceAll(value, "\r\n", "\n"), "\r", "\n")
	return strings.TrimFunc(value, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// maxOccurrences limits the memory of a [Sequence] to about 40 MB.
const maxOccurrences = 1 << 20

// A Sequence gives fingerprints to the reviews of one file, in order. The zero value is ready for use.
//
// Rows without an id are all different reviews, even if they are equal. Each still gets the same fingerprint when the
// file is sent again, or when the row is part of a later export.
type Sequence struct {
	previous Fingerprint
	// occurrences counts the rows so far with each content, by the first half of its hash.
	occurrences map[uint64]uint32
	// generation counts how often occurrences was full. It keeps the later rows apart from those that were forgotten.
	generation int
}

// Next returns the fingerprint of the file's next review.
func (s *Sequence) Next(r *Review) Fingerprint {
	fingerprint := r.identity()
	switch {
	case r.hasID():
	case r.couldBeAnyones():
		// "Great" is known by the rows above it, back to the nearest that is recognisable by itself.
		fingerprint = fingerprint.with("after", hex.EncodeToString(s.previous[:]))
	default:
		fingerprint = fingerprint.with("occurrence", s.countOccurrence(fingerprint))
	}
	s.previous = fingerprint
	return fingerprint
}

func (s *Sequence) countOccurrence(content Fingerprint) string {
	if s.occurrences == nil || len(s.occurrences) == maxOccurrences {
		s.occurrences = map[uint64]uint32{}
		s.generation++
	}
	key := binary.BigEndian.Uint64(content[:])
	s.occurrences[key]++
	return strconv.Itoa(s.generation) + "." + strconv.Itoa(int(s.occurrences[key]))
}
