package local

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
)

// repairBinlog cuts a half-written transaction off the end of MariaDB's binlog.
// The server rolls that transaction back when it starts. Unlike MySQL it leaves
// the bytes in place, and can then send nothing that comes after them.
func (m *MySQL) repairBinlog() error {
	index, err := os.ReadFile(m.path("data", "binlog.index"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names := strings.Fields(string(index))
	if len(names) == 0 {
		return nil
	}
	file, err := os.OpenFile(m.path("data", names[len(names)-1]), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	whole, err := wholeBinlogSize(file, info.Size())
	if err != nil || whole >= info.Size() {
		return err
	}
	m.log.Info("removing a half-written transaction from the binlog", "file", file.Name(), "bytes", info.Size()-whole)
	if err := file.Truncate(whole); err != nil {
		return err
	}
	return file.Sync()
}

// From MariaDB's binlog format.
const (
	eventTypeOffset = 4
	eventSizeOffset = 9
	gtidFlagsOffset = replication.EventHeaderSize + 12
	// shortEvent is more than a GTID event's fixed part, or a whole COMMIT, can take.
	shortEvent = 4096
)

// wholeBinlogSize is where the last whole event ends that is not part of an unfinished transaction.
func wholeBinlogSize(file io.Reader, size int64) (int64, error) {
	reader := bufio.NewReaderSize(file, 4*shortEvent)
	if _, err := reader.Discard(len(replication.BinLogFileHeader)); err != nil {
		return 0, err
	}
	whole := int64(len(replication.BinLogFileHeader))
	var open, standalone bool
	for offset := whole; offset+replication.EventHeaderSize <= size; {
		header, err := reader.Peek(replication.EventHeaderSize)
		if err != nil {
			return 0, err
		}
		length := int(binary.LittleEndian.Uint32(header[eventSizeOffset:]))
		if length < replication.EventHeaderSize || offset+int64(length) > size {
			break
		}
		event, err := reader.Peek(min(length, shortEvent))
		if err != nil {
			return 0, err
		}
		switch replication.EventType(event[eventTypeOffset]) {
		case replication.MARIADB_GTID_EVENT:
			whole, open = offset, true
			standalone = len(event) > gtidFlagsOffset && event[gtidFlagsOffset]&replication.BINLOG_MARIADB_FL_STANDALONE != 0
		case replication.XID_EVENT, replication.XA_PREPARE_LOG_EVENT, replication.INCIDENT_EVENT:
			open = false
		case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT:
			open = open && !standalone && !endsTransaction(event)
		default:
		}
		if _, err := reader.Discard(length); err != nil {
			return 0, err
		}
		offset += int64(length)
		if !open {
			whole = offset
		}
	}
	return whole, nil
}

// endsTransaction looks at a QUERY event's statement, which follows a zero byte and may have a checksum after it.
func endsTransaction(event []byte) bool {
	for _, text := range [][]byte{event, event[:len(event)-replication.BinlogChecksumLength]} {
		if bytes.HasSuffix(text, []byte("\x00COMMIT")) || bytes.HasSuffix(text, []byte("\x00ROLLBACK")) {
			return true
		}
	}
	return false
}
