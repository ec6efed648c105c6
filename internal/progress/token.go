package progress

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"heaviside/binlog"
)

// maxTokenLength is far above the size of the GTID set of a group that has had a hundred primaries.
const maxTokenLength = 16 << 10

var errMalformedToken = errors.New(`the token is malformed; pass the "token" of a write's reply as it is`)

// Token encodes a binlog point, as returned by [binlog.Latest], for use in a URL.
// A token is "g GTIDS" or "f SERVER OFFSET FILE", in URL-safe base64.
func Token(point binlog.Point) string {
	text := fmt.Sprintf("f %s %d %s", point.Server, point.Offset, point.File)
	if point.ByGTID {
		text = "g " + point.GTIDs
	}
	return base64.RawURLEncoding.EncodeToString([]byte(text))
}

// ParseToken decodes and validates a token that a client has sent.
func ParseToken(token string) (binlog.Point, error) {
	if len(token) > maxTokenLength {
		return binlog.Point{}, errMalformedToken
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return binlog.Point{}, errMalformedToken
	}
	fields := strings.SplitN(string(text), " ", 4)
	switch {
	case len(fields) == 2 && fields[0] == "g":
		point := binlog.Point{ByGTID: true, GTIDs: fields[1]}
		// Comparing the point with itself parses the GTID set.
		if _, err := point.Covers(point); err != nil {
			return binlog.Point{}, errMalformedToken
		}
		return point, nil
	case len(fields) == 4 && fields[0] == "f":
		offset, err := strconv.ParseUint(fields[2], 10, 64)
		if err != nil {
			return binlog.Point{}, errMalformedToken
		}
		return binlog.Point{Server: fields[1], Offset: offset, File: fields[3]}, nil
	default:
		return binlog.Point{}, errMalformedToken
	}
}
