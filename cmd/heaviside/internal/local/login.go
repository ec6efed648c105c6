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
)

const user = "heaviside"

// client is how to reach the private server. It is kept as an option file
// that the mysql and mariadb clients read, for the owner's eyes only.
type client struct {
	port     int
	password string
}

var clientPattern = regexp.MustCompile(`port=(\d+)\s+password=(\w+)`)

// readClient makes up a password when the file is missing or damaged. The
// server is told the password at each start, so nothing is lost.
func readClient(path string) client {
	text, _ := os.ReadFile(path)
	m := clientPattern.FindStringSubmatch(string(text))
	if m == nil {
		return client{password: rand.Text()}
	}
	port, _ := strconv.Atoi(m[1])
	return client{port, m[2]}
}

func (c client) write(path string) error {
	text := fmt.Sprintf("[client]\nuser=%s\nhost=127.0.0.1\nport=%d\npassword=%s\n", user, c.port, c.password)
	return writePrivate(path, text)
}

func (c client) config() *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.Passwd = user, c.password
	config.Net, config.Addr = "tcp", fmt.Sprint("127.0.0.1:", c.port)
	return config
}

func (c client) dsn() string {
	config := c.config()
	config.DBName = dsn.DefaultDatabase
	return config.FormatDSN()
}

func (c client) open() (*sql.DB, error) {
	config := c.config()
	config.Logger = &mysql.NopLogger{} // it is used on a server that is coming or going
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// shutDown can stop no server but ours, since only ours takes the password.
func (c client) shutDown(ctx context.Context) error {
	db, err := c.open()
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "SHUTDOWN")
	return err
}
