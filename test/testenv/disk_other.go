//go:build !linux

package testenv

import (
	"errors"
	"os/exec"

	"heaviside/internal/child"
)

func startWithOwnMounts(*exec.Cmd) (*child.Process, error) { return nil, errors.ErrUnsupported }

func mountTmpfs(string, int64) error { return errors.ErrUnsupported }

func unmount(string) error { return errors.ErrUnsupported }
