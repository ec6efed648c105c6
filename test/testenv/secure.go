package testenv

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaPassword is the password of every user of a [SecureKafka].
const KafkaPassword = "kafkaS3cretOfTheTests"

// SecureKafka is one broker with TLS, SASL and the standard authorizer. Its Brokers field names a
// plain-text listener on which everything is allowed, so that tests can set up and inspect topics.
type SecureKafka struct {
	*Cluster
	// Addr takes SASL_SSL, with PLAIN, SCRAM-SHA-512, and OAUTHBEARER with an unsigned token.
	Addr string
	// ClearAddr takes SASL_PLAINTEXT, with SCRAM-SHA-256.
	ClearAddr string
	// CertAddr takes a client certificate, whose common name is the user.
	// This listener offers only TLS 1.2, with the suite ECDHE-ECDSA-AES128-GCM-SHA256.
	CertAddr string
	// CertFile holds the broker's certificate.
	CertFile string
}

// StartSecureKafka starts a broker whose certificate is issued by ca. The users have no ACLs until [SecureKafka.Allow] grants them.
func StartSecureKafka(t testing.TB, ca *Authority, users ...string) *SecureKafka {
	t.Helper()
	k := &SecureKafka{Addr: FreeAddr(t), ClearAddr: FreeAddr(t), CertAddr: FreeAddr(t)}
	var accounts strings.Builder
	for _, user := range users {
		fmt.Fprintf(&accounts, " user_%s=%q", user, KafkaPassword)
	}
	asPropertyValue := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return strings.ReplaceAll(string(text), "\n", `\n`)
	}
	cert, key := ca.Issue(t, "broker")
	k.CertFile = cert
	k.Cluster = StartKafka(t, 1,
		"listeners="+defaultListeners+",SASL_SSL://"+k.Addr+",SASL_PLAINTEXT://"+k.ClearAddr+",SSL://"+k.CertAddr,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL",
		"ssl.keystore.type=PEM",
		"ssl.keystore.certificate.chain="+asPropertyValue(cert),
		"ssl.keystore.key="+asPropertyValue(key),
		"ssl.truststore.type=PEM",
		"ssl.truststore.location="+ca.File,
		"ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
		"listener.name.ssl.ssl.client.auth=required",
		"listener.name.ssl.ssl.enabled.protocols=TLSv1.2",
		"listener.name.ssl.ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.sasl_plaintext.sasl.enabled.mechanisms=SCRAM-SHA-256",
		"listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "+
			`unsecuredLoginStringClaim_sub="broker";`,
		"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"+accounts.String()+";",
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")
	k.addScramUsers(t, confluent.ScramMechanismSHA256, users)
	k.addScramUsers(t, confluent.ScramMechanismSHA512, users)
	return k
}

func (k *SecureKafka) addScramUsers(t testing.TB, mechanism confluent.ScramMechanism, users []string) {
	var credentials []confluent.UserScramCredentialUpsertion
	for _, user := range users {
		credentials = append(credentials, confluent.UserScramCredentialUpsertion{
			User: user, Password: []byte(KafkaPassword), Salt: []byte(user),
			ScramCredentialInfo: confluent.ScramCredentialInfo{Mechanism: mechanism, Iterations: 4096},
		})
	}
	result, err := kafkaAdmin(t, k.Brokers).AlterUserScramCredentials(t.Context(), credentials, nil)
	must(t, err)
	for user, userErr := range result.Errors {
		if userErr.Code() != confluent.ErrNoError {
			t.Fatalf("add user %s: %v", user, userErr)
		}
	}
}

// Allow grants ACLs to a user, and waits until the broker applies them. Each line is a resource type,
// a name and operations, such as "topic maxwell Read Write". The types are topic, group and
// transactional_id. A name that ends in * is a prefix.
func (k *SecureKafka) Allow(t testing.TB, user string, lines ...string) {
	t.Helper()
	// The Go wrapper of librdkafka has no name for a transactional id's resource type.
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers))
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	create := kmsg.NewPtrCreateACLsRequest()
	for _, line := range lines {
		create.Creations = append(create.Creations, parseACLs(t, user, line)...)
	}
	created, err := create.RequestWith(ctx, client)
	must(t, err)
	for _, result := range created.Results {
		if result.ErrorCode != 0 {
			t.Fatalf("allow %s %q: error %d", user, lines, result.ErrorCode)
		}
	}
	// The broker applies ACLs in order, a moment after the controller has stored them.
	last := create.Creations[len(create.Creations)-1]
	find := kmsg.NewPtrDescribeACLsRequest()
	find.ResourceType = last.ResourceType
	find.ResourceName = &last.ResourceName
	find.ResourcePatternType = last.ResourcePatternType
	find.Principal = &last.Principal
	find.Operation = last.Operation
	find.PermissionType = last.PermissionType
	Eventually(t, func() error {
		found, err := find.RequestWith(ctx, client)
		if err == nil && len(found.Resources) == 0 {
			err = fmt.Errorf("the broker does not yet have the ACLs of %s", user)
		}
		return err
	})
}

func parseACLs(t testing.TB, user, line string) (acls []kmsg.CreateACLsRequestCreation) {
	words := strings.Fields(line)
	acl := kmsg.NewCreateACLsRequestCreation()
	acl.Principal = "User:" + user
	acl.Host = "*"
	acl.PermissionType = kmsg.ACLPermissionTypeAllow
	acl.ResourceName = words[1]
	acl.ResourcePatternType = kmsg.ACLResourcePatternTypeLiteral
	if prefix, ok := strings.CutSuffix(words[1], "*"); ok {
		acl.ResourceName = prefix
		acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	}
	var err error
	acl.ResourceType, err = kmsg.ParseACLResourceType(words[0])
	must(t, err)
	for _, operation := range words[2:] {
		acl.Operation, err = kmsg.ParseACLOperation(operation)
		must(t, err)
		acls = append(acls, acl)
	}
	return acls
}
