package broker

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"heaviside/internal/child"
)

// kfake has no way to inject a faulty file system. So the broker runs in a child process, and the kernel
// asks the test process whether each of the child's writes may proceed: see seccomp_unotify(2).

const watchedVariable = "BROKER_TEST_WATCHED"

func init() {
	if os.Getenv(watchedVariable) != "" {
		fmt.Fprintln(os.Stderr, serveWatched())
		os.Exit(1)
	}
}

// writeCalls holds the system calls with which Go changes files.
var writeCalls = map[int32]struct {
	name string
	// pathArgument is the index of the argument that has the path, or -1 if the call takes a descriptor.
	pathArgument int
}{
	unix.SYS_WRITE: {"write", -1}, unix.SYS_PWRITE64: {"pwrite", -1}, unix.SYS_FSYNC: {"sync", -1},
	unix.SYS_FTRUNCATE: {"truncate", -1}, unix.SYS_TRUNCATE: {"truncate", 0},
	unix.SYS_OPENAT: {"create", 1}, unix.SYS_MKDIRAT: {"mkdir", 1}, unix.SYS_UNLINKAT: {"remove", 1},
	unix.SYS_RENAMEAT: {"rename", 1}, unix.SYS_RENAMEAT2: {"rename", 1},
}

// serveWatched is the child's main function. For each folder on its input it prints the broker's address or
// an error. If there is a broker, the next line closes it, and it prints what Close returned.
func serveWatched() error {
	if err := handOverWrites(); err != nil {
		return fmt.Errorf("this test needs seccomp, and Linux 5.7 or later: %w", err)
	}
	stateLogLimit = 200
	cleanInterval = time.Hour
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		b, err := Start(input.Text(), 0, slog.Default())
		if err == nil {
			fmt.Println(b.Addr())
			input.Scan()
			err = cleanAndClose(b)
		}
		fmt.Printf("%q\n", fmt.Sprint(err))
	}
	return io.EOF
}

// cleanAndClose runs one round of cleaning, at a known point in the broker's writes.
func cleanAndClose(b *Broker) error {
	var err error
	if b.settle() == nil {
		err = b.clean(context.Background(), time.Now())
	}
	return cmp.Or(b.Close(), err)
}

// handOverWrites installs the seccomp filter, and sends its notification descriptor to the parent over descriptor 3.
func handOverWrites() error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // This loads the call's number.
	for number := range writeCalls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	calls, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(calls)), nil, 0)
}

// fault is one failure of the disk.
type fault struct {
	// failAt is the number of the call that fails, among those that change the folder, counted from 1. With 0, none fails.
	failAt int
	errno  unix.Errno
	// partialWrite makes a failed write store half of its bytes.
	partialWrite bool
}

// diskRecord is what a broker has done to its folder.
type diskRecord struct {
	calls int
	// failed describes the call that was made to fail.
	failed string
	// later describes each call after that one.
	later []string
	// unsynced holds each file that has been appended to since its last sync, with the size that it had then.
	unsynced map[string]int64
}

// watchedBroker runs brokers, one at a time, on a disk that fails when told to.
type watchedBroker struct {
	t      *testing.T
	input  io.Writer
	output *bufio.Scanner
	pid    int
	memory *os.File

	mu     sync.Mutex
	dir    string
	fault  fault
	record diskRecord
}

func newWatchedBroker(t *testing.T) *watchedBroker {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(pair[0])
	cmd := exec.Command(os.Args[0])
	// A signal would interrupt a call that waits for its answer.
	cmd.Env = append(os.Environ(), watchedVariable+"=1", "GODEBUG=asyncpreemptoff=1", "GORACE=halt_on_error=1")
	cmd.Stderr = t.Output()
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(pair[1]), "socket")}
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	process, err := child.Start(cmd)
	must(t, err)
	t.Cleanup(process.Kill)
	must(t, cmd.ExtraFiles[0].Close())

	rights := make([]byte, unix.CmsgSpace(4))
	_, _, _, _, err = unix.Recvmsg(pair[0], make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	must(t, err)
	messages, err := unix.ParseSocketControlMessage(rights)
	must(t, err)
	calls, err := unix.ParseUnixRights(&messages[0])
	must(t, err)
	w := &watchedBroker{t: t, input: input, output: bufio.NewScanner(output), pid: process.Pid()}
	w.memory, err = os.Open(fmt.Sprintf("/proc/%d/mem", w.pid))
	must(t, err)
	go w.answerCalls(calls[0])
	return w
}

// run starts a broker, calls use if that succeeds, and closes it. It returns the text of the broker's error.
func (w *watchedBroker) run(dir string, f fault, use func(addr string)) (outcome string, record diskRecord) {
	w.t.Helper()
	w.mu.Lock()
	w.dir = dir
	w.fault = f
	w.record = diskRecord{unsynced: map[string]int64{}}
	w.mu.Unlock()
	outcome = w.ask(dir)
	if !strings.HasPrefix(outcome, `"`) {
		use(outcome)
		outcome = w.ask("close")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Trim(outcome, `"`), w.record
}

func (w *watchedBroker) ask(line string) string {
	w.t.Helper()
	if _, err := fmt.Fprintln(w.input, line); err != nil || !w.output.Scan() {
		w.t.Fatal("the broker's process has ended")
	}
	return w.output.Text()
}

func (w *watchedBroker) hasFailed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.failed != ""
}

// notification and verdict are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id     uint64
	_      [2]uint32
	number int32
	_      [3]uint32
	args   [6]uint64
}

type verdict struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func (w *watchedBroker) answerCalls(calls int) {
	defer unix.Close(calls)
	defer w.memory.Close()
	for {
		ready := []unix.PollFd{{Fd: int32(calls), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // A signal has interrupted the call.
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var call notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(calls), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
		if errno != 0 {
			continue
		}
		answer := w.decide(call)
		answer.id = call.id
		for errno := unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(calls), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
		}
	}
}

// decide records a system call, and says whether it proceeds, fails or is skipped.
func (w *watchedBroker) decide(call notification) verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	proceed := verdict{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	name, path := w.describe(call)
	inFolder := w.dir != "" && strings.HasPrefix(path, w.dir)
	onlyOpens := name == "create" && call.args[2]&(unix.O_CREAT|unix.O_TRUNC) == 0
	if !inFolder || onlyOpens {
		return proceed
	}
	record := &w.record
	record.calls++
	if _, known := record.unsynced[path]; name == "write" && !known {
		state, _ := statFile(path)
		record.unsynced[path] = state.Size
	}
	switch {
	case record.calls == w.fault.failAt:
		record.failed = name + " " + path
		if name == "write" && w.fault.partialWrite {
			_ = writeFile(path, os.O_APPEND, w.read(call.args[1], call.args[2]/2))
		}
		return verdict{errno: -int32(w.fault.errno)}
	case record.failed != "":
		record.later = append(record.later, name+" "+path)
	case name == "sync":
		delete(record.unsynced, path)
		return verdict{} // The sync is reported as successful and skipped, since it would only slow the test.
	}
	return proceed
}

func (w *watchedBroker) describe(call notification) (name, path string) {
	kind := writeCalls[call.number]
	if kind.pathArgument < 0 {
		path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", w.pid, call.args[0]))
	} else {
		path, _, _ = strings.Cut(string(w.read(call.args[kind.pathArgument], 512)), "\x00")
	}
	return kind.name, path
}

func (w *watchedBroker) read(address, size uint64) []byte {
	data := make([]byte, size)
	n, _ := w.memory.ReadAt(data, int64(address)) // A short read is fine: a path can lie near the end of the mapped memory.
	return data[:n]
}
