package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"heaviside/internal/child"
)

// capSysAdmin is CAP_SYS_ADMIN, the Linux capability that allows mounting.
const capSysAdmin = 21

func startWithOwnMounts(cmd *exec.Cmd) (*child.Process, error) {
	// With this flag Go also makes every mount private, so that none spreads to the parent's namespace.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// Map the user to the same ids rather than to root, because mysqld behaves differently for root.
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{capSysAdmin}
	}
	return child.Start(cmd)
}

func mountTmpfs(dir string, size int64) error {
	return syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=0700", size))
}

func unmount(dir string) error { return syscall.Unmount(dir, syscall.MNT_DETACH) }
