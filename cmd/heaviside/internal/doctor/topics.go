package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/kafka"
	"heaviside/internal/topics"
)

// checkTopics compares topics with what their services want. It returns what the cluster says of them, or nil if it does not answer.
func (c *checker) checkTopics(ctx context.Context, wanted []*wantedTopic) map[string]*kafka.TopicSurvey {
	names := make([]string, len(wanted))
	for i, want := range wanted {
		names[i] = want.Name
	}
	surveys, err := c.client.Survey(ctx, names)
	if err != nil {
		c.couldNotCheck(err)
		return nil
	}
	for _, want := range wanted {
		topicCheck{checker: c, want: want, actual: surveys[want.Name]}.run()
	}
	return surveys
}

// topicCheck is the check of one topic.
type topicCheck struct {
	*checker
	want   *wantedTopic
	actual *kafka.TopicSurvey
}

// report adds a finding, in which found follows the topic's name. kind follows "N topics", and is "" for a finding that is never summed up.
func (t topicCheck) report(level Level, found, kind, fix string) {
	finding := Finding{Level: level, Found: "topic " + t.want.Name + " " + found, Fix: fix, Subject: t.want.Name}
	if kind != "" {
		finding.Kind = "topics " + kind
	}
	t.add(finding)
}

func (t topicCheck) alter(setting, value string) string {
	return t.client.AlterTopicCommand(t.want.Name, setting, value)
}

func (t topicCheck) run() {
	name := t.want.Name
	if missing := t.actual.MissingRights(t.want.Rights...); len(missing) > 0 {
		found, fix := t.client.ExplainMissingRights(name, missing)
		t.add(Finding{Level: Fault, Found: found, Fix: fix, Kind: "topics lack an ACL that this Kafka user needs", Subject: name})
		return
	}
	switch err := errors.Join(t.actual.Err, t.actual.SettingsErr); {
	case errors.Is(err, kafka.ErrNoTopic):
		t.reportMissing()
		return
	case kafka.Denied(err):
		t.report(Advice, "was not checked, since this Kafka user may not look at it",
			"were not checked, since this Kafka user may not look at them",
			t.tailer.Kafka.GrantCommand("--topic "+name, "Describe", string(kafka.DescribeConfigs)))
		return
	case err != nil:
		t.report(Fault, "cannot be looked up: "+err.Error(), "cannot be looked up", "correct that, and run doctor again")
		return
	}

	findingsBefore := len(t.findings)
	t.checkPartitionsAndPolicy()
	t.checkRetention()
	t.checkReplicas()
	if len(t.findings) == findingsBefore {
		t.add(Finding{
			Level: OK,
			Found: fmt.Sprintf("topic %s: partitions %d, copies %d, cleanup.policy=%s",
				name, t.actual.Partitions, t.actual.Replicas, t.actual.Settings["cleanup.policy"]),
			Kind:    "topics are set up well",
			Subject: name,
		})
	}
}

func (t topicCheck) reportMissing() {
	switch createErr := t.actual.CreateErr; {
	case t.want.role == currencyRole || t.want.role == listenerRole:
		t.report(Advice, "does not exist yet", "", "start its service, which creates it if its Kafka user has Create")
	case kafka.Denied(createErr):
		t.report(Fault, "does not exist, and this Kafka user lacks Create on it", "do not exist, and this Kafka user may not create them",
			"create it, or: "+t.tailer.Kafka.GrantCommand("--topic "+t.want.Name, "Create"))
	case createErr != nil:
		t.report(Fault, "does not exist, and cannot be created", "do not exist, and cannot be created",
			fmt.Sprintf("create it, or change %s, %s; the broker says: %v", t.options().topic, t.options().topicSizes, createErr))
	case len(t.want.tables) > 0:
		t.report(OK, "does not exist yet, and the tailer can create it", "do not exist yet, and the tailer can create them", "")
	default:
		t.report(Advice, "does not exist yet", "", "start the tailer, which creates it")
	}
}

