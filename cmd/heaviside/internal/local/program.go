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

// serverNames are tried in order. Debian keeps /usr/sbin off most users' PATH.
var serverNames = []string{"mysqld", "mariadbd", "/usr/sbin/mysqld", "/usr/sbin/mariadbd"}

// findProgram returns the first installed server that can open the data.
// madeBy is the file that names the server which initialised it, if one has.
func findProgram(madeBy string) (mysqld.Program, error) {
	text, err := os.ReadFile(madeBy)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return mysqld.Program{}, err
	}
	maker := strings.TrimSpace(string(text))
	var faults []error
	for _, name := range serverNames {
		program, err := mysqld.Inspect(name)
		switch {
		case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		case err != nil:
			faults = append(faults, err)
		case maker != "" && strings.HasPrefix(maker, "MariaDB") != program.MariaDB:
			faults = append(faults, fmt.Errorf("%s is %s, and the data folder was made by %s; another folder can be named with --data-dir", program.Path, program, maker))
		default:
			return program, nil
		}
	}
	none := errors.New("found no usable mysqld or mariadbd on PATH; install MySQL or MariaDB (scripts/run does), or name a running server with --mysql")
	return mysqld.Program{}, errors.Join(append([]error{none}, faults...)...)
}
