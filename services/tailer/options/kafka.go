package options

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/kafka/security"
)

// kafkaSettings turns the kafka.* options, which Maxwell gives to the Java client,
// into librdkafka's. A name that is not listed here passes as it is, and
// librdkafka refuses it by name if it is not one of its own.
type kafkaSettings struct {
	v *values
	// settings starts as what was given, without the prefix, and is rewritten in place.
	settings map[string]string
}

const (
	exactlyOnce = "exactly-once delivery rests on the tailer's own setting"
	javaOnly    = "it applies to the Java client only"
)

// dropped lists the settings that are not passed on, with the reason, and the
// values that need no note because they are what happens anyway.
var dropped = []struct {
	names, why string
	harmless   []string
}{
	{"acks request.required.acks", "exactly-once delivery needs acks=all", []string{"all", "-1"}},
	{"retries message.send.max.retries", "a send is retried until its transaction ends", []string{"2147483647"}},
	{"enable.idempotence", exactlyOnce, []string{"true"}},
	{"delivery.timeout.ms message.timeout.ms max.block.ms socket.timeout.ms", "the Kafka transaction bounds a send, and a failed one is sent again", nil},
	{"transactional.id", "the tailer derives it from client_id", nil},
	{`isolation.level group.id group.protocol enable.auto.commit auto.offset.reset partition.assignment.strategy
		enable.partition.eof enable.gapless.guarantee queuing.strategy delivery.report.only.error`, exactlyOnce, nil},
	{"allow.auto.create.topics", "the tailer creates missing topics; see kafka_partitions and kafka_replication", nil},
	{"partitioner partitioner.class partitioner.ignore.keys", "producer_partition_by chooses the partition", nil},
	{"key.serializer value.serializer", "keys and values are always JSON text", []string{"org.apache.kafka.common.serialization.stringserializer"}},
	{`metadata.max.idle.ms metric.reporters metrics.num.samples metrics.recording.level metrics.sample.window.ms
		socket.connection.setup.timeout.max.ms partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms
		security.providers ssl.provider ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation
		sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor sasl.login.refresh.buffer.seconds
		sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor sasl.login.refresh.window.jitter`, javaOnly, nil},
	{"ssl.protocol ssl.enabled.protocols", "the newest TLS version that the broker has is used", nil},
}

// javaClasses name code that the Java client would load.
var javaClasses = []string{
	"interceptor.classes", "sasl.client.callback.handler.class", "sasl.login.callback.handler.class",
	"sasl.login.class", "ssl.engine.factory.class", "config.providers",
}

// synonyms maps a name to the one that the tailer's own tuning uses for it, so
// that the user's value replaces ours.
var synonyms = map[string]string{
	"metadata.broker.list":   "bootstrap.servers",
	"compression.codec":      "compression.type",
	"queue.buffering.max.ms": "linger.ms",
	"max.in.flight":          "max.in.flight.requests.per.connection",
	"sasl.mechanisms":        "sasl.mechanism",
}

// kafka returns the brokers and librdkafka's settings.
func (v *values) kafka() (brokers string, settings map[string]string) {
	k := kafkaSettings{v, map[string]string{}}
	for full, val := range v.given {
		if name, ok := strings.CutPrefix(full, kafkaPrefix); ok {
			k.settings[name] = strings.TrimSpace(val.text) // as the Java client does
		}
	}
	// This is the one setting for which empty is not the default.
	if algorithm, ok := k.settings["ssl.endpoint.identification.algorithm"]; ok && algorithm == "" {
		k.settings["ssl.endpoint.identification.algorithm"] = "none"
	}
	maps.DeleteFunc(k.settings, func(_, text string) bool { return text == "" })
	for _, name := range slices.Sorted(maps.Keys(synonyms)) {
		k.rename(name, synonyms[name])
	}
	k.refuse()
	k.translateProtocols()
	k.drop()
	k.translateSizes()
	k.translateJAAS()
	k.translateTrustStore()
	k.translateKeyStore()
	brokers = strings.Join(strings.Fields(strings.ReplaceAll(k.take("bootstrap.servers"), ",", " ")), ",")
	if brokers == "" {
		v.failf("producer=kafka needs kafka.bootstrap.servers, as in --kafka.bootstrap.servers=localhost:9092")
	}
	return brokers, k.settings
}

// take removes a setting and returns its value.
func (k kafkaSettings) take(name string) string {
	text := k.settings[name]
	delete(k.settings, name)
	return text
}

// set gives librdkafka's name the value that stands for the option from.
func (k kafkaSettings) set(from, name, text string) {
	if other, given := k.settings[name]; given && other != text {
		k.v.failf("%s and %s set the same thing; keep one", k.describe(from), k.describe(name))
	}
	k.settings[name] = text
}

func (k kafkaSettings) rename(from, name string) {
	if text := k.take(from); text != "" {
		k.set(from, name, text)
	}
}

func (k kafkaSettings) describe(name string) string { return k.v.describe(kafkaPrefix + name) }

