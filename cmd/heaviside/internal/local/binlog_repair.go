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

// repairBinlog removes an incomplete transaction from the end of MariaDB's last binlog file. The server must not be running.
//
// A crash or a full disk can leave such a transaction. The server rolls it back when it starts. But unlike MySQL,
// MariaDB leaves its bytes in the file, and then cannot send a replica anything that comes after them.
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
	completeSize, err := completeBinlogSize(file, info.Size())
	if err != nil || completeSize >= info.Size() {
		return err
	}
	m.log.Info("removing a half-written transaction from the binlog", "file", file.Name(), "bytes", info.Size()-completeSize)
	if err := file.Truncate(completeSize); err != nil {
		return err
	}
	return file.Sync()
}

// These are byte offsets within an event of MariaDB's binlog.
const (
	eventTypeOffset = 4
	eventSizeOffset = 9
	gtidFlagsOffset = replication.EventHeaderSize + 12
)

// eventPrefixSize is how much of each event is examined. It covers the fixed part of a GTID event, and all of a COMMIT.
const eventPrefixSize = 4096

// completeBinlogSize returns the offset at which the last complete event ends, not counting the events of an unfinished transaction.
func completeBinlogSize(file io.Reader, fileSize int64) (int64, error) {
	reader := bufio.NewReaderSize(file, 4*eventPrefixSize)
	if _, err := reader.Discard(len(replication.BinLogFileHeader)); err != nil {
		return 0, err
	}
	offset := int64(len(replication.BinLogFileHeader))
	completeSize := offset
	inTransaction := false
	// A standalone transaction, such as DDL, is a single statement with no COMMIT after it.
	standalone := false
	for offset+replication.EventHeaderSize <= fileSize {
		header, err := reader.Peek(replication.EventHeaderSize)
		if err != nil {
			return 0, err
		}
		eventSize := int(binary.LittleEndian.Uint32(header[eventSizeOffset:]))
		if eventSize < replication.EventHeaderSize || offset+int64(eventSize) > fileSize {
			break
		}
		event, err := reader.Peek(min(eventSize, eventPrefixSize))
		if err != nil {
			return 0, err
		}
		switch replication.EventType(event[eventTypeOffset]) {
		case replication.MARIADB_GTID_EVENT:
			// A new transaction begins, so all that came before it is complete.
			completeSize = offset
			inTransaction = true
			standalone = len(event) > gtidFlagsOffset && event[gtidFlagsOffset]&replication.BINLOG_MARIADB_FL_STANDALONE != 0
		case replication.XID_EVENT, replication.XA_PREPARE_LOG_EVENT, replication.INCIDENT_EVENT:
			inTransaction = false
		case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT:
			if standalone || isCommitOrRollback(event) {
				inTransaction = false
			}
		}
		if _, err := reader.Discard(eventSize); err != nil {
			return 0, err
		}
		offset += int64(eventSize)
		if !inTransaction {
			completeSize = offset
		}
	}
	return completeSize, nil
}

// isCommitOrRollback examines the statement in a QUERY event. It follows a zero byte, and only an optional checksum comes after it.
func isCommitOrRollback(event []byte) bool {
	withoutChecksum := event[:len(event)-replication.BinlogChecksumLength]
	for _, text := range [][]byte{event, withoutChecksum} {
		if bytes.HasSuffix(text, []byte("\x00COMMIT")) || bytes.HasSuffix(text, []byte("\x00ROLLBACK")) {
			return true
		}
	}
	return false
}
