package progress

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"heaviside/binlog"
)

// maxToken is far above the GTID set of a group that has had a hundred primaries.
const maxToken = 16 << 10

// Token spells a point of the binlog, from [binlog.Latest], for a URL.
func Token(p binlog.Point) string {
	text := fmt.Sprintf("f %s %d %s", p.Server, p.Offset, p.File)
	if p.ByGTID {
		text = "g " + p.GTIDs
	}
	return base64.RawURLEncoding.EncodeToString([]byte(text))
}

// ParseToken reads a token.
func ParseToken(token string) (p binlog.Point, err error) {
	malformed := errors.New(`the token is malformed; pass the "token" of a write's reply as it is`)
	if len(token) > maxToken {
		return p, malformed
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	switch fields := strings.SplitN(string(text), " ", 4); {
	case err == nil && len(fields) == 2 && fields[0] == "g":
		p = binlog.Point{ByGTID: true, GTIDs: fields[1]}
		_, err = p.Covers(p)
	case err == nil && len(fields) == 4 && fields[0] == "f":
		p = binlog.Point{Server: fields[1], File: fields[3]}
		p.Offset, err = strconv.ParseUint(fields[2], 10, 64)
	default:
		err = malformed
	}
	if err != nil {
		return binlog.Point{}, malformed
	}
	return p, nil
}
