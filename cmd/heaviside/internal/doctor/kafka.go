package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"heaviside/internal/topics"

	"heaviside/binlog"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/services/listener"
	"heaviside/services/tailer"
)

// positionTimeout bounds the scan of the position topic.
const positionTimeout = time.Minute

// checkKafka is given no server when the stored position cannot be tried on one.
func (e *exam) checkKafka(ctx context.Context, server *binlog.Server) {
	var err error
	if e.client, err = kafka.NewClient(e.Kafka); err == nil {
		defer e.client.Close()
		err = e.Kafka.ValidateTransactional()
	}
	if err == nil {
		err = e.client.Ping(ctx)
	}
	if err != nil {
		fix := "check --kafka, that the brokers run, and that security.protocol (-X) is their listener's"
		if retry.Permanent(err) {
			fix = "correct the -X settings"
		}
		e.fault(err.Error(), fix)
		return
	}
	e.ok("Kafka answers at %s", e.Kafka.Brokers)

	positions := topics.PositionsSpec(e.PositionTopic)
	positions.Rights = []kafka.Right{kafka.Read, kafka.Write, kafka.DescribeConfigs}
	_, hasPositions := e.checkTopic(ctx, positions, nil)
	changes, _ := e.checkTopic(ctx, kafka.Topic{Name: e.ChangeTopic, Rights: []kafka.Right{kafka.Write}}, e.checkChanges)
	e.checkTopic(ctx, kafka.Topic{Name: e.CurrencyTopic, Partitions: 1, Compacted: true}, e.checkCurrency)
	e.checkTopic(ctx, kafka.Topic{Name: topics.ProgressOf(e.CurrencyTopic), Partitions: 1, Compacted: true}, nil)
	e.checkTopic(ctx, kafka.Topic{Name: e.CurrencyTopic + ".state", Partitions: changes.Partitions, Compacted: true}, nil)
	e.checkTopic(ctx, kafka.Topic{Name: listener.DeadLetterTopic(e.CurrencyTopic)}, nil)
	if hasPositions {
		e.checkPosition(ctx, server)
	}
}

type settings = map[string]string

// checkTopic reports whether the topic exists and can be used. more, if set, checks its settings further.
func (e *exam) checkTopic(ctx context.Context, t kafka.Topic, more func(settings)) (info kafka.TopicInfo, usable bool) {
	lacking, err := e.client.MissingRights(ctx, t.Name, t.Rights...)
	if len(lacking) > 0 {
		e.fault(e.client.ExplainMissingRights(t.Name, lacking))
		return info, false
	}
	var found settings
	if err == nil {
		info, err = e.client.Describe(ctx, t.Name)
	}
	if err == nil {
		found, err = e.client.TopicSettings(ctx, t.Name)
	}
	switch {
	case errors.Is(err, kafka.ErrNoTopic):
		e.advise("topic "+t.Name+" does not exist yet", "start its service, which creates it if its Kafka user has Create")
	case kafka.Denied(err):
		e.advise("topic "+t.Name+" was not checked, since this Kafka user may not look at it",
			e.Kafka.GrantCommand("--topic "+t.Name, "Describe", string(kafka.DescribeConfigs)))
	case err != nil:
		e.unfinished(err)
	default:
		before := len(e.findings)
		e.checkShape(t, info, found)
		if more != nil {
			more(found)
		}
		copies := e.checkReplicas(ctx, t.Name, found)
		if len(e.findings) == before {
			e.ok("topic %s: partitions %d, copies %d, cleanup.policy=%s", t.Name, info.Partitions, copies, found["cleanup.policy"])
		}
	}
	return info, err == nil
}

func (e *exam) alter(topic, setting string, value any) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server %s --alter --topic %s --add-config %s=%v", e.Kafka.Brokers, topic, setting, value)
}

func (e *exam) checkShape(t kafka.Topic, info kafka.TopicInfo, found settings) {
	if t.Partitions != 0 && info.Partitions != t.Partitions {
		fix := "delete it, or name another topic"
		if info.Partitions < t.Partitions {
			fix = fmt.Sprintf("kafka-topics.sh --bootstrap-server %s --alter --topic %s --partitions %d", e.Kafka.Brokers, t.Name, t.Partitions)
		}
		e.fault(fmt.Sprintf("topic %s has %d partitions and needs exactly %d", t.Name, info.Partitions, t.Partitions), fix)
	}
	if policy := found["cleanup.policy"]; t.Compacted && policy != "compact" {
		e.fault(fmt.Sprintf("topic %s has cleanup.policy=%s, so Kafka would drop keys that are quiet", t.Name, policy),
			e.alter(t.Name, "cleanup.policy", "compact"))
	}
}