// checkPartitionsAndPolicy reports every problem for which a service would refuse the topic.
func (t topicCheck) checkPartitionsAndPolicy() {
	want := t.want.Topic
	if problem := kafka.PartitionCountProblem(want, t.actual.TopicInfo); problem != "" {
		// Kafka can add partitions to a topic, but cannot remove them.
		fix := "delete it, or name another topic"
		if t.actual.Partitions < want.Partitions {
			fix = fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --alter --topic %s --partitions %d",
				t.tailer.Kafka.Brokers, want.Name, want.Partitions)
		}
		t.fault(problem, fix)
	}
	if problem := kafka.CleanupPolicyProblem(want, t.actual.Settings); problem != "" {
		t.fault(problem, t.alter("cleanup.policy", "compact"))
	}
}

// checkReplicas reports the most serious problem with the topic's replication.
func (t topicCheck) checkReplicas() {
	replicas := t.actual.Replicas
	minInSync, _ := strconv.Atoi(t.actual.Settings["min.insync.replicas"])
	neededForWrites := max(minInSync, 1)
	switch {
	case minInSync > replicas:
		t.report(Fault, fmt.Sprintf("has min.insync.replicas=%d but a replication factor of %d, which cannot meet it", minInSync, replicas),
			"have a replication factor that cannot meet their min.insync.replicas",
			"add replicas, or: "+t.alter("min.insync.replicas", strconv.Itoa(max(replicas-1, 1))))
	case t.actual.InSync < neededForWrites:
		t.report(Fault,
			fmt.Sprintf("has a partition with %d copies in sync, and takes no writes with fewer than %d", t.actual.InSync, neededForWrites),
			"have a partition with too few copies in sync to take writes",
			"bring back the brokers that are down")
	case replicas == 1:
		t.report(Advice, "has a replication factor of 1, so it is lost with one broker's disk",
			"have a replication factor of 1, so they are lost with one broker's disk",
			"in production, give each topic three replicas with kafka-reassign-partitions.sh")
	case minInSync < 2:
		t.report(Advice, "has min.insync.replicas=1, so an acknowledged write can be lost with one broker",
			"have min.insync.replicas=1, so an acknowledged write can be lost with one broker",
			t.alter("min.insync.replicas", "2"))
	case t.actual.Settings["unclean.leader.election.enable"] == "true":
		t.report(Advice, "allows unclean leader election, which can take back committed records",
			"allow unclean leader election, which can take back committed records",
			t.alter("unclean.leader.election.enable", "false"))
	}
}

func (t topicCheck) checkRetention() {
	isCompacted := strings.Contains(t.actual.Settings["cleanup.policy"], "compact")
	switch {
	case t.want.role == changeRole && isCompacted && t.tailer.Debezium != nil:
		// Debezium's keys and tombstones are made for compaction.
	case t.want.role == changeRole && isCompacted:
		t.report(Advice, "is compacted, so a consumer that falls behind misses changes",
			"are compacted, so a consumer that falls behind misses changes", t.alter("cleanup.policy", "delete"))
	case t.want.role == changeRole:
		t.adviseIfShorter("retention.ms", minRetention, "a consumer that is down for longer loses changes")
	case t.want.role == currencyRole:
		t.adviseIfShorter("min.compaction.lag.ms", topics.OutputCompactionLag, "compaction can take part of a transaction from a slow reader")
		t.adviseIfShorter("delete.retention.ms", topics.OutputTombstoneRetention, "a consumer that is down for longer misses deletes")
	}
}

// adviseIfShorter adds advice if the named setting, in milliseconds, is shorter than want. A negative value means unlimited.
func (t topicCheck) adviseIfShorter(name string, want time.Duration, consequence string) {
	millis, err := strconv.ParseInt(t.actual.Settings[name], 10, 64)
	if err != nil || millis < 0 || millis >= want.Milliseconds() {
		return
	}
	t.report(Advice, fmt.Sprintf("has %s=%d, so %s", name, millis, consequence), fmt.Sprintf("have a short %s, so %s", name, consequence),
		t.alter(name, strconv.FormatInt(want.Milliseconds(), 10)))
}
