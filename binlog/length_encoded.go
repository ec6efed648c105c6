package binlog

import (
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// readLengthEncodedInt reads one of MySQL's length-encoded integers. It reports false if data is too short.
func readLengthEncodedInt(data []byte) (value uint64, rest []byte, ok bool) {
	var padded [9]byte // go-mysql would read past the end of a truncated integer
	copy(padded[:], data)
	value, _, size := gomysql.LengthEncodedInt(padded[:])
	if size > len(data) {
		return 0, nil, false
	}
	return value, data[size:], true
}

// eachField calls use for each entry in a list of (type, length, value) fields, as MySQL's newer events have them.
// It returns what follows the list's end mark, and reports false if the list is malformed.
func eachField(data []byte, use func(field uint64, value []byte)) (after []byte, ok bool) {
	for {
		field, rest, ok := readLengthEncodedInt(data)
		if !ok || field == replication.OTW_PAYLOAD_HEADER_END_MARK {
			return rest, ok
		}
		size, rest, ok := readLengthEncodedInt(rest)
		if !ok || size > uint64(len(rest)) {
			return nil, false
		}
		use(field, rest[:size])
		data = rest[size:]
	}
}
