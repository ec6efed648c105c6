package child

import "syscall"

// setDeathSignal makes the kernel kill the child when its parent dies.
func setDeathSignal(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
