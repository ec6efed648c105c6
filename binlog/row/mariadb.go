package row

import (
	"bytes"
	"compress/flate"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"unicode/utf8"

	"heaviside/binlog/row/internal/charset"
)

// This file decodes what only MariaDB has: UUID, INET4 and INET6, JSON that is stored as text, and COMPRESSED columns.

// fixedBinaryType is a type that the binlog shows as BINARY(size).
type fixedBinaryType struct {
	kind Kind
	size int
	// appendText writes the text that MariaDB prints for the first size bytes of value. That text needs no escaping in JSON.
	appendText func(dst []byte, value [16]byte) []byte
}

// fixedBinaryTypes is keyed by a column's SQLType.
var fixedBinaryTypes = map[string]fixedBinaryType{
	"uuid":  {KindUUID, 16, appendUUID},
	"inet4": {KindInet, 4, appendInet4},
	"inet6": {KindInet, 16, appendInet6},
}

func (t fixedBinaryType) plan() plan {
	appendText := func(dst, cell []byte) []byte {
		var value [16]byte // the copy restores the trailing zero bytes that the binlog strips
		copy(value[:], cell)
		return t.appendText(dst, value)
	}
	return plan{
		appendUTF8: func(dst, cell []byte) ([]byte, error) { return appendText(dst, cell), nil },
		writeJSON: func(dst, cell []byte) ([]byte, error) {
			dst = appendText(append(dst, '"'), cell)
			return append(dst, '"'), nil
		},
	}
}

func appendUUID(dst []byte, uuid [16]byte) []byte {
	rest := uuid[:]
	for _, size := range [...]int{4, 2, 2, 2} {
		dst = hex.AppendEncode(dst, rest[:size])
		dst = append(dst, '-')
		rest = rest[size:]
	}
	return hex.AppendEncode(dst, rest)
}

func appendInet4(dst []byte, address [16]byte) []byte {
	return netip.AddrFrom4([4]byte(address[:4])).AppendTo(dst)
}

// appendInet6 spells an address as MariaDB does. Package netip differs in two ways: it does not shorten a single
// zero group to "::", and it does not write an IPv4-compatible address with dots.
func appendInet6(dst []byte, address [16]byte) []byte {
	var groups [8]uint64
	for i := range groups {
		groups[i] = bigEndian(address[2*i : 2*i+2])
	}
	gapStart, gapLength := longestZeroRun(groups[:])
	ipv4Compatible := gapStart == 0 && gapLength == 6
	ipv4Mapped := gapStart == 0 && gapLength == 5 && groups[5] == 0xffff
	endsInIPv4 := ipv4Compatible || ipv4Mapped

	for i := 0; i < len(groups); i++ {
		if i == gapStart {
			dst = append(dst, "::"...)
			i += gapLength - 1
			continue
		}
		if i > 0 && i != gapStart+gapLength {
			dst = append(dst, ':')
		}
		if i == 6 && endsInIPv4 {
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(dst)
		}
		dst = strconv.AppendUint(dst, groups[i], 16)
	}
	return dst
}

// longestZeroRun finds the first of the longest runs of zeros. start is -1 if no group is zero.
func longestZeroRun(groups []uint64) (start, length int) {
	start = -1
	run := 0
	for i, group := range groups {
		if group != 0 {
			run = 0
			continue
		}
		run++
		if run > length {
			start = i + 1 - run
			length = run
		}
	}
	return start, length
}

// mariaDBJSONWriter writes MariaDB's JSON, which is stored as text, on one line. The server's check of that text can be
// switched off, and accepts more than JSON. So text that is not valid JSON is written as a string.
func mariaDBJSONWriter(cs *charset.Charset) appender {
	return func(dst, cell []byte) ([]byte, error) {
		if !cs.IsUTF8() || !utf8.Valid(cell) {
			cell = cs.AppendUTF8(nil, cs.TrimBOM(cell))
		}
		if !json.Valid(cell) {
			return writeUTF8(dst, cell)
		}
		start := len(dst)
		dst = append(dst, cell...)
		for i, char := range cell {
			// In valid JSON, an unescaped line break can only be white space.
			if char == '\n' || char == '\r' {
				dst[start+i] = ' '
			}
		}
		return dst, nil
	}
}

// maxDecompressedSize is the largest max_allowed_packet, and so the size of the largest value.
const maxDecompressedSize = 1 << 30

// decompressing adapts an appender to the cells of a COMPRESSED column. It returns nil for nil.
func decompressing(appendValue appender) appender {
	if appendValue == nil {
		return nil
	}
	return func(dst, cell []byte) ([]byte, error) {
		value, err := decompress(cell)
		if err != nil {
			return nil, fmt.Errorf("COMPRESSED value: %w", err)
		}
		return appendValue(dst, value)
	}
}

// decompress returns the value in a cell of a COMPRESSED column.
//
// The cell starts with a header byte, which is zero if the value follows uncompressed.
// Otherwise the value's length follows, and then the compressed data.
func decompress(cell []byte) ([]byte, error) {
	const (
		zlibMethod     = 8    // in the header's high four bits
		noWrapperFlag  = 0x08 // set in the header if the data lacks zlib's own header
		lengthSizeMask = 0x07 // the header's bits that give the size of the length
		zlibHeaderSize = 2
	)
	in := byteReader{data: cell}
	header := in.byte()
	if header == 0 {
		return in.data, nil
	}
	if method := header >> 4; method != zlibMethod {
		return nil, fmt.Errorf("compression method %d is not supported", method)
	}
	size := bigEndian(in.take(uint64(header & lengthSizeMask)))
	if size > maxDecompressedSize {
		return nil, fmt.Errorf("%d bytes is over the limit of %d", size, maxDecompressedSize)
	}
	if header&noWrapperFlag == 0 {
		in.take(zlibHeaderSize)
	}
	// The buffer grows with the actual data, so that a corrupt length cannot cause a huge allocation.
	value, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(in.data)), int64(size)+1))
	if err != nil {
		return nil, err
	}
	if uint64(len(value)) != size {
		return nil, errors.New("its length is not the stated one")
	}
	return value, nil
}
