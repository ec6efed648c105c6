package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/binlog/format/maxwell"
	"heaviside/internal/kafka"
	"heaviside/internal/retry"
	"heaviside/internal/sumup"
	"heaviside/internal/topics"
)

// wantedTopic is a topic that a service needs.
type wantedTopic struct {
	kafka.Topic
	role topicRole
	// tables are those for which a template gives this topic. There are none for a topic with a fixed name.
	tables []string
}

type topicRole int

const (
	positionRole topicRole = iota
	changeRole
	// deadLetterRole is the tailer's dead-letter topic.
	deadLetterRole
	// currencyRole and listenerRole are the listener's topics, which may belong to another Kafka user than the tailer's.
	currencyRole
	listenerRole
)

// checkKafka checks the connection, each topic and the tailer's stored position. server is nil if MySQL's binlog cannot be read.
func (c *checker) checkKafka(ctx context.Context, server *binlog.Server) {
	client, err := connectKafka(ctx, c.tailer.Kafka)
	if err != nil {
		options := c.options()
		fix := fmt.Sprintf("check %s, that the brokers run, and that security.protocol (%s) is their listener's",
			options.brokers, options.kafkaSettings)
		if retry.Permanent(err) {
			fix = "correct the " + options.kafkaSettings + " settings"
		}
		c.fault(err.Error(), fix)
		return
	}
	defer client.Close()
	c.client = client
	c.okf("Kafka answers at %s", c.tailer.Kafka.Brokers)

	wanted := c.tailersTopics()
	c.checkCollisions(wanted)
	surveys := c.checkTopics(ctx, wanted)
	if surveys == nil {
		return
	}
	if currency := c.cfg.CurrencyTopic; currency != "" {
		// The listener's state has a partition for each partition of its input.
		state := kafka.Topic{Name: topics.StateOf(currency), Compacted: true}
		if input := surveys[c.tailer.Output.Topic]; input != nil {
			state.Partitions = input.Partitions
		}
		c.checkTopics(ctx, []*wantedTopic{
			{Topic: kafka.Topic{Name: currency, Partitions: 1, Compacted: true}, role: currencyRole},
			{Topic: kafka.Topic{Name: topics.ProgressOf(currency), Partitions: 1, Compacted: true}, role: listenerRole},
			{Topic: state, role: listenerRole},
			{Topic: kafka.Topic{Name: topics.DeadLettersOf(currency)}, role: listenerRole},
		})
	}
	if positions := surveys[c.tailer.PositionTopic]; len(positions.MissingRights(kafka.Read)) == 0 {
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

// tailersTopics lists the topics that the tailer writes, with each template expanded for the captured tables.
func (c *checker) tailersTopics() []*wantedTopic {
	positions := &wantedTopic{Topic: topics.PositionsSpec(c.tailer.PositionTopic), role: positionRole}
	positions.Rights = []kafka.Right{kafka.Read, kafka.DescribeConfigs}
	if !c.tailer.Replay {
		positions.Rights = slices.Insert(positions.Rights, 1, kafka.Write)
	}
	wanted := []*wantedTopic{positions}
	byName := map[string]*wantedTopic{positions.Name: positions}
	want := func(name string, role topicRole) *wantedTopic {
		if byName[name] == nil {
			byName[name] = &wantedTopic{Topic: kafka.Topic{Name: name, Rights: []kafka.Right{kafka.Write}}, role: role}
			wanted = append(wanted, byName[name])
		}
		return byName[name]
	}
	if c.tailer.Debezium != nil {
		c.wantDebeziumsTopics(want)
		return wanted
	}
	hasSnapshot := setOf(c.tables.Snapshots)
	hasCascades := setOf(c.cascading)
	expand := func(template string, role topicRole) {
		if !format.IsTemplate(template) {
			want(template, role)
			return
		}
		for _, table := range c.tables.Captured {
			ops := []format.Op{format.Insert, format.Update, format.Delete}
			if hasSnapshot[table] {
				ops = append(ops, format.SnapshotStart, format.SnapshotRow, format.SnapshotEnd)
			}
			if hasCascades[table] {
				ops = append(ops, format.CascadeDelete, format.CascadeUpdate)
			}
			for _, name := range maxwell.TopicsOf(template, table.Database, table.Table, ops...) {
				topic := want(name, role)
				topic.tables = append(topic.tables, table.String())
			}
		}
	}

	output := c.tailer.Output
	expand(output.Topic, changeRole)
	if output.OutputDDL && output.DDLTopic != "" && !format.IsTemplate(output.DDLTopic) {
		want(output.DDLTopic, changeRole)
	}
	if c.tailer.DeadLetterTopic != "" && c.tailer.DeadLetterTopic != output.Topic {
		expand(c.tailer.DeadLetterTopic, deadLetterRole)
	}
	return wanted
}

// wantDebeziumsTopics calls want for each topic of Debezium's format that is known before any row is read.
func (c *checker) wantDebeziumsTopics(want func(name string, role topicRole) *wantedTopic) {
	if c.format == nil {
		return
	}
	routed := 0
	for _, table := range c.tables.Captured {
		if name := c.format.TopicOf(table.Database, table.Table); name == "" {
			routed++
		} else {
			topic := want(name, changeRole)
			topic.tables = append(topic.tables, table.String())
		}
	}
	if routed > 0 {
		c.advise("the topics for rows were not checked, since the transforms choose them", "make sure that this Kafka user may create and write them")
	}
	if name := c.format.Properties().SchemaChangeTopic; name != "" {
		want(name, changeRole)
	}
}

// checkCollisions finds the topics that tables share by accident, and the names that Kafka cannot tell apart.
func (c *checker) checkCollisions(wanted []*wantedTopic) {
	options := c.options()
	template := c.tailer.Output.Topic
	if c.format != nil {
		template = c.format.Properties().Topic
	}
	meantForOneTable := strings.Contains(template, "%{table}")
	byMetricName := map[string]string{}
	for _, topic := range wanted {
		tables := sumup.Names(topic.tables)
		switch {
		case topic.role == positionRole && (len(topic.tables) > 0 || topic.Name == template):
			c.fault("topic "+topic.Name+" would get rows, but holds the tailer's position", "change "+options.topic+" or position_topic")
		case topic.role == changeRole && meantForOneTable && len(topic.tables) > 1:
			c.add(Finding{
				Level: Advice,
				Found: fmt.Sprintf("topic %s is shared by the tables %s", topic.Name, tables),
				Fix:   "unless that is meant, " + options.separateTables + ", or leave a table out with the filter",

				Kind:    "topics are each shared by several tables",
				Subject: fmt.Sprintf("%s (%s)", topic.Name, tables),
			})
		}

		// Kafka's metrics write a dot as an underscore, so it refuses a topic whose name differs from another's only in that.
		metricName := strings.ReplaceAll(topic.Name, ".", "_")
		if other, collides := byMetricName[metricName]; collides {
			c.add(Finding{
				Level: Fault,
				Found: fmt.Sprintf("topics %s and %s cannot both exist, since Kafka takes . and _ for the same", other, topic.Name),
				Fix:   options.separateFields,

				Kind:    "pairs of topics cannot both exist, since Kafka takes . and _ for the same",
				Subject: other + " with " + topic.Name,
			})
		}
		byMetricName[metricName] = topic.Name
	}
}