func (k kafkaSettings) refuse() {
	for _, name := range slices.Sorted(maps.Keys(k.settings)) {
		switch {
		case slices.Contains(javaClasses, name):
			k.v.failf("%s is not supported: Java classes cannot be loaded", k.describe(name))
		case strings.HasPrefix(name, "go."):
			k.v.failf("%s is not a setting of librdkafka", k.describe(name))
		case name == "ssl.cipher.suites" && strings.HasPrefix(k.settings[name], "TLS_"):
			k.v.failf("%s has Java's names; use OpenSSL's, as in ECDHE-RSA-AES256-GCM-SHA384", k.describe(name))
		}
	}
}

func (k kafkaSettings) drop() {
	for _, d := range dropped {
		for name := range strings.FieldsSeq(d.names) {
			if text := k.take(name); text != "" && !slices.Contains(d.harmless, strings.ToLower(text)) {
				k.v.note("%s%s is overridden: %s", kafkaPrefix, name, d.why)
			}
		}
	}
	const inFlight, mostInFlight = "max.in.flight.requests.per.connection", 5
	if n, _ := strconv.Atoi(k.settings[inFlight]); n > mostInFlight {
		k.take(inFlight)
		k.v.note("%s%s is overridden: Kafka keeps order for at most %d", kafkaPrefix, inFlight, mostInFlight)
	}
	if k.settings["client.dns.lookup"] == "default" { // a value that only old Java clients have
		k.take("client.dns.lookup")
	}
}

// translateProtocols honours a demand for TLS 1.3, which neither client would otherwise insist on.
func (k kafkaSettings) translateProtocols() {
	const name = "ssl.enabled.protocols"
	if strings.EqualFold(k.settings[name], "TLSv1.3") && strings.HasSuffix(strings.ToUpper(k.settings["security.protocol"]), "SSL") {
		k.take(name)
		k.settings["ssl.cipher.suites"] = security.OnlyTLS13
	}
}

func (k kafkaSettings) translateSizes() {
	const (
		largestMessage = 1_000_000_000 // librdkafka's limits
		largestSocket  = 100_000_000
		queueSize      = "queue.buffering.max.kbytes"
		fitsAnyQueue   = 4 << 20
	)
	size := func(java, name string, least int64, convert func(int64) int64) {
		if k.take(java) != "" {
			k.set(java, name, strconv.FormatInt(convert(k.number(java, least)), 10))
		}
	}
	socket := func(n int64) int64 { return min(max(n, 0), largestSocket) } // Java's -1 is 0: the system's size
	size("max.request.size", "message.max.bytes", 1000, func(n int64) int64 { return min(n, largestMessage) })
	size("buffer.memory", queueSize, 1, func(n int64) int64 { return min((n-1)/1024+1, math.MaxInt32) })
	size("send.buffer.bytes", "socket.send.buffer.bytes", -1, socket)
	size("receive.buffer.bytes", "socket.receive.buffer.bytes", -1, socket)
	// The send queue has to hold the largest message, or raising that limit would do nothing.
	if largest, _ := strconv.Atoi(k.settings["message.max.bytes"]); largest > fitsAnyQueue && k.settings[queueSize] == "" {
		k.settings[queueSize] = strconv.Itoa(largest / 1024 * 4)
	}
}

func (k kafkaSettings) number(name string, least int64) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(k.v.text(kafkaPrefix+name)), 10, 64)
	if err != nil || n < least {
		k.v.reject(kafkaPrefix+name, "a number of bytes, at least "+strconv.FormatInt(least, 10))
	}
	return n
}

const jaasValue = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+`

var (
	jaasEntry  = regexp.MustCompile(`^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)((?:\s+[\w.]+\s*=\s*(?:` + jaasValue + `))*)\s*;?$`)
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(` + jaasValue + `)`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// translateJAAS takes the user name and password out of sasl.jaas.config. Its
// errors never quote the text.
func (k kafkaSettings) translateJAAS() {
	const name = "sasl.jaas.config"
	text := k.take(name)
	if text == "" {
		return
	}
	entry := jaasEntry.FindStringSubmatch(text)
	if entry == nil {
		k.v.failf(`%s must have the form: LoginModule required username="…" password="…";`, k.describe(name))
		return
	}
	fields := map[string]string{}
	for _, m := range jaasOption.FindAllStringSubmatch(entry[2], -1) {
		if fields[m[1]] = m[2]; m[2][0] == '"' || m[2][0] == '\'' {
			fields[m[1]] = jaasEscape.ReplaceAllString(m[2][1:len(m[2])-1], "$1")
		}
	}
	plain, scram := strings.HasSuffix(entry[1], ".PlainLoginModule"), strings.HasSuffix(entry[1], ".ScramLoginModule")
	switch {
	case !plain && !scram, strings.EqualFold(fields["tokenauth"], "true"):
		k.v.failf("%s is translated only for a PLAIN or SCRAM password; for OAuth set kafka.sasl.oauthbearer.method=oidc and "+
			"librdkafka's other kafka.sasl.oauthbearer.* in its place. Kerberos is not supported", k.describe(name))
	case fields["username"] == "" || fields["password"] == "":
		k.v.failf("%s needs a username and a password", k.describe(name))
	case k.settings["sasl.mechanism"] == "":
		k.v.failf("%s needs kafka.sasl.mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", k.describe(name))
	}
	k.set(name, "sasl.username", fields["username"])
	k.set(name, "sasl.password", fields["password"])
}
