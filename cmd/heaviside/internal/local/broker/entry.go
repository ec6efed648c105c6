package broker

import (
	"encoding/binary"
	"hash/crc32"
)

// kfake's logs, and commitFile, are sequences of entries. An entry has a header and a body, and its integers are little-endian.
const (
	// entryHeaderSize covers the body's length and the body's checksum, of four bytes each.
	entryHeaderSize = 8
	// entryVersionSize covers the format's version, which comes before the data in the body.
	entryVersionSize = 2
)

// appendEntry appends an entry that holds data to log.
func appendEntry(log, data []byte) []byte {
	body := append(binary.LittleEndian.AppendUint16(nil, formatVersion), data...)
	log = binary.LittleEndian.AppendUint32(log, uint32(len(body)))
	log = binary.LittleEndian.AppendUint32(log, crc32.Checksum(body, castagnoli))
	return append(log, body...)
}

// readEntry returns the data in the first entry of log. It returns nil if that entry is incomplete or damaged.
func readEntry(log []byte) (data, rest []byte) {
	if len(log) < entryHeaderSize {
		return nil, log
	}
	size := int(binary.LittleEndian.Uint32(log))
	checksum := binary.LittleEndian.Uint32(log[4:])
	afterHeader := log[entryHeaderSize:]
	if size < entryVersionSize || size > len(afterHeader) || crc32.Checksum(afterHeader[:size], castagnoli) != checksum {
		return nil, log
	}
	return afterHeader[entryVersionSize:size], afterHeader[size:]
}
