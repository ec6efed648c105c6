package rowlog

import "encoding/binary"

// detailMarker begins a stored value that has a detail. No JSON text and no number begins with it.
const detailMarker = 0

// AppendDetailed appends a value that consumers get with a detail beside it, in a header of its record.
// It is stored as detailMarker, the detail after its length, and then the value. An empty detail takes no bytes.
func AppendDetailed(dst []byte, value string, detail []byte) []byte {
	if len(detail) > 0 {
		dst = binary.AppendUvarint(append(dst, detailMarker), uint64(len(detail)))
		dst = append(dst, detail...)
	}
	return append(dst, value...)
}

// CutDetail splits what [AppendDetailed] has joined. Any other stored value is returned as it is, with a nil detail.
func CutDetail(stored []byte) (value, detail []byte) {
	if len(stored) > 0 && stored[0] == detailMarker {
		if detail, value, isWhole := cutField(stored[1:]); isWhole {
			return value, detail
		}
	}
	return stored, nil
}
