package options

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"heaviside/internal/kafka/security"
)

// kafkaTranslator turns the kafka.* options, which Maxwell gives to Kafka's Java client, into librdkafka's settings.
// A name that the translator does not know is passed on unchanged. If librdkafka does not know it either,
// librdkafka refuses it by name.
type kafkaTranslator struct {
	values *values
	// settings starts as the options that were given, without their prefix. Each step of the translation edits it.
	settings map[string]string
}

// These are reasons that several overridden settings share.
const (
	exactlyOnce = "exactly-once delivery depends on the tailer's own setting"
	javaOnly    = "it applies to the Java client only"
)

// overriddenSettings lists the settings that are not passed on to the Kafka client.
var overriddenSettings = []struct {
	// names has one or more names, with white space between them.
	names  string
	reason string
	// harmlessValues cause no note, because they ask for what the tailer does anyway.
	harmlessValues []string
}{
	{"acks request.required.acks", "exactly-once delivery needs acks=all", []string{"all", "-1"}},
	{"retries message.send.max.retries", "a send is retried until its transaction ends", []string{"2147483647"}},
	{"enable.idempotence", exactlyOnce, []string{"true"}},
	{"delivery.timeout.ms message.timeout.ms max.block.ms socket.timeout.ms",
		"the Kafka transaction bounds a send, and a failed one is sent again", nil},
	{"transactional.id", "the tailer derives it from client_id", nil},
	{`isolation.level group.id group.protocol enable.auto.commit auto.offset.reset partition.assignment.strategy
		enable.partition.eof enable.gapless.guarantee queuing.strategy delivery.report.only.error`, exactlyOnce, nil},
	{"allow.auto.create.topics", "the tailer creates missing topics; see kafka_partitions and kafka_replication", nil},
	{"partitioner partitioner.class partitioner.ignore.keys", "producer_partition_by chooses the partition", nil},
	{"key.serializer value.serializer", "keys and values are always JSON text",
		[]string{"org.apache.kafka.common.serialization.stringserializer"}},
	{`metadata.max.idle.ms metric.reporters metrics.num.samples metrics.recording.level metrics.sample.window.ms
		socket.connection.setup.timeout.max.ms partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms
		security.providers ssl.provider ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation
		sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor sasl.login.refresh.buffer.seconds
		sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor sasl.login.refresh.window.jitter
		sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.login.retry.backoff.ms sasl.login.retry.backoff.max.ms
		sasl.oauthbearer.scope.claim.name`, javaOnly, nil},
	{"ssl.protocol ssl.enabled.protocols", "the newest TLS version that the broker has is used", nil},
}

// javaClassSettings are the settings whose values are classes for the Java client to load.
var javaClassSettings = []string{"interceptor.classes", "sasl.login.class", "ssl.engine.factory.class", "config.providers"}

// synonyms has the settings that librdkafka knows by two names. It maps each to the name that the tailer's defaults use,
// so that the user's value replaces the default.
var synonyms = map[string]string{
	"metadata.broker.list":   "bootstrap.servers",
	"compression.codec":      "compression.type",
	"queue.buffering.max.ms": "linger.ms",
	"max.in.flight":          "max.in.flight.requests.per.connection",
	"sasl.mechanisms":        "sasl.mechanism",
}

// javaSizes maps the Java client's names for sizes in bytes to librdkafka's.
var javaSizes = map[string]string{
	"max.request.size":     "message.max.bytes",
	"buffer.memory":        queueKilobytes,
	"send.buffer.bytes":    "socket.send.buffer.bytes",
	"receive.buffer.bytes": "socket.receive.buffer.bytes",
}

const queueKilobytes = "queue.buffering.max.kbytes"

// hostCheckSetting is the one setting in which an empty value is not the default. It turns off the check of the broker's host name.
const hostCheckSetting = "ssl.endpoint.identification.algorithm"

// kafkaClientSettings translates the kafka.* options, and returns the brokers and librdkafka's other settings.
func (v *values) kafkaClientSettings() (brokers string, settings map[string]string) {
	k := kafkaTranslator{values: v, settings: map[string]string{}}
	for optionName, value := range v.given {
		if name, ok := strings.CutPrefix(optionName, kafkaPrefix); ok {
			k.settings[name] = strings.TrimSpace(value.text) // The Java client trims its values too.
		}
	}
	if algorithm, ok := k.settings[hostCheckSetting]; ok && algorithm == "" {
		k.settings[hostCheckSetting] = "none"
	}
	maps.DeleteFunc(k.settings, func(_, text string) bool { return text == "" })
	for _, name := range slices.Sorted(maps.Keys(synonyms)) {
		k.rename(name, synonyms[name])
	}
	k.refuseUnsupported()
	k.translateTLSVersions()
	k.dropOverridden()
	k.translateSizes()
	k.translateLogin()
	k.translateTrustStore()
	k.translateKeyStore()

	brokers = strings.Join(brokerAddresses(k.take("bootstrap.servers")), ",")
	if brokers == "" {
		v.failf("producer=kafka needs kafka.bootstrap.servers, as in --kafka.bootstrap.servers=localhost:9092")
	}
	return brokers, k.settings
}

