// Package writetoken encodes the tokens with which a client waits for its own write.
//
// A token is the binlog point just after a write. A copy of a table has that
// write once it has caught up with a point that covers the token's.
package writetoken

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"heaviside/binlog"
)

// maxLength is far above the size of the GTID set of a group that has had a hundred primaries.
const maxLength = 16 << 10

var errMalformed = errors.New(`the token is malformed; pass the "token" of a write's reply as it is`)

// Encode encodes a binlog point, as returned by [binlog.Latest], for use in a URL.
// A token is "g GTIDS" or "f SERVER OFFSET FILE", in URL-safe base64.
func Encode(point binlog.Point) string {
	text := fmt.Sprintf("f %s %d %s", point.Server, point.Offset, point.File)
	if point.ByGTID {
		text = "g " + point.GTIDs
	}
	return base64.RawURLEncoding.EncodeToString([]byte(text))
}

// Parse decodes and validates a token that a client has sent.
func Parse(token string) (binlog.Point, error) {
	if len(token) > maxLength {
		return binlog.Point{}, errMalformed
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return binlog.Point{}, errMalformed
	}
	fields := strings.SplitN(string(text), " ", 4)
	switch {
	case len(fields) == 2 && fields[0] == "g":
		point := binlog.Point{ByGTID: true, GTIDs: fields[1]}
		// Comparing the point with itself parses the GTID set.
		if _, err := point.Covers(point); err != nil {
			return binlog.Point{}, errMalformed
		}
		return point, nil
	case len(fields) == 4 && fields[0] == "f":
		offset, err := strconv.ParseUint(fields[2], 10, 64)
		if err != nil {
			return binlog.Point{}, errMalformed
		}
		return binlog.Point{Server: fields[1], Offset: offset, File: fields[3]}, nil
	default:
		return binlog.Point{}, errMalformed
	}
}
