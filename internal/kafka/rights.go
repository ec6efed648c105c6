package kafka

import (
	"context"
	"errors"
	"slices"
	"strings"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"heaviside/internal/retry"
)

// Right is an operation that an ACL allows, as kafka-acls.sh spells it.
type Right string

// The rights that services need on a topic. Read and Write each imply Describe.
const (
	Read            Right = "Read"
	Write           Right = "Write"
	DescribeConfigs Right = "DescribeConfigs"
)

var operations = map[Right]confluent.ACLOperation{
	Read: confluent.ACLOperationRead, Write: confluent.ACLOperationWrite, DescribeConfigs: confluent.ACLOperationDescribeConfigs,
}

// Denied reports whether Kafka refused a request for want of an ACL.
func Denied(err error) bool {
	return slices.Contains([]confluent.ErrorCode{
		confluent.ErrTopicAuthorizationFailed, confluent.ErrGroupAuthorizationFailed,
		confluent.ErrTransactionalIDAuthorizationFailed, confluent.ErrClusterAuthorizationFailed,
	}, code(err))
}

// MissingRights returns those of the rights that this Kafka user does not have on a topic.
// It sends no record. Of a topic that is visible but missing, nothing can be told.
func (c *Client) MissingRights(ctx context.Context, topic string, rights ...Right) ([]Right, error) {
	d, err := c.describe(ctx, topic, confluent.SetAdminOptionIncludeAuthorizedOperations(true))
	switch {
	case Denied(err):
		return rights, nil
	case errors.Is(err, ErrNoTopic):
		return nil, nil
	case err != nil || len(d.AuthorizedOperations) == 0: // some brokers do not say
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(rights), func(r Right) bool { return slices.Contains(d.AuthorizedOperations, operations[r]) }), nil
}

// require fails, naming each, if a topic lacks some of the rights that t lists.
func (c *Client) require(ctx context.Context, t Topic) error {
	if len(t.Rights) == 0 {
		return nil
	}
	lacking, err := c.MissingRights(ctx, t.Name, t.Rights...)
	if len(lacking) == 0 {
		return err
	}
	found, fix := c.ExplainMissingRights(t.Name, lacking)
	return retry.Stopf("%s; to mend it: %s", found, fix)
}

// ExplainMissingRights says that rights on a topic are missing, and gives the command that grants them.
func (c *Client) ExplainMissingRights(topic string, lacking []Right) (found, fix string) {
	names := make([]string, len(lacking))
	for i, right := range lacking {
		names[i] = string(right)
	}
	return "this Kafka user lacks " + strings.Join(names, ", ") + " on topic " + topic, c.cfg.GrantCommand("--topic "+topic, names...)
}

// GrantCommand returns the command that gives this Kafka user operations on a resource, such as "--group NAME".
func (c Config) GrantCommand(resource string, operations ...string) string {
	user := c.Settings["sasl.username"]
	if user == "" {
		user = "NAME"
	}
	return "kafka-acls.sh --bootstrap-server " + c.Brokers + " --add --allow-principal User:" + user +
		" --operation " + strings.Join(operations, " --operation ") + " " + resource
}
