package packages

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"go.yaml.in/yaml/v4"

	"heaviside/test/testenv"
)

const composeDir = "../../../compose"

// container is a service of the compose file.
type container struct {
	Image       string // empty for a Heaviside service
	Command     []string
	Environment map[string]string
	Ports       []string
	Volumes     []string
	Healthcheck struct{ Test []string }
}

func readCompose(t *testing.T) map[string]container {
	text, err := os.ReadFile(filepath.Join(composeDir, "compose.yaml"))
	must(t, err)
	var file struct{ Services map[string]container }
	must(t, yaml.Unmarshal(text, &file))
	return file.Services
}

// TestComposeExposure checks the published ports and listen addresses.
// TestComposeAsProcesses cannot check them, because it moves every address to loopback.
func TestComposeExposure(t *testing.T) {
	for name, c := range readCompose(t) {
		for _, port := range c.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
		if c.Image != "" {
			continue
		}
		if !slices.Contains(c.Command, "--listen=0.0.0.0:"+c.port()) {
			t.Errorf("%s does not listen where its published port leads", name)
		}
		help, err := testenv.Command(t, c.Command[0], "--help").Output()
		must(t, err)
		if strings.Contains(string(help), "--no-auth") && !slices.Contains(c.Command, "--no-auth") {
			t.Errorf("%s takes writes, so off loopback it needs --no-auth", name)
		}
	}
}

// TestComposeAsProcesses runs the file's commands, environments, SQL and health checks with only their addresses changed.
func TestComposeAsProcesses(t *testing.T) {
	t.Parallel()
	runner := &composeRunner{t: t, containers: readCompose(t), addrs: map[string]string{}}
	runner.startMySQL()
	runner.startKafka()
	var services []string
	for name, c := range runner.containers {
		if c.Image == "" {
			services = append(services, name)
			runner.addrs[name+":"+c.port()] = testenv.FreeAddr(t)
		}
	}
	if runner.healthCheck("reader") == nil {
		t.Error("a reader that is not running passes its health check")
	}
	runner.start("reader")
	await(t, runner.published("reader")+"/healthz")
	if err := runner.healthCheck("reader"); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("the health check of a reader that has no rates yet: got %v", err)
	}
	for _, name := range services {
		if name != "reader" {
			runner.start(name)
		}
	}
	for name := range runner.containers {
		testenv.Eventually(t, func() error { return runner.healthCheck(name) })
	}
	checkFirstSteps(t, hosts{runner.published("updater"), runner.published("reader"), runner.published("history"), runner.published("text")})

	// Run the commands that the docs give for `docker compose exec`, and an import, which needs the history's other grants.
	must(t, runner.exec("updater", "heaviside", "verify", "--url=http://reader:8092"))
	must(t, runner.exec("tail", "heaviside", "bootstrap", "--env_config_prefix=MAXWELL_", "--database=cdc", "--table=currency"))
	rates := filepath.Join(t.TempDir(), "rates.csv")
	must(t, os.WriteFile(rates, []byte("Date,USD,CHF\n2024-01-02,1.25,1\n"), 0o600))
	must(t, runner.exec("updater", "heaviside", "import", rates, "--file-base=EUR", "--url=http://updater:8091", "--history-url=http://history:8093"))
	await(t, runner.published("reader")+"/currencies", `"CHF":0.8`)
	await(t, runner.published("reader")+"/convert?from=EUR&to=USD&amount=100&date=2024-01-02", `"result":125,`)
	await(t, runner.published("updater")+"/imports", "rates.csv")
	await(t, runner.published("history")+"/currencies/CHF/history", `"via":"import"`)
	runner.db.Exec(t, "TRUNCATE cdc.currency")
	await(t, runner.published("history")+"/currencies/CHF/history", "null")

	runner.expectDenied("updater", "DELETE FROM cdc.heaviside_changes")
	runner.expectDenied("updater", "DROP TABLE cdc.currency")
	runner.expectDenied("history", "DELETE FROM cdc.currency")
	runner.expectDenied("tailer", "DELETE FROM cdc.currency")
	runner.expectDenied("tailer", "SELECT * FROM mysql.user")
}

// port returns the container's side of its published port.
func (c container) port() string { return c.Ports[0][strings.LastIndex(c.Ports[0], ":")+1:] }

// composeRunner stands in for Docker: it runs each container's command as a local process.
type composeRunner struct {
	t          *testing.T
	containers map[string]container
	// addrs maps an address on the compose network, such as mysql:3306, to one on loopback.
	addrs map[string]string
	db    *testenv.Server
}

