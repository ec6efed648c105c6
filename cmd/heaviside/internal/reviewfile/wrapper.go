package reviewfile

import (
	"bytes"
	"encoding/json"
	"slices"

	"heaviside/services/text/jsonobject"
	"heaviside/services/text/review"
)

// listNames are the usual names under which an object holds the list of reviews, with the best first.
var listNames = []string{"reviews", "productreviews", "data", "items", "results", "records", "rows", "entries"}

// findList returns the name of the array that holds the reviews, if the head starts with a wrapper and not with a review.
func findList(head []byte, options Options) string {
	var first json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(head)).Decode(&first); err == nil {
		head = first
		object, _ := jsonobject.Parse(first) // The head starts with a brace.
		if hasText(object, options) {
			return ""
		}
		// With stars, this is either a product with its reviews, or a review with no text and a list of something else.
		if len(options.FieldsOf(review.Stars, object)) > 0 {
			return findNamedList(head, listNames[:1])
		}
	}
	if name := findNamedList(head, listNames); name != "" {
		return name
	}
	return findListWithText(head, options)
}

// findNamedList returns the name of the array that comes earliest in names, or "".
func findNamedList(head []byte, names []string) string {
	best, bestRank := "", len(names)
	for d := newDocument(bytes.NewReader(head)); ; {
		name, err := d.nextArray()
		if err != nil {
			return best
		}
		if rank := slices.Index(names, review.Fold(name)); rank >= 0 && rank < bestRank {
			best, bestRank = name, rank
		}
	}
}

// findListWithText returns the name of the first array that starts with a review, or "".
func findListWithText(head []byte, options Options) string {
	for d := newDocument(bytes.NewReader(head)); ; {
		name, err := d.nextArray()
		if err != nil {
			return ""
		}
		var element jsonobject.Object
		if d.More() && d.Decode(&element) == nil && hasText(element, options) {
			return name
		}
	}
}

// hasText reports whether an object has a review's text. A "message" does not count, since a wrapper often has one.
func hasText(object jsonobject.Object, options Options) bool {
	if name := options.Fields[review.Text]; name != "" {
		return review.Lookup(object, name) != nil
	}
	return slices.ContainsFunc(review.UsualFields(object), func(f review.Field) bool {
		return f.Role == review.Text && review.Fold(f.Name) != "message" && (f.Value != "" || !f.IsVague())
	})
}
