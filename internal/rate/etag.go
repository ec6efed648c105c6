package rate

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// ETag returns the entity tag of a response's body. It depends only on the content, so
// all readers agree on it, and the updater can work it out from the table to honour If-Match.
func ETag(body []byte) string { return fmt.Sprintf(`"%016x"`, xxhash.Sum64(body)) }
