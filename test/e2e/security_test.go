package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/test/testenv"
)

// securedServers is a MySQL server that requires a client certificate, and a broker that requires SASL_SSL and ACLs.
type securedServers struct {
	db                *testenv.Server
	kafka             *testenv.SecureKafka
	ca, otherCA       *testenv.Authority
	certFile, keyFile string
}

const mysqlPassword = "mysqlS3cretOfTheTests"

func startSecured(t *testing.T) *securedServers {
	s := &securedServers{ca: testenv.NewAuthority(t), otherCA: testenv.NewAuthority(t)}
	serverCert, serverKey := s.ca.Issue(t, "mysql")
	s.certFile, s.keyFile = s.ca.Issue(t, "app")
	s.db = testenv.MySQL(t)
	s.db.Exec(t, "SET GLOBAL ssl_ca = '"+s.ca.File+"', GLOBAL ssl_cert = '"+serverCert+"', GLOBAL ssl_key = '"+serverKey+"';"+
		"ALTER INSTANCE RELOAD TLS")
	s.db.Exec(t, "CREATE USER app IDENTIFIED BY '"+mysqlPassword+"' REQUIRE X509;"+
		"GRANT ALL ON cdc.* TO app; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO app")
	s.kafka = testenv.StartSecureKafka(t, s.ca, "tailer", "listener", "reader", "history", "text", "novice", "program")
	return s
}

// access has the addresses and credentials with which a command connects to both servers.
type access struct {
	mysqlHost, mysqlCA, mysqlPassword, cert, key string
	brokers                                      string
	kafka                                        map[string]string
}

// accessAs returns valid credentials for MySQL, and for a Kafka user with a SASL mechanism.
func (s *securedServers) accessAs(user, mechanism string) access {
	return access{
		mysqlHost: s.db.Host, mysqlCA: s.ca.File, mysqlPassword: mysqlPassword, cert: s.certFile, key: s.keyFile, brokers: s.kafka.Addr,
		kafka: map[string]string{
			"security.protocol": "SASL_SSL", "ssl.ca.location": s.ca.File,
			"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": testenv.KafkaPassword,
		},
	}
}

func (s *securedServers) dsn(a access) string {
	return fmt.Sprintf("app:%s@tcp(%s:%d)/cdc?ssl_ca=%s&ssl_cert=%s&ssl_key=%s",
		a.mysqlPassword, a.mysqlHost, s.db.Port, a.mysqlCA, a.cert, a.key)
}

// args returns a command's flags for both servers.
func (s *securedServers) args(command string, a access) []string {
	args := []string{"--mysql", s.dsn(a), "--kafka", a.brokers}
	prefix := "-X"
	switch command {
	case "updater":
		return args
	case "tail":
		prefix = "--kafka."
		args = []string{
			"--host", a.mysqlHost, "--port", fmt.Sprint(s.db.Port), "--user=app", "--password", a.mysqlPassword,
			"--ssl=VERIFY_IDENTITY", "--ssl_ca", a.mysqlCA, "--ssl_cert", a.cert, "--ssl_key", a.key,
			"--producer=kafka", "--kafka.bootstrap.servers", a.brokers, "--snapshot=cdc.currency", "--log_level=debug",
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.kafka)) {
		args = append(args, prefix+name+"="+a.kafka[name])
	}
	return args
}

func (s *securedServers) start(t *testing.T, command string, a access, flags ...string) *testenv.Process {
	if command != "doctor" && command != "verify" {
		flags = append(flags, "--listen", testenv.FreeAddr(t))
	}
	return testenv.Start(t, slices.Concat([]string{command}, s.args(command, a), flags)...)
}

