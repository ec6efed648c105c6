package mirror

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/filter"
	"heaviside/internal/retry"
	"heaviside/internal/topicname"
	"heaviside/internal/topics"
)

func (c *Config) validate() error {
	if c.Tables.Empty() {
		return errors.New("there is no table to mirror")
	}
	if err := topicname.CheckForTables(c.OutputTopic); err != nil {
		return fmt.Errorf("the output topic: %w", err)
	}
	if err := topicname.CheckForTables(c.ChangeTopic); err != nil {
		return fmt.Errorf("the change topic: %w", err)
	}
	if !c.hasOneTable() && !topicname.IsTemplate(c.OutputTopic) {
		return fmt.Errorf("several tables cannot share the topic %s: name each one's topic, as in --topic '%s.%s'",
			c.OutputTopic, c.OutputTopic, topicname.TableField)
	}
	if c.OutputTopic == c.ChangeTopic {
		return errOutputIsInput(c.OutputTopic)
	}
	owners := topicOwners{}
	for _, name := range c.Tables.Names {
		if err := owners.add(c, name); err != nil {
			return err
		}
	}
	return nil
}

func errOutputIsInput(topic string) error {
	return retry.Stopf("the topic %s has the tailer's messages, and cannot be the output too: name another, as in --topic 'mirror.%s'",
		topic, topicname.PerTable)
}

func (c *Config) hasOneTable() bool { return len(c.Tables.Names) == 1 && len(c.Tables.Patterns) == 0 }

// takes reports whether a table is one of those to mirror.
func (c *Config) takes(name binlog.TableName) bool {
	matches := func(pattern filter.TablePattern) bool { return pattern.Matches(name) }
	return c.names(name) || slices.ContainsFunc(c.Tables.Patterns, matches)
}

func (c *Config) names(name binlog.TableName) bool { return slices.Contains(c.Tables.Names, name) }

func (c *Config) inputOf(name binlog.TableName) string {
	return topicname.ForTable(c.ChangeTopic, name.Database, name.Table)
}

func (c *Config) outputOf(name binlog.TableName) string {
	return topicname.ForTable(c.OutputTopic, name.Database, name.Table)
}

// groupOf returns the consumer group of a mirror that has one table.
func groupOf(outputTopic string) string { return "heaviside-" + serviceName + "-" + outputTopic }

// groupName depends on everything that decides which messages the mirror applies to which topics, since its offsets do.
func (c *Config) groupName() string {
	if c.hasOneTable() {
		return groupOf(c.outputOf(c.Tables.Names[0]))
	}
	var entries []string
	for _, name := range c.Tables.Names {
		entries = append(entries, name.String())
	}
	for _, pattern := range c.Tables.Patterns {
		entries = append(entries, pattern.String())
	}
	slices.Sort(entries)
	database, _, _ := strings.Cut(entries[0], ".")
	checksum := crc32.ChecksumIEEE([]byte(strings.Join(append(entries, c.OutputTopic), "\n")))
	return groupOf(fmt.Sprintf("%.64s-%08x", topicname.Legal(database), checksum))
}

// transactionalID is the same for every leader of a group, so that each fences the one before.
func transactionalID(group string) string { return group + "-0" }

// topicOwners has the table that each written topic belongs to. Kafka takes names that differ only in '.' and '_' for the same.
type topicOwners map[string]binlog.TableName

// add claims a table's topics. It fails if one of them has another use.
func (owners topicOwners) add(c *Config, name binlog.TableName) error {
	output := c.outputOf(name)
	if output == c.inputOf(name) {
		return errOutputIsInput(output)
	}
	for _, topic := range []string{output, topics.StateOf(output), topics.ProgressOf(output), topics.DeadLettersOf(output)} {
		key := strings.ReplaceAll(topic, ".", "_")
		if other, isTaken := owners[key]; isTaken {
			return retry.Stopf("the tables %s and %s would share the topic %s: mirror one of them by itself, with another --topic",
				other, name, topic)
		}
		owners[key] = name
	}
	return nil
}

// resetAdvice tells an operator how to start a table's mirror afresh.
func resetAdvice(outputTopic string) string {
	return "delete the topics " + topics.StateOf(outputTopic) + " and " + outputTopic +
		", start this service again, and then send the table again with `heaviside snapshot` or the tailer's --resnapshot"
}
