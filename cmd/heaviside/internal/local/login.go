package local

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"heaviside/internal/dsn"
	"heaviside/internal/mysqlconn"
)

// mysqlUser is the name of the private server's only usable account.
const mysqlUser = "heaviside"

// login is what a client needs to connect to the private server. It is stored as an
// option file that the mysql and mariadb programs understand, and that only its owner can read.
type login struct {
	port     int
	password string
}

var loginPattern = regexp.MustCompile(`port=(\d+)\s+password=(\w+)`)

// readLogin reads the option file. If that is missing or damaged, it returns a new password and port 0.
// That loses nothing, because the account's password is set at each start of the server.
func readLogin(path string) login {
	text, _ := os.ReadFile(path)
	match := loginPattern.FindStringSubmatch(string(text))
	if match == nil {
		return login{password: rand.Text()}
	}
	port, _ := strconv.Atoi(match[1])
	return login{port: port, password: match[2]}
}

func (l login) write(path string) error {
	text := fmt.Sprintf("[client]\nuser=%s\nhost=127.0.0.1\nport=%d\npassword=%s\n", mysqlUser, l.port, l.password)
	return writePrivateFile(path, text)
}

func (l login) driverConfig() *mysql.Config {
	config := mysql.NewConfig()
	config.User = mysqlUser
	config.Passwd = l.password
	config.Net = "tcp"
	config.Addr = fmt.Sprint("127.0.0.1:", l.port)
	return config
}

func (l login) dsn() string {
	config := l.driverConfig()
	config.DBName = dsn.DefaultDatabase
	return config.FormatDSN()
}

func (l login) open() (*sql.DB, error) {
	config := l.driverConfig()
	// The pool is used while the server starts or stops, so broken connections are expected and not worth logging.
	config.Logger = &mysql.NopLogger{}
	return mysqlconn.Open(config)
}

// shutDownServer asks the server on l.port to stop. It cannot stop an unrelated server, because only ours accepts the password.
func (l login) shutDownServer(ctx context.Context) error {
	db, err := l.open()
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "SHUTDOWN")
	return err
}