func (r *composeRunner) startMySQL() {
	c := r.containers["mysql"]
	r.db = testenv.MySQL(r.t, c.Command...)
	r.addrs["mysql:3306"] = r.db.Addr()
	for _, volume := range c.Volumes {
		if file, target, _ := strings.Cut(volume, ":"); strings.HasPrefix(target, "/docker-entrypoint-initdb.d/") {
			script, err := os.ReadFile(filepath.Join(composeDir, file))
			must(r.t, err)
			r.db.Exec(r.t, string(script))
		}
	}
}

// startKafka turns KAFKA_* variables into properties as the image does, except for the node's identity, addresses
// and folders. The broker is private, because the services use the topics' default names.
func (r *composeRunner) startKafka() {
	setByTestenv := regexp.MustCompile(`LISTENER|VOTERS|NODE_ID|LOG_DIRS`)
	environment := r.containers["kafka"].Environment
	var properties []string
	for name, value := range environment {
		if name, ok := strings.CutPrefix(name, "KAFKA_"); ok && !setByTestenv.MatchString(name) {
			properties = append(properties, strings.ReplaceAll(strings.ToLower(name), "_", ".")+"="+value)
		}
	}
	advertised := regexp.MustCompile(`kafka:\d+`).FindString(environment["KAFKA_ADVERTISED_LISTENERS"])
	r.addrs[advertised] = testenv.StartKafka(r.t, 1, properties...).Brokers
}

// published returns the loopback address that stands for a container's published port.
func (r *composeRunner) published(name string) string {
	return r.addrs[name+":"+r.containers[name].port()]
}

var addressPattern = regexp.MustCompile(`([a-z]+|0\.0\.0\.0|127\.0\.0\.1)([:/])(\d{4,5})\b`)

// localize replaces each address in text, as the named container would resolve it, with its loopback address.
// Bash's /dev/tcp has a slash before the port.
func (r *composeRunner) localize(name, text string) string {
	return addressPattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := addressPattern.FindStringSubmatch(match)
		host, separator, port := groups[1], groups[2], groups[3]
		if net.ParseIP(host) != nil {
			host = name
		}
		addr, ok := r.addrs[host+":"+port]
		if !ok {
			r.t.Fatalf("%s names %s, where no container listens", name, match)
		}
		return strings.Replace(addr, ":", separator, 1)
	})
}

// command prepares a command line with a container's environment, and none of the test's.
func (r *composeRunner) command(name string, line ...string) *exec.Cmd {
	c := r.containers[name]
	args := slices.Clone(line[1:])
	for i, arg := range args {
		if !filepath.IsAbs(arg) {
			args[i] = r.localize(name, arg)
		}
	}
	if c.Image != "" {
		return exec.Command(line[0], args...)
	}
	if line[0] != "heaviside" {
		r.t.Fatalf("%s runs %s, and its image has no program but heaviside", name, line[0])
	}
	cmd := testenv.Command(r.t, args...)
	cmd.Dir = r.t.TempDir()
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	for variable, value := range c.Environment {
		cmd.Env = append(cmd.Env, variable+"="+r.localize(name, value))
	}
	return cmd
}

func (r *composeRunner) start(name string) {
	testenv.StartCommand(r.t, r.command(name, append([]string{"heaviside"}, r.containers[name].Command...)...))
}

func (r *composeRunner) exec(name string, line ...string) error {
	if out, err := r.command(name, line...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s in %s: %w: %s", line, name, err, out)
	}
	return nil
}

func (r *composeRunner) healthCheck(name string) error {
	test := r.containers[name].Healthcheck.Test
	if len(test) < 2 || test[0] != "CMD" {
		r.t.Fatalf("%s needs a health check of the form CMD", name)
	}
	return r.exec(name, test[1:]...)
}

func (r *composeRunner) expectDenied(account, query string) {
	const tableDenied = 1142 // ER_TABLEACCESS_DENIED_ERROR
	db, err := sql.Open("mysql", fmt.Sprintf("%[1]s:%[1]s-password@tcp(%[2]s)/", account, r.db.Addr()))
	must(r.t, err)
	defer db.Close()
	_, err = db.Exec(query)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); !ok || refusal.Number != tableDenied {
		r.t.Errorf("%s as %s: got %v, want a refusal", query, account, err)
	}
}
