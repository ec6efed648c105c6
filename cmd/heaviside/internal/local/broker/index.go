package broker

import (
	"encoding/binary"
	"hash/crc32"
)

// These are the byte offsets of the fields in an entry of a segment's index file.
// Between the leader epoch and the last field are eight bytes that kfake does not read.
const (
	indexVersionOffset       = 0
	indexChecksumOffset      = 1
	indexLeaderEpochOffset   = 2
	indexInTransactionOffset = 14

	indexEntrySize = 15
)

// encodeIndex returns the content of the index file for a segment's batches.
func encodeIndex(batches []*batch) []byte {
	var index []byte
	for _, b := range batches {
		entry := make([]byte, indexEntrySize)
		entry[indexVersionOffset] = formatVersion
		binary.LittleEndian.PutUint32(entry[indexLeaderEpochOffset:], uint32(max(b.PartitionLeaderEpoch, 0)))
		if b.inTransaction() {
			entry[indexInTransactionOffset] = 1
		}
		entry[indexChecksumOffset] = indexChecksum(entry)
		index = append(index, entry...)
	}
	return index
}

// indexMatches reports whether an index file describes the batches. Index files are not synced, so a crash can lose any part of one.
func indexMatches(index []byte, batches []*batch) bool {
	if len(index) != len(batches)*indexEntrySize {
		return false
	}
	for i, b := range batches {
		entry := index[i*indexEntrySize:][:indexEntrySize]
		intact := entry[indexVersionOffset] == formatVersion && entry[indexChecksumOffset] == indexChecksum(entry)
		inTransaction := entry[indexInTransactionOffset] == 1
		if !intact || inTransaction != b.inTransaction() {
			return false
		}
	}
	return true
}

// indexChecksum returns the low byte of the CRC of all that follows an entry's checksum field.
func indexChecksum(entry []byte) byte {
	return byte(crc32.Checksum(entry[indexChecksumOffset+1:], castagnoli))
}