func (e *exam) checkReplicas(ctx context.Context, topic string, found settings) (copies int) {
	copies, inSync, err := e.client.Replicas(ctx, topic)
	least, _ := strconv.Atoi(found["min.insync.replicas"])
	switch {
	case err != nil:
		e.unfinished(err)
	case least > copies:
		e.fault(fmt.Sprintf("topic %s has min.insync.replicas=%d but a replication factor of %d, which cannot meet it", topic, least, copies),
			"add replicas, or: "+e.alter(topic, "min.insync.replicas", max(copies-1, 1)))
	case inSync < max(least, 1):
		e.fault(fmt.Sprintf("topic %s has a partition with %d copies in sync, and takes no writes with fewer than %d", topic, inSync, max(least, 1)),
			"bring back the brokers that are down")
	case copies == 1:
		e.advise("topic "+topic+" has a replication factor of 1, so it is lost with one broker's disk",
			"in production, give it three replicas with kafka-reassign-partitions.sh")
	case least < 2:
		e.advise("topic "+topic+" has min.insync.replicas=1, so an acknowledged write can be lost with one broker",
			e.alter(topic, "min.insync.replicas", 2))
	case found["unclean.leader.election.enable"] == "true":
		e.advise("topic "+topic+" allows unclean leader election, which can take back committed records",
			e.alter(topic, "unclean.leader.election.enable", false))
	}
	return copies
}

// atLeast advises on a time that is shorter than want. A negative one has no end.
func (e *exam) atLeast(topic string, found settings, name string, want time.Duration, otherwise string) {
	if ms, err := strconv.ParseInt(found[name], 10, 64); err == nil && ms >= 0 && ms < want.Milliseconds() {
		e.advise(fmt.Sprintf("topic %s has %s=%d, so %s", topic, name, ms, otherwise), e.alter(topic, name, want.Milliseconds()))
	}
}

func (e *exam) checkChanges(found settings) {
	if strings.Contains(found["cleanup.policy"], "compact") {
		e.advise("topic "+e.ChangeTopic+" is compacted, so a consumer that falls behind misses changes", e.alter(e.ChangeTopic, "cleanup.policy", "delete"))
		return
	}
	e.atLeast(e.ChangeTopic, found, "retention.ms", enoughRetention, "a listener that is down for longer loses changes")
}

func (e *exam) checkCurrency(found settings) {
	e.atLeast(e.CurrencyTopic, found, "min.compaction.lag.ms", time.Hour, "compaction can take part of a transaction from a slow reader")
	e.atLeast(e.CurrencyTopic, found, "delete.retention.ms", 7*24*time.Hour, "a consumer that is down for longer misses deletes")
}

func (e *exam) checkPosition(ctx context.Context, server *binlog.Server) {
	ctx, cancel := context.WithTimeout(ctx, positionTimeout)
	defer cancel()
	position, err := tailer.StoredPosition(ctx, e.Kafka, e.PositionTopic, e.ClientID)
	if position != nil && server != nil {
		err = server.CanResume(ctx, *position)
	}
	const resync = "start the tailer once with --resync, which skips to the end of the binlog and sends each --snapshot table again"
	subject := fmt.Sprintf("the stored position of client_id %q", e.ClientID)
	switch fault, _ := errors.AsType[*binlog.Error](err); {
	case fault != nil && fault.Kind == binlog.Foreign:
		e.fault(fmt.Sprintf("%s is not this server's: %v", subject, err), "give a second tailer its own --client_id; if the server was replaced, "+resync)
	case fault != nil && fault.Kind == binlog.Gap:
		e.fault(fmt.Sprintf("%s cannot be resumed: %v", subject, err), resync)
	case err != nil:
		e.unfinished(fmt.Errorf("check %s: %w", subject, err))
	case position == nil:
		e.ok("client_id %q has no stored position yet", e.ClientID)
	case server == nil:
		e.advise(fmt.Sprintf("%s, %s, was not tried on MySQL", subject, position.Emitted), "mend MySQL's faults, and run doctor again")
	default:
		e.ok("%s, %s, is still in the binlog", subject, position.Emitted)
	}
}
