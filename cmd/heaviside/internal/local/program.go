package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"heaviside/internal/mysqld"
)

// serverNames are tried in order. The absolute paths are for Debian, where /usr/sbin is not on most users' PATH.
var serverNames = []string{"mysqld", "mariadbd", "/usr/sbin/mysqld", "/usr/sbin/mariadbd"}

// findProgram returns the first installed server that can open the data. MySQL and MariaDB cannot open
// each other's data, so if there is a file at madeByPath, the server must be the product that it names.
func findProgram(madeByPath string) (mysqld.Program, error) {
	text, err := os.ReadFile(madeByPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return mysqld.Program{}, err
	}
	madeBy := strings.TrimSpace(string(text))
	madeByMariaDB := strings.HasPrefix(madeBy, "MariaDB")

	errs := []error{errors.New("found no usable mysqld or mariadbd on PATH; " +
		"install MySQL or MariaDB (scripts/run does), or name a running server with --mysql")}
	for _, name := range serverNames {
		program, err := mysqld.Inspect(name)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if madeBy == "" || program.MariaDB == madeByMariaDB {
			return program, nil
		}
		errs = append(errs, fmt.Errorf("%s is %s, and the data folder was made by %s; another folder can be named with --data-dir",
			program.Path, program, madeBy))
	}
	return mysqld.Program{}, errors.Join(errs...)
}
