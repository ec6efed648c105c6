//go:build !linux

package child

import "syscall"

// setDeathSignal does nothing on this system, so a child survives if its parent is killed.
func setDeathSignal(*syscall.SysProcAttr) {}
