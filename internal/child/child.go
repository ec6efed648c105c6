// Package child runs child processes that must not outlive this process, such as a private MySQL server.
//
// Start at [Start]. Unlike an [exec.Cmd], the [Process] that it returns can be waited for by any number of goroutines.
package child

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a child process that is running or has ended.
type Process struct {
	cmd *exec.Cmd
	// done is closed when the child has ended. After that, err holds the result of cmd.Wait.
	done chan struct{}
	err  error
}

// Start runs cmd in a process group of its own, so that Ctrl-C reaches only
// the parent, which then stops its children in order. On Linux the child is
// killed when the parent dies, however that happens.
func Start(cmd *exec.Cmd) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	setDeathSignal(cmd.SysProcAttr)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the death signal when the thread that started the child ends, even
		// if this process lives on. So this goroutine keeps its thread until the child has ended.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done returns a channel that is closed when the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the child has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait blocks until the child ends and returns what exec.Cmd.Wait returned.
// It may be called any number of times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig to the child. It does nothing once the child has ended.
func (p *Process) Signal(sig os.Signal) {
	_ = p.cmd.Process.Signal(sig) // This fails only if the child has already ended.
}

// Kill ends the child with SIGKILL and waits for it.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// KillGroup is like [Process.Kill], but kills the child's whole process group.
// Use it for a child, such as a script, that has children of its own.
func (p *Process) KillGroup() {
	if !p.Exited() {
		_ = syscall.Kill(-p.Pid(), syscall.SIGKILL) // This fails only if the whole group has already ended.
	}
	<-p.done
}

// Stop sends SIGTERM, then SIGKILL if the child is still running after grace.
// It returns the same result as [Process.Wait].
func (p *Process) Stop(grace time.Duration) error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
	return p.err
}
