package options

import (
	"maps"
	"testing"

	"heaviside/internal/kafka"
	"heaviside/internal/kafka/security"
	"heaviside/test/testenv"
)

const plainLogin = "org.apache.kafka.common.security.plain.PlainLoginModule required"

func TestKafkaSettingsAreTranslated(t *testing.T) {
	type settings = map[string]string
	for name, test := range map[string]struct {
		file  string
		want  settings
		notes []string
	}{
		"Maxwell's sample": {
			"kafka.compression.type=snappy\nkafka.retries=0\nkafka.acks=1\nkafka.batch.size=16384",
			settings{"compression.type": "snappy", "batch.size": "16384"},
			[]string{"kafka.retries is overridden", "kafka.acks is overridden"},
		},
		"already safe": {"kafka.acks=all\nkafka.enable.idempotence=true\nkafka.client.id=", settings{}, nil},
		"unsafe": {
			"kafka.max.in.flight=9\nkafka.transactional.id=x\nkafka.delivery.timeout.ms=120000", settings{},
			[]string{"kafka.max.in.flight.requests", "kafka.transactional.id", "kafka.delivery.timeout.ms"},
		},
		"sizes": {
			"kafka.max.request.size=20971520\nkafka.send.buffer.bytes=-1\nkafka.receive.buffer.bytes=65536",
			settings{
				"message.max.bytes": "20971520", "queue.buffering.max.kbytes": "81920",
				"socket.send.buffer.bytes": "0", "socket.receive.buffer.bytes": "65536",
			}, nil,
		},
		"buffer":     {"kafka.buffer.memory=33554432", settings{"queue.buffering.max.kbytes": "32768"}, nil},
		"librdkafka": {"kafka.compression.codec=zstd\nkafka.client.rack=a ", settings{"compression.type": "zstd", "client.rack": "a"}, nil},
		"no host check": {
			"kafka.ssl.endpoint.identification.algorithm=", settings{"ssl.endpoint.identification.algorithm": "none"}, nil,
		},
		"only TLS 1.3": {
			"kafka.security.protocol=SSL\nkafka.ssl.enabled.protocols=TLSv1.3",
			settings{"security.protocol": "SSL", "ssl.cipher.suites": security.OnlyTLS13}, nil,
		},
		"SCRAM": {
			"kafka.security.protocol=SASL_PLAINTEXT\nkafka.sasl.mechanism=SCRAM-SHA-512\n" +
				"kafka.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n" +
				`  username='a b' password = "x\\" username=y;";`,
			settings{
				"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-512",
				"sasl.username": "a b", "sasl.password": `x" username=y;`,
			}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tail := parseFile(t, "producer=kafka\nkafka.bootstrap.servers="+testenv.FreeAddr(t)+"\n"+test.file)
			expectEqual(t, maps.Clone(tail.Tailer.Kafka.Settings), test.want)
			expectNotes(t, tail.Notes, test.notes...)
			client, err := kafka.NewClient(tail.Tailer.Kafka)
			if err != nil {
				t.Fatalf("librdkafka refuses the translation: %v", err)
			}
			client.Close()
			if err := tail.Tailer.Kafka.ValidateTransactional(); err != nil {
				t.Errorf("the transactional producer refuses the translation: %v", err)
			}
		})
	}
}

func TestInvalidKafkaSettings(t *testing.T) {
	jks := writeFile(t, "\xfe\xed\xfe\xed")
	// Each case is a part of the error, followed by the flags that cause it.
	for _, test := range [][]string{
		{"--kafka.interceptor.classes is not supported", "--kafka.interceptor.classes=x"},
		{"--kafka.max.request.size is \"1MB\"", "--kafka.max.request.size=1MB"},
		{"set the same thing", "--kafka.max.request.size=2000", "--kafka.message.max.bytes=3000"},
		{"use OpenSSL's", "--kafka.ssl.cipher.suites=TLS_AES_256_GCM_SHA384"},
		{"keytool -importkeystore", "--kafka.ssl.truststore.location=" + jks},
		{"keytool -importkeystore", "--kafka.ssl.keystore.location=" + jks},
		{"check kafka.ssl.truststore.password", "--kafka.ssl.truststore.location=" + writeFile(t, "x"),
			"--kafka.ssl.truststore.password=" + secret},
		{"holds no PEM block", "--kafka.ssl.keystore.key=" + secret},
		{"must have the form", "--kafka.sasl.jaas.config=" + plainLogin + ` password="hunter2`},
		{"needs a username", "--kafka.sasl.jaas.config=" + plainLogin + ` password="hunter2";`},
		{"needs kafka.sasl.mechanism", "--kafka.sasl.jaas.config=" + plainLogin + ` username=u password="hunter2";`},
		{"only for a PLAIN or SCRAM", "--kafka.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;"},
		{"--dead_letter_topic: ", "--dead_letter_topic=a b"},
	} {
		want, flags := test[0], test[1:]
		_, err := ParseTail(append(flags, "--producer=kafka", "--kafka.bootstrap.servers=k:1"), nil)
		expectError(t, err, want)
	}
}
