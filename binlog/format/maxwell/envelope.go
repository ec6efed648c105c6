package maxwell

import (
	"bytes"
	"time"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"heaviside/binlog/format"
	"heaviside/binlog/row"
	"heaviside/internal/digits"
)

// appendEnvelope opens a message's value, and appends the fields that say what happened, where and when.
// They run from "database" to "comment".
func (e *encoder) appendEnvelope(dst []byte, change *format.Change) []byte {
	opts := e.opts
	dst = append(dst, e.valueStart...)
	if opts.OutputRowQuery && len(change.Query) > 0 && change.Op.FromBinlog() {
		query := truncateUTF16(change.Query, opts.RowQueryMaxLength)
		// AppendString only reads the text, so it need not be copied for each row.
		dst = row.AppendString(append(dst, `,"query":`...), unsafe.String(unsafe.SliceData(query), len(query)))
	}
	dst = e.buffers.time.Append(append(dst, e.typeFields[change.Op]...), uint64(change.Time))
	if opts.OutputCommitInfo && change.Op.FromBinlog() {
		dst = e.appendCommitFields(dst, change)
	}
	if change.Op.FromBinlog() || change.Op.IsCascade() {
		dst = e.appendBinlogFields(dst, change)
	}
	if opts.OutputSchemaID && change.Op != format.SnapshotStart && change.Op != format.SnapshotEnd {
		dst = digits.AppendInt(append(dst, e.prefixes.schemaID...), change.SchemaID)
	}
	if opts.OutputPushTimestamp {
		dst = appendSeconds(append(dst, e.prefixes.pushTS...), time.Now().UnixMicro())
	}
	if change.Comment != "" && !change.Op.FromBinlog() {
		dst = row.AppendString(append(dst, `,"comment":`...), change.Comment)
	}
	return dst
}

// appendCommitFields appends the fields that locate a row in its transaction.
func (e *encoder) appendCommitFields(dst []byte, change *format.Change) []byte {
	if change.HasXID {
		dst = e.buffers.xid.Append(append(dst, `,"xid":`...), change.XID)
	}
	if change.Last {
		return append(dst, `,"commit":true`...)
	}
	if e.opts.OutputXOffset {
		dst = digits.AppendInt(append(dst, `,"xoffset":`...), int64(change.Index))
	}
	return dst
}

// appendBinlogFields appends the fields that locate a change in the binlog.
func (e *encoder) appendBinlogFields(dst []byte, change *format.Change) []byte {
	opts := e.opts
	if opts.OutputBinlogPosition {
		dst = appendPosition(dst, change.File, change.Offset)
	}
	if opts.OutputGTIDPosition {
		dst = appendStringOrNull(append(dst, `,"gtid":`...), change.GTID)
	}
	if opts.OutputServerID {
		dst = digits.AppendUint(append(dst, e.prefixes.serverID...), uint64(change.ServerID))
	}
	if opts.OutputThreadID && change.HasThreadID {
		dst = digits.AppendUint(append(dst, e.prefixes.threadID...), uint64(change.ThreadID))
	}
	return dst
}

// appendPosition appends `,"position":"FILE:OFFSET"`.
func appendPosition(dst []byte, file string, offset uint64) []byte {
	dst = row.AppendString(append(dst, `,"position":`...), file)
	dst[len(dst)-1] = ':' // The colon overwrites the closing quote, which follows the offset instead.
	dst = digits.AppendUint(dst, offset)
	return append(dst, '"')
}

// appendPrimaryKeyFields appends "primary_key" and "primary_key_columns", if the options ask for them.
func (e *encoder) appendPrimaryKeyFields(dst []byte, change *format.Change) ([]byte, error) {
	keyColumns := e.keyColumnsOf(change)
	if e.opts.OutputPrimaryKeys {
		dst = append(dst, e.prefixes.primaryKey...)
		start := len(dst)
		for i := range keyColumns {
			col := &keyColumns[i]
			var err error
			dst, err = col.appendJSON(append(dst, ','), change.ImageWith(col.index))
			if err != nil {
				return dst, err
			}
		}
		dst = enclose(dst, start, '[', ']')
	}
	if e.opts.OutputPrimaryKeyColumns {
		dst = append(dst, e.prefixes.primaryKeyColumns...)
		if len(keyColumns) == 0 {
			dst = append(dst, "[]"...)
		} else {
			dst = append(dst, e.keyColumnNames...)
		}
	}
	return dst, nil
}

// appendSeconds appends a number of microseconds as decimal seconds, without trailing zeros.
func appendSeconds(dst []byte, micros int64) []byte {
	const microsPerSecond = 1_000_000
	dst = digits.AppendInt(dst, micros/microsPerSecond)
	fraction := micros % microsPerSecond
	if fraction == 0 {
		return dst
	}
	// Adding a million pads the fraction to six digits, after a 1 that the decimal point then overwrites.
	point := len(dst)
	dst = digits.AppendInt(dst, microsPerSecond+fraction)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

// truncateUTF16 shortens UTF-8 text to at most limit UTF-16 code units, which is how Java measures a string.
// It never splits a character. A limit of 0 means no limit.
func truncateUTF16(text []byte, limit int) []byte {
	if limit == 0 || len(text) <= limit {
		return text
	}
	units := 0
	for i := 0; i < len(text); {
		char, size := utf8.DecodeRune(text[i:])
		units += utf16.RuneLen(char)
		if units > limit {
			return text[:i]
		}
		i += size
	}
	return text
}
