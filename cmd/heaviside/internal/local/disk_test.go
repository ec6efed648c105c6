package local

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"heaviside/test/testenv"
)

func TestFailedWritesAreFoundInAServersLog(t *testing.T) {
	for _, test := range []struct {
		// want is 0 for a line that reports no failed write.
		want syscall.Errno
		line string
	}{
		{syscall.ENOSPC, `15 [ERROR] [MY-000035] [Server] Disk is full writing './binlog.000001' (OS errno 28 - No space left on device). Waiting`},
		{syscall.ENOSPC, `12 [Warning] mariadbd: Disk is full writing './binlog.000001' (Errcode: 28 "No space left on device"). Waiting`},
		{syscall.EDQUOT, `12 [Warning] mariadbd: Disk is full writing './binlog.000001' (Errcode: 122 "Disk quota exceeded"). Waiting`},
		{syscall.ENOSPC, `0 [ERROR] InnoDB: preallocating 33554432 bytes for file ./ib_logfile101 failed with error 28`},
		{syscall.EIO, `0 [ERROR] [MY-012592] [InnoDB] Operating system error number 5 in a file operation.`},
		{syscall.EROFS, `0 [ERROR] mariadbd: Can't create/write to file './ddl_recovery.log' (Errcode: 30 "Read-only file system")`},
		{0, `0 [ERROR] [MY-012592] [InnoDB] Operating system error number 2 in a file operation.`},
		{0, `9 [Warning] Aborted connection 28 to db: 'cdc' user: 'heaviside' host: '127.0.0.1' (Got an error reading packets)`},
		{0, `0 [Note] InnoDB: the disk is full of good things`},
		{0, `9 [ERROR] [MY-013132] [Server] The table 'in_memory' is full!`},
		{0, `9 [Warning] Access denied for user 'errno 28'@'127.0.0.1' (using password: NO)`},
		{0, `9 [Warning] Unsafe statement written to the binary log using statement format. Statement: INSERT t VALUES ('disk is full')`},
	} {
		if got, found := findFailedWrite(test.line); found != (test.want != 0) || got != test.want {
			t.Errorf("%s: got %v, %t; want %d", test.line, got, found, test.want)
		}
	}
}

func TestFirstFailureIsTheOneExplained(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{
		syscall.ENOSPC: "the disk is full", syscall.EDQUOT: "quota", syscall.EROFS: "read-only", syscall.EIO: "a write failed",
	} {
		folder, err := OpenFolder(t.TempDir())
		must(t, err)
		other := errors.New("the port is in use")
		folder.FailIfDisk(other)
		if err := folder.Explain(other); !errors.Is(err, other) {
			t.Errorf("with no failed write: got %v", err)
		}
		folder.FailIfDisk(&fs.PathError{Op: "write", Path: "file", Err: errno})
		folder.Fail(other)
		<-folder.Failed()
		err = folder.Explain(nil)
		headline, _, _ := strings.Cut(err.Error(), "\n")
		if !errors.Is(err, errno) || !strings.Contains(headline, want) || !strings.Contains(headline, folder.Path()) {
			t.Errorf("%v: got %v", errno, err)
		}
		must(t, folder.Close())
	}
}

func TestBinlogCutAnywhereEndsAtAWholeTransaction(t *testing.T) {
	db := testenv.StartMySQL(t, testenv.MariaDB)
	// ends holds the size of the binlog after each statement.
	var ends []int64
	var name string
	for _, statement := range []string{
		"DO 0",
		"CREATE DATABASE d",
		"CREATE TABLE d.t (v TEXT)",
		"BEGIN; INSERT INTO d.t VALUES ('a'); SAVEPOINT s; INSERT INTO d.t VALUES (REPEAT('b', 5000)); COMMIT",
		"CREATE TABLE d.plain ENGINE=MyISAM SELECT 1 AS n",
		"INSERT INTO d.plain VALUES (2)",
		"DROP TABLE d.t",
	} {
		db.Exec(t, statement)
		var end int64
		must(t, db.DB.QueryRow("SHOW MASTER STATUS").Scan(&name, &end, new(string), new(string)))
		ends = append(ends, end)
	}
	binlog, err := os.ReadFile(filepath.Join(db.DataDir, name))
	must(t, err)
	for size := ends[0]; size <= int64(len(binlog)); size++ {
		if len(ends) > 1 && size == ends[1] {
			ends = ends[1:]
		}
		if got, err := completeBinlogSize(bytes.NewReader(binlog[:size]), size); got != ends[0] || err != nil {
			t.Fatalf("a binlog of %d bytes is cut to %d (%v), want %d", size, got, err, ends[0])
		}
	}
}
