package options

import (
	"math"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/javaregex"
	"heaviside/internal/kafka"
	"heaviside/services/tailer"
)

// topicGroup is one of a connector's topic.creation.groups.
type topicGroup struct {
	include, exclude javaregex.Regex
	layout           kafka.Layout
}

// takes reports whether a topic is in the group. A regex that times out counts as no match.
func (g *topicGroup) takes(topic string) bool {
	isIncluded, _ := g.include([]byte(topic))
	isExcluded, _ := g.exclude([]byte(topic))
	return isIncluded && !isExcluded
}

// readTopicCreation reads the properties topic.creation.*. As in Kafka Connect, the first group that takes a topic counts,
// and a group inherits the default group's sizes but not its settings. Those sizes are the options kafka_partitions and kafka_replication.
func (c *connector) readTopicCreation(cfg *tailer.Config) {
	creation := c.properties.Under("topic.creation")
	var groups []topicGroup
	for _, name := range creation.List("groups") {
		if own := creation.Under(name); name != "default" {
			group := topicGroup{include: readTopicRegex(own, "include"), exclude: readTopicRegex(own, "exclude")}
			group.layout.Partitions = readTopicSize(own, "partitions", math.MaxInt32)
			group.layout.Replication = readTopicSize(own, "replication.factor", math.MaxInt16)
			group.layout.Settings = readTopicSettings(own)
			groups = append(groups, group)
		}
	}
	defaults := kafka.Layout{Settings: readTopicSettings(creation.Under("default"))}
	if len(groups) == 0 && len(defaults.Settings) == 0 {
		return
	}
	positionTopic := cfg.PositionTopic
	cfg.Kafka.LayoutOf = func(topic string) kafka.Layout {
		if topic == positionTopic {
			return kafka.Layout{}
		}
		if i := slices.IndexFunc(groups, func(group topicGroup) bool { return group.takes(topic) }); i >= 0 {
			return groups[i].layout
		}
		return defaults
	}
}

func readTopicRegex(group settings.Settings, name string) javaregex.Regex {
	regex, err := javaregex.CompileWhole(strings.Join(group.List(name), "|"))
	if err != nil {
		group.Failf(name, "%w", err)
	}
	return regex
}

// readTopicSize returns 0 if the size is not given.
func readTopicSize(group settings.Settings, name string, maximum int64) int {
	size := group.Number(name, 0, kafka.BrokerDefault, maximum)
	if size == 0 && group.Text(name, "") != "" {
		group.Reject(name, "a positive number, or -1 for the broker's default")
	}
	return int(size)
}

// readTopicSettings returns those of a group's properties that are a topic's settings, such as cleanup.policy.
func readTopicSettings(group settings.Settings) map[string]string {
	topicSettings := map[string]string{}
	for _, name := range group.Names() {
		if text := group.Text(name, ""); text != "" && !matchesAny("include exclude partitions replication.factor", name) {
			topicSettings[name] = text
		}
	}
	return topicSettings
}
