package local

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

const serverLogFile = "server.log"

// logWatcher copies the server's output to its log file, and fails the folder if that output reports a failed write.
// The server does not write the log itself, because on a full disk the report would be lost.
type logWatcher struct {
	server *MySQL
	file   *os.File
	// partialLine is the start of a line whose end has not arrived yet.
	partialLine []byte
}

// newLogWatcher starts an empty log file, and keeps the previous one with the suffix ".old". The caller must close its file.
func newLogWatcher(server *MySQL) (*logWatcher, error) {
	path := server.path(serverLogFile)
	if err := os.Rename(path, path+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &logWatcher{server: server, file: file}, nil
}

// Write never returns an error. It reports a failure to the folder instead, which stops the server.
func (w *logWatcher) Write(output []byte) (int, error) {
	server := w.server
	text := append(w.partialLine, output...)
	endOfLines := bytes.LastIndexByte(text, '\n') + 1
	for line := range strings.Lines(string(text[:endOfLines])) {
		if errno, found := findFailedWrite(line); found {
			server.folder.Fail(fmt.Errorf("the private %s server: %w: %s", server.program, errno, server.redactPassword(line)))
		}
	}
	w.partialLine = text[endOfLines:]
	if server.folder.Err() == nil {
		_, err := w.file.Write(output)
		server.folder.Fail(err)
	}
	return len(output), nil
}

var (
	errorOrWarningPattern = regexp.MustCompile(`(?i)\[(error|warning)\]|^error`)
	// errnoPattern matches the ways in which MySQL and MariaDB give the operating system's error number.
	errnoPattern    = regexp.MustCompile(`(?i)\b(?:errno|errcode|error number|failed with error)[:= ]+(\d+)\b`)
	diskFullPattern = regexp.MustCompile(`(?i)disk is full|disk full|out of disk space`)
	// clientTextPattern matches the messages that quote text from a client, which could imitate a disk error.
	clientTextPattern = regexp.MustCompile(`Access denied for user|Aborted connection|Statement: `)
)

// findFailedWrite reports whether a line of the server's log describes a failed write, and if so, with which error.
func findFailedWrite(line string) (errno syscall.Errno, found bool) {
	if !errorOrWarningPattern.MatchString(line) || clientTextPattern.MatchString(line) {
		return 0, false
	}
	match := errnoPattern.FindStringSubmatch(line)
	for _, errno := range diskErrors {
		hasNumber := match != nil && match[1] == strconv.Itoa(int(errno))
		hasText := strings.Contains(strings.ToLower(line), errno.Error())
		if hasNumber || hasText {
			return errno, true
		}
	}
	if diskFullPattern.MatchString(line) {
		return syscall.ENOSPC, true
	}
	return 0, false
}

func (m *MySQL) redactPassword(line string) string {
	return strings.TrimSpace(strings.ReplaceAll(line, m.login.password, "***"))
}

// explainFailure adds to err the first error in the server's log, which is usually the cause. step is a verb, such as "start".
func (m *MySQL) explainFailure(step string, err error) error {
	if m.folder.Err() == nil {
		// The server does not log the cause of every failed write, so check whether the disk is full.
		m.folder.Fail(m.folder.checkFreeSpace(1 << 20))
	}
	log, _ := os.ReadFile(m.path(serverLogFile))
	for line := range strings.Lines(string(log)) {
		if _, message, found := strings.Cut(line, "[ERROR] "); found {
			err = fmt.Errorf("%w: %s", err, m.redactPassword(message))
			break
		}
	}
	return fmt.Errorf("%s the private %s server: %w; its log is %s", step, m.program, err, m.path(serverLogFile))
}
