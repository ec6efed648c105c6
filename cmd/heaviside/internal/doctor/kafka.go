package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/topics"
)

// checkKafka checks the connection, each topic and the tailer's stored position. server is nil if MySQL's binlog cannot be read.
func (c *checker) checkKafka(ctx context.Context, server *binlog.Server) {
	client, err := connectKafka(ctx, c.cfg.Kafka)
	if err != nil {
		fix := "check --kafka, that the brokers run, and that security.protocol (-X) is their listener's"
		if retry.Permanent(err) {
			fix = "correct the -X settings"
		}
		c.fault(err.Error(), fix)
		return
	}
	defer client.Close()
	c.client = client
	c.okf("Kafka answers at %s", c.cfg.Kafka.Brokers)

	positions := topics.PositionsSpec(c.cfg.PositionTopic)
	positions.Rights = []kafka.Right{kafka.Read, kafka.Write, kafka.DescribeConfigs}
	_, positionsReadable := c.checkTopic(ctx, positions, nil)
	changes, _ := c.checkTopic(ctx, kafka.Topic{Name: c.cfg.ChangeTopic, Rights: []kafka.Right{kafka.Write}}, c.checkChangeTopicSettings)

	currency := c.cfg.CurrencyTopic
	c.checkTopic(ctx, kafka.Topic{Name: currency, Partitions: 1, Compacted: true}, c.checkCurrencyTopicSettings)
	c.checkTopic(ctx, kafka.Topic{Name: topics.ProgressOf(currency), Partitions: 1, Compacted: true}, nil)
	// The listener's state has a partition for each partition of its input.
	c.checkTopic(ctx, kafka.Topic{Name: topics.StateOf(currency), Partitions: changes.Partitions, Compacted: true}, nil)
	c.checkTopic(ctx, kafka.Topic{Name: topics.DeadLettersOf(currency)}, nil)

	if positionsReadable {
		c.checkStoredPosition(ctx, server)
	}
}