func brokerAddresses(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// take removes a setting and returns its value.
func (k kafkaTranslator) take(name string) string {
	text := k.settings[name]
	delete(k.settings, name)
	return text
}

// set stores text under librdkafka's name for a setting. givenName is the name that the user gave, for the error
// if the two names have different values.
func (k kafkaTranslator) set(givenName, name, text string) {
	if other, given := k.settings[name]; given && other != text {
		k.values.failf("%s and %s set the same thing; keep one", k.describe(givenName), k.describe(name))
	}
	k.settings[name] = text
}

// rename moves a setting to librdkafka's name for it, if it is given.
func (k kafkaTranslator) rename(givenName, name string) {
	text := k.take(givenName)
	if text != "" {
		k.set(givenName, name, text)
	}
}

func (k kafkaTranslator) describe(name string) string { return k.values.describe(kafkaPrefix + name) }

func (k kafkaTranslator) refuseUnsupported() {
	for _, name := range slices.Sorted(maps.Keys(k.settings)) {
		switch {
		case slices.Contains(javaClassSettings, name):
			k.values.failf("%s is not supported: Java classes cannot be loaded", k.describe(name))
		case strings.HasPrefix(name, "go."):
			k.values.failf("%s is not a setting of librdkafka", k.describe(name))
		case name == "ssl.cipher.suites" && strings.HasPrefix(k.settings[name], "TLS_"):
			k.values.failf("%s has Java's names; use OpenSSL's, as in ECDHE-RSA-AES256-GCM-SHA384", k.describe(name))
		}
	}
}

func (k kafkaTranslator) dropOverridden() {
	for _, overridden := range overriddenSettings {
		for name := range strings.FieldsSeq(overridden.names) {
			text := k.take(name)
			if text != "" && !slices.Contains(overridden.harmlessValues, strings.ToLower(text)) {
				k.values.note("%s%s is overridden: %s", kafkaPrefix, name, overridden.reason)
			}
		}
	}
	const inFlight, maxInFlight = "max.in.flight.requests.per.connection", 5
	if n, _ := strconv.Atoi(k.settings[inFlight]); n > maxInFlight {
		k.take(inFlight)
		k.values.note("%s%s is overridden: Kafka keeps order for at most %d", kafkaPrefix, inFlight, maxInFlight)
	}
	if k.settings["client.dns.lookup"] == "default" { // Only old Java clients have this value.
		k.take("client.dns.lookup")
	}
}

// translateLogin translates sasl.jaas.config and the callback handlers.
func (k kafkaTranslator) translateLogin() {
	translated, err := security.FromJava(k.settings, k.describe)
	if err != nil {
		k.values.fail(err)
		return
	}
	clear(k.settings)
	maps.Copy(k.settings, translated)
}

// translateTLSVersions honours a demand for TLS 1.3, which the Kafka clients would otherwise not insist on.
// librdkafka has no setting for the version, so the demand is passed on as a list of cipher suites.
func (k kafkaTranslator) translateTLSVersions() {
	const name = "ssl.enabled.protocols"
	usesTLS := strings.HasSuffix(strings.ToUpper(k.settings["security.protocol"]), "SSL")
	if usesTLS && strings.EqualFold(k.settings[name], "TLSv1.3") {
		k.take(name)
		k.settings["ssl.cipher.suites"] = security.OnlyTLS13
	}
}

// translateSizes renames the Java client's sizes in bytes, and brings them within librdkafka's limits.
func (k kafkaTranslator) translateSizes() {
	const (
		// These three are librdkafka's limits.
		minMessageBytes      = 1000
		maxMessageBytes      = 1_000_000_000
		maxSocketBufferBytes = 100_000_000
	)
	toMessageBytes := func(bytes int64) int64 { return min(bytes, maxMessageBytes) }
	toKilobytes := func(bytes int64) int64 { return min((bytes-1)/1024+1, math.MaxInt32) }
	// To ask for the operating system's default size, Java uses -1 and librdkafka uses 0.
	toSocketBytes := func(bytes int64) int64 { return min(max(bytes, 0), maxSocketBufferBytes) }

	k.translateSize("max.request.size", minMessageBytes, toMessageBytes)
	k.translateSize("buffer.memory", 1, toKilobytes)
	k.translateSize("send.buffer.bytes", -1, toSocketBytes)
	k.translateSize("receive.buffer.bytes", -1, toSocketBytes)

	// The send queue has to hold the largest message, or raising the limit on messages would do nothing.
	const fitsDefaultQueue = 4 << 20
	const messagesInQueue = 4
	largestMessage, _ := strconv.Atoi(k.settings["message.max.bytes"])
	if largestMessage > fitsDefaultQueue && k.settings[queueKilobytes] == "" {
		k.settings[queueKilobytes] = strconv.Itoa(largestMessage / 1024 * messagesInQueue)
	}
}

// translateSize moves one size from its Java name to librdkafka's, if it is given.
func (k kafkaTranslator) translateSize(javaName string, minimum int64, convert func(bytes int64) int64) {
	text := k.take(javaName)
	if text == "" {
		return
	}
	bytes, err := strconv.ParseInt(text, 10, 64)
	if err != nil || bytes < minimum {
		k.values.reject(kafkaPrefix+javaName, "a number of bytes, at least "+strconv.FormatInt(minimum, 10))
	}
	k.set(javaName, javaSizes[javaName], strconv.FormatInt(convert(bytes), 10))
}