// leastACLs are the minimal ACLs that the docs list for each service. They include Create, because no topic is made beforehand.
var leastACLs = map[string][]string{
	"tailer": {
		"topic heaviside.positions Read Write DescribeConfigs Create", "topic maxwell Write Create",
		"group heaviside-tailer-maxwell Read", "transactional_id heaviside-tailer-maxwell Write",
	},
	"listener": {
		"topic maxwell Read", "topic heaviside.positions Read DescribeConfigs",
		"topic currency Write DescribeConfigs Create", "topic currency.progress Write DescribeConfigs Create",
		"topic currency.state Read Write DescribeConfigs Create", "topic currency.dead-letters Write Create",
		"group heaviside-listener-currency Read", "transactional_id heaviside-listener-currency-* Write",
	},
	"reader":  {"topic currency Read DescribeConfigs", "topic currency.progress Read DescribeConfigs"},
	"history": {"topic maxwell Read", "topic heaviside.positions Read DescribeConfigs"},
	"text":    {"topic t.* Read Write DescribeConfigs Create", "group t.* Read", "transactional_id t.* Write"},
}

func TestSecuredServers(t *testing.T) {
	t.Parallel()
	s := startSecured(t)
	for user, lines := range leastACLs {
		s.kafka.Allow(t, user, lines...)
	}
	t.Run("a rate passes with the least ACLs", s.testWholePath)
	t.Run("a map loads with or without access to the mirror's copy", s.testCopyACLs)
	t.Run("wrong MySQL credentials", s.testMySQLRefusals)
	t.Run("wrong Kafka credentials", s.testKafkaRefusals)
	t.Run("the tailer names each missing ACL", s.testMissingACLs)
	t.Run("both Kafka clients honour each security setting", s.testKafkaSettings)
	t.Run("the transactional producer refuses a broker as the settings say", s.testProducerRefusals)
	t.Run("Kerberos is refused at start", s.testKerberos)
}

func (s *securedServers) testWholePath(t *testing.T) {
	services := newStack(t, s.db)
	services.args = map[string][]string{
		"updater":  s.args("updater", s.accessAs("", "")),
		"tail":     s.args("tail", s.accessAs("tailer", "SCRAM-SHA-512")),
		"listener": s.args("listener", s.accessAs("listener", "PLAIN")),
		"reader":   s.args("reader", s.accessAs("reader", "SCRAM-SHA-512")),
		"history":  s.args("history", s.accessAs("history", "PLAIN")),
		"text":     append(s.args("text", s.accessAs("text", "PLAIN")), "words", "--prefix=t."),
	}
	services.start("updater", "tail")
	services.awaitReady("updater")
	services.processes["tail"].WaitLog(t, "streaming from") // Only the tailer may create the change topic.
	services.start("listener", "reader", "history", "text")
	services.post("/update/EUR/803")
	services.awaitRates(`{"EUR":0.803}`)
	services.await("history", "/currencies/EUR/history", http.StatusOK, "0.803")
	services.awaitReady("text")

	tailer := s.accessAs("tailer", "PLAIN")
	resultOf(t, s.start(t, "verify", tailer, "--url", services.addrs["reader"])).passes("the reader equals the table")
	resultOf(t, s.start(t, "doctor", tailer, "--currency-topic=currency", "--all")).
		passes("is still in the binlog", "topic currency was not checked")
	tailer.mysqlHost = "localhost"
	runCommand(t, "doctor", "--kafka=", "--mysql", s.dsn(tailer)+"&tls=verify-ca").passes()
	for name, process := range services.processes {
		if err := process.Stop(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		resultOf(t, process).omits(mysqlPassword, testenv.KafkaPassword, "uthorization failed", "FATAL")
	}
}

// expectRefused checks that each command fails, prints the text exactly once, and prints no password.
func (s *securedServers) expectRefused(t *testing.T, a access, text string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		var flags []string
		if command == "verify" {
			flags = []string{"--url", testenv.FreeAddr(t)}
		}
		result := resultOf(t, s.start(t, command, a, flags...)).fails(text)
		result.omits(a.mysqlPassword, a.kafka["sasl.password"])
		if n := strings.Count(result.text, text); n > 1 {
			t.Errorf("%s says %q %d times:\n%s", command, text, n, result.text)
		}
	}
}