// connectKafka returns a client if the settings suit both client libraries, and a broker answers.
func connectKafka(ctx context.Context, cfg kafka.Config) (*kafka.Client, error) {
	client, err := kafka.NewClient(cfg)
	if err != nil {
		return nil, err
	}
	if err := cfg.ValidateTransactional(); err != nil {
		client.Close()
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// topicSettings holds a topic's settings by name.
type topicSettings = map[string]string

// checkTopic compares a topic with what a service wants. checkSettings, if not nil, adds checks for this particular topic.
// accessible is true if the topic exists and the Kafka user has the wanted rights on it.
func (c *checker) checkTopic(
	ctx context.Context, want kafka.Topic, checkSettings func(topicSettings),
) (info kafka.TopicInfo, accessible bool) {
	missing, err := c.client.MissingRights(ctx, want.Name, want.Rights...)
	if err != nil {
		c.reportUncheckedTopic(want.Name, err)
		return info, false
	}
	if len(missing) > 0 {
		c.fault(c.client.ExplainMissingRights(want.Name, missing))
		return info, false
	}
	info, err = c.client.Describe(ctx, want.Name)
	if err != nil {
		c.reportUncheckedTopic(want.Name, err)
		return info, false
	}
	settings, err := c.client.TopicSettings(ctx, want.Name)
	if err != nil {
		c.reportUncheckedTopic(want.Name, err)
		return info, false
	}

	findingsBefore := len(c.findings)
	c.checkPartitionsAndPolicy(want, info, settings)
	if checkSettings != nil {
		checkSettings(settings)
	}
	replicas := c.checkReplicas(ctx, want.Name, settings)
	if len(c.findings) == findingsBefore {
		c.okf("topic %s: partitions %d, copies %d, cleanup.policy=%s", want.Name, info.Partitions, replicas, settings["cleanup.policy"])
	}
	return info, true
}

// reportUncheckedTopic records why a topic could not be looked up. It is not a fault if the topic is missing or hidden:
// its service creates it, and may do so as another Kafka user.
func (c *checker) reportUncheckedTopic(topic string, err error) {
	switch {
	case errors.Is(err, kafka.ErrNoTopic):
		c.advise("topic "+topic+" does not exist yet", "start its service, which creates it if its Kafka user has Create")
	case kafka.Denied(err):
		c.advise("topic "+topic+" was not checked, since this Kafka user may not look at it",
			c.cfg.Kafka.GrantCommand("--topic "+topic, "Describe", string(kafka.DescribeConfigs)))
	default:
		c.couldNotCheck(err)
	}
}

// checkPartitionsAndPolicy reports every problem for which a service would refuse the topic.
func (c *checker) checkPartitionsAndPolicy(want kafka.Topic, info kafka.TopicInfo, settings topicSettings) {
	if problem := kafka.PartitionCountProblem(want, info); problem != "" {
		// Kafka can add partitions to a topic, but cannot remove them.
		fix := "delete it, or name another topic"
		if info.Partitions < want.Partitions {
			fix = fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --alter --topic %s --partitions %d",
				c.cfg.Kafka.Brokers, want.Name, want.Partitions)
		}
		c.fault(problem, fix)
	}
	if problem := kafka.CleanupPolicyProblem(want, settings); problem != "" {
		c.fault(problem, c.client.AlterTopicCommand(want.Name, "cleanup.policy", "compact"))
	}
}

// checkReplicas reports the most serious problem with a topic's replication, and returns its replication factor.
func (c *checker) checkReplicas(ctx context.Context, topic string, settings topicSettings) (replicas int) {
	replicas, inSync, err := c.client.Replicas(ctx, topic)
	if err != nil {
		c.couldNotCheck(err)
		return 0
	}
	minInSync, _ := strconv.Atoi(settings["min.insync.replicas"])
	neededForWrites := max(minInSync, 1)
	switch {
	case minInSync > replicas:
		c.fault(
			fmt.Sprintf("topic %s has min.insync.replicas=%d but a replication factor of %d, which cannot meet it",
				topic, minInSync, replicas),
			"add replicas, or: "+c.client.AlterTopicCommand(topic, "min.insync.replicas", strconv.Itoa(max(replicas-1, 1))))
	case inSync < neededForWrites:
		c.fault(
			fmt.Sprintf("topic %s has a partition with %d copies in sync, and takes no writes with fewer than %d",
				topic, inSync, neededForWrites),
			"bring back the brokers that are down")
	case replicas == 1:
		c.advise("topic "+topic+" has a replication factor of 1, so it is lost with one broker's disk",
			"in production, give it three replicas with kafka-reassign-partitions.sh")
	case minInSync < 2:
		c.advise("topic "+topic+" has min.insync.replicas=1, so an acknowledged write can be lost with one broker",
			c.client.AlterTopicCommand(topic, "min.insync.replicas", "2"))
	case settings["unclean.leader.election.enable"] == "true":
		c.advise("topic "+topic+" allows unclean leader election, which can take back committed records",
			c.client.AlterTopicCommand(topic, "unclean.leader.election.enable", "false"))
	}
	return replicas
}

func (c *checker) checkChangeTopicSettings(settings topicSettings) {
	topic := c.cfg.ChangeTopic
	if strings.Contains(settings["cleanup.policy"], "compact") {
		c.advise("topic "+topic+" is compacted, so a consumer that falls behind misses changes",
			c.client.AlterTopicCommand(topic, "cleanup.policy", "delete"))
		return
	}
	c.adviseIfShorter(topic, settings, "retention.ms", minRetention, "a listener that is down for longer loses changes")
}

func (c *checker) checkCurrencyTopicSettings(settings topicSettings) {
	topic := c.cfg.CurrencyTopic
	c.adviseIfShorter(topic, settings, "min.compaction.lag.ms", topics.OutputCompactionLag,
		"compaction can take part of a transaction from a slow reader")
	c.adviseIfShorter(topic, settings, "delete.retention.ms", topics.OutputTombstoneRetention,
		"a consumer that is down for longer misses deletes")
}

// adviseIfShorter adds advice if the named setting, in milliseconds, is shorter than want. A negative value means unlimited.
func (c *checker) adviseIfShorter(topic string, settings topicSettings, name string, want time.Duration, consequence string) {
	millis, err := strconv.ParseInt(settings[name], 10, 64)
	if err != nil || millis < 0 || millis >= want.Milliseconds() {
		return
	}
	c.advise(fmt.Sprintf("topic %s has %s=%d, so %s", topic, name, millis, consequence),
		c.client.AlterTopicCommand(topic, name, strconv.FormatInt(want.Milliseconds(), 10)))
}
