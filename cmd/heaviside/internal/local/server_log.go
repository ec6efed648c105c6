package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"heaviside/internal/child"
)

const (
	serverLog = "server.log"
	// startRoom is the free space that a server must have before it is started.
	// One that runs out while it sets up its files may not be able to open them again.
	startRoom = 8 << 20
)

// run starts one of the server's programs with a fresh log, and keeps the log before it.
// The program is killed at the first failed write to the folder.
func (m *MySQL) run(cmd *exec.Cmd) (*child.Process, error) {
	if err := m.folder.Err(); err != nil {
		return nil, err
	}
	if err := m.folder.checkRoom(startRoom); err != nil {
		m.folder.Fail(fmt.Errorf("the private %s server needs %d MiB free to start: %w", m.program, startRoom>>20, err))
		return nil, m.folder.Err()
	}
	path := m.path(serverLog)
	if err := os.Rename(path, path+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	log := &logWatcher{server: m, file: file}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{m.alive}
	process, err := child.Start(cmd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	stopWatching := context.AfterFunc(m.folder.writable, process.KillGroup)
	go func() {
		<-process.Done()
		stopWatching()
		_ = file.Close()
	}()
	return process, nil
}

// logWatcher copies a server's output to its log, and looks for failed writes in it.
// The server cannot be left to write the log itself, since a full disk would lose the news.
type logWatcher struct {
	server *MySQL
	file   *os.File
	// partial is the start of a line whose end has not come yet.
	partial []byte
}

func (w *logWatcher) Write(output []byte) (int, error) {
	m := w.server
	w.partial = append(w.partial, output...)
	whole := bytes.LastIndexByte(w.partial, '\n') + 1
	for line := range strings.Lines(string(w.partial[:whole])) {
		if errno, found := failedWrite(line); found {
			m.folder.Fail(fmt.Errorf("the private %s server: %w: %s", m.program, errno, m.withoutPassword(line)))
		}
	}
	w.partial = w.partial[whole:]
	if m.folder.Err() == nil {
		_, err := w.file.Write(output)
		m.folder.Fail(err)
	}
	return len(output), nil
}

var (
	severity = regexp.MustCompile(`(?i)\[(error|warning)\]|^error`)
	// errorNumber matches the ways in which MySQL and MariaDB give the system's error number.
	errorNumber = regexp.MustCompile(`(?i)\b(?:errno|errcode|error number|failed with error)[:= ]+(\d+)\b`)
	outOfSpace  = regexp.MustCompile(`(?i)disk is full|disk full|out of disk space`)
	// quotesClient matches the complaints that repeat a client's own words.
	quotesClient = regexp.MustCompile(`Access denied for user|Aborted connection|Statement: `)
)

// failedWrite reports whether a line of a server's log tells of a failed write, and how it failed.
func failedWrite(line string) (syscall.Errno, bool) {
	if !severity.MatchString(line) || quotesClient.MatchString(line) {
		return 0, false
	}
	number := errorNumber.FindStringSubmatch(line)
	for _, errno := range diskErrors {
		if number != nil && number[1] == strconv.Itoa(int(errno)) || strings.Contains(strings.ToLower(line), errno.Error()) {
			return errno, true
		}
	}
	return syscall.ENOSPC, outOfSpace.MatchString(line)
}

func (m *MySQL) withoutPassword(line string) string {
	return strings.TrimSpace(strings.ReplaceAll(line, m.client.password, "***"))
}

// failure adds the server's own first complaint, which is usually the cause.
func (m *MySQL) failure(step string, err error) error {
	if m.folder.Err() == nil {
		// A server does not name the cause of every failed write.
		m.folder.Fail(m.folder.checkRoom(1 << 20))
	}
	log, _ := os.ReadFile(m.path(serverLog))
	for line := range strings.Lines(string(log)) {
		if _, complaint, found := strings.Cut(line, "[ERROR] "); found {
			err = fmt.Errorf("%w: %s", err, m.withoutPassword(complaint))
			break
		}
	}
	return fmt.Errorf("%s the private %s server: %w; its log is %s", step, m.program, err, m.path(serverLog))
}