func (s *securedServers) testMySQLRefusals(t *testing.T) {
	stranger := s.accessAs("tailer", "PLAIN")
	stranger.cert, stranger.key = s.otherCA.Issue(t, "app")
	s.expectRefused(t, stranger, "the server refused the client certificate", "tail", "updater", "history", "doctor", "verify")
	runCommand(t, "updater", "--listen", testenv.FreeAddr(t), "--mysql", "app:"+mysqlPassword+"@tcp("+s.db.Addr()+")/cdc?ssl_ca="+s.ca.File).
		fails("Access denied") // with no client certificate
	for text, spoil := range map[string]func(*access){
		"signed by unknown authority": func(a *access) { a.mysqlCA = s.otherCA.File },
		"wanted to match localhost":   func(a *access) { a.mysqlHost = "localhost" },
		"Access denied":               func(a *access) { a.mysqlPassword = "hunter2" },
	} {
		t.Run(text, func(t *testing.T) {
			a := s.accessAs("tailer", "PLAIN")
			spoil(&a)
			s.expectRefused(t, a, text, "tail", "updater", "history", "doctor", "verify")
		})
	}
}

func (s *securedServers) testKafkaRefusals(t *testing.T) {
	const password, certificate = "refused the user name or password", "the broker's certificate is refused"
	for name, c := range map[string]struct {
		text  string
		spoil func(*access)
	}{
		"PLAIN password": {password, func(a *access) { a.kafka["sasl.password"] = "hunter2" }},
		"SCRAM password": {password, func(a *access) {
			a.kafka["sasl.password"] = "hunter2"
			a.kafka["sasl.mechanism"] = "SCRAM-SHA-512"
		}},
		"mechanism": {"does not offer this sasl.mechanism", func(a *access) { a.kafka["sasl.mechanism"] = "SCRAM-SHA-256" }},
		"authority": {certificate, func(a *access) { a.kafka["ssl.ca.location"] = s.otherCA.File }},
		"host name": {certificate, func(a *access) {
			a.brokers = strings.Replace(a.brokers, "127.0.0.1", "localhost", 1)
			a.kafka["broker.address.family"] = "v4"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := s.accessAs("tailer", "PLAIN")
			c.spoil(&a)
			s.expectRefused(t, a, c.text, "tail", "listener", "reader", "doctor")
		})
	}
}

// testMissingACLs starts with no ACLs, and grants at each step what the tailer's error asks for.
func (s *securedServers) testMissingACLs(t *testing.T) {
	if _, err := testenv.KafkaClient(t, s.kafka.Brokers).EnsureTopic(t.Context(), kafka.Topic{Name: "rows"}); err != nil {
		t.Fatal(err)
	}
	start := func() *testenv.Process {
		return s.start(t, "tail", s.accessAs("novice", "PLAIN"),
			"--client_id=novice", "--position_topic=places", "--kafka_topic=rows", "--dead_letter_topic=dead")
	}
	for _, step := range []struct{ message, grant string }{
		{"lacks Read, DescribeConfigs, Write on topic places", "topic places Read DescribeConfigs"},
		{"lacks Create on it", "topic places Create"},
		{"lacks Write on topic places", "topic places Write"},
		{"lacks Read on group heaviside-tailer-novice", "group heaviside-tailer-novice Read"},
		{"lacks Write on topic rows", "topic rows Describe"},
		{"--allow-principal User:novice --operation Write --topic rows", "topic rows Write"},
		{"lacks Write on topic dead", "topic dead Write Create"},
		{"lacks Write on transactional id heaviside-tailer-novice", "transactional_id heaviside-tailer-novice Write"},
	} {
		resultOf(t, start()).fails(step.message).omits("streaming from", "trying again")
		s.kafka.Allow(t, "novice", step.grant)
	}
	if sent := testenv.ReadTopic(t, s.kafka.Brokers, "rows"); len(sent) > 0 {
		t.Errorf("%d messages were sent without every ACL", len(sent))
	}
	start().WaitLog(t, "snapshot finished")
}
