package debezium

import (
	"math"
	"slices"
	"strings"
	"time"

	"heaviside/binlog/format"
	"heaviside/binlog/format/debezium/coltype"
	"heaviside/binlog/format/debezium/connect"
	"heaviside/binlog/format/debezium/converter"
	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/transform"
	"heaviside/internal/javaregex"
	"heaviside/internal/topicname"
)

// The values of connector.class.
const (
	MySQLClass   = "io.debezium.connector.mysql.MySqlConnector"
	MariaDBClass = "io.debezium.connector.mariadb.MariaDbConnector"
)

// Options says what the messages look like. Its converters and transforms have state, so only one [Format] may use it at a time.
type Options struct {
	// TopicPrefix is topic.prefix, which also names the connector in each message.
	TopicPrefix string
	MariaDB     bool
	Converters  *converter.Set
	// HeartbeatEvery is 0 if no heartbeats are sent.
	HeartbeatEvery time.Duration

	delimiter                        string
	transactionTopic, heartbeatTopic string
	schemaNames, fieldNames          connect.NameAdjuster
	types                            coltype.Options
	// keyColumns is message.key.columns, with a pattern for each column in the key's order.
	keyColumns []javaregex.List
	// skipped has the letters of skipped.operations.
	skipped []string
	notices format.NoticeScope

	tombstones, skipsUnchanged, contextHeaders, queries, transactions bool

	transform connect.Transform
	// mayRoute is set if a table's topic may not be the one that its name gives.
	mayRoute bool
}

// ReadOptions reads the properties that decide the messages. It records any error in them.
func ReadOptions(properties settings.Settings) *Options {
	o := &Options{
		MariaDB:        readClass(properties) == MariaDBClass,
		HeartbeatEvery: time.Duration(properties.Number("heartbeat.interval.ms", 0, 0, math.MaxInt32)) * time.Millisecond,
		schemaNames:    connect.NameAdjuster(properties.Choice("schema.name.adjustment.mode", connect.NameAdjusters...)),
		fieldNames:     connect.NameAdjuster(properties.Choice("field.name.adjustment.mode", connect.NameAdjusters...)),
		keyColumns:     readKeyColumns(properties),
		skipped:        readSkippedOperations(properties),
		tombstones:     properties.Bool("tombstones.on.delete", true),
		skipsUnchanged: properties.Bool("skip.messages.without.change", false),
		contextHeaders: properties.Bool("extended.headers.enabled", true),
		queries:        properties.Bool("include.query", false),
		transactions:   properties.Bool("provide.transaction.metadata", false),
		mayRoute:       transform.MayRoute(properties),
		notices:        readNoticeScope(properties),
	}
	o.readTopics(properties)
	o.types = coltype.ReadOptions(properties, o.MariaDB)
	o.Converters = converter.Read(properties)
	if o.fieldNames == "none" && o.Converters.NamesAvro() {
		o.fieldNames = "avro" // Debezium does this for fields, but not for schemas.
	}
	o.transform = transform.Read(properties)
	return o
}

// readClass accepts the short names that Kafka Connect accepts too.
func readClass(properties settings.Settings) string {
	switch properties.Text("connector.class", MySQLClass) {
	case MySQLClass, "MySqlConnector", "MySql":
		return MySQLClass
	case MariaDBClass, "MariaDbConnector", "MariaDb":
		return MariaDBClass
	}
	properties.Reject("connector.class", MySQLClass+" or "+MariaDBClass)
	return MySQLClass
}

func (o *Options) readTopics(properties settings.Settings) {
	namePart := func(name, fallback string) string {
		part := properties.Text(name, fallback)
		if topicname.Legal("_"+part) != "_"+part {
			properties.Reject(name, "ASCII letters, digits, '.', '_' and '-'")
		}
		return part
	}
	o.TopicPrefix = namePart("topic.prefix", "")
	if o.TopicPrefix == "" {
		properties.Failf("topic.prefix", "it is required, since it starts the name of each topic")
	}
	properties.Choice("topic.naming.strategy", "io.debezium.schema.DefaultTopicNamingStrategy")
	o.delimiter = namePart("topic.delimiter", ".")
	o.transactionTopic = o.TopicPrefix + o.delimiter + namePart("topic.transaction", "transaction")
	o.heartbeatTopic = namePart("topic.heartbeat.name", namePart("topic.heartbeat.prefix", "__debezium-heartbeat")+o.delimiter+o.TopicPrefix)
}

func readNoticeScope(properties settings.Settings) format.NoticeScope {
	onlyTables := properties.Bool("schema.history.internal.store.only.captured.tables.ddl", false)
	onlyDatabases := properties.Bool("schema.history.internal.store.only.captured.databases.ddl", false)
	switch {
	case !properties.Bool("include.schema.changes", true):
		return format.NoNotices
	case onlyTables:
		return format.CapturedTables
	case onlyDatabases:
		return format.CapturedDatabases
	default:
		return format.AllTables
	}
}

func readSkippedOperations(properties settings.Settings) []string {
	const name = "skipped.operations"
	letters := properties.List(name)
	if len(letters) == 0 {
		return []string{opTruncate}
	}
	if slices.Equal(letters, []string{"none"}) {
		return nil
	}
	for _, letter := range letters {
		if !slices.Contains([]string{opCreate, opUpdate, opDelete, opTruncate}, letter) {
			properties.Reject(name, "none, or a list of c, u, d and t")
		}
	}
	return letters
}

func readKeyColumns(properties settings.Settings) (patterns []javaregex.List) {
	const name = "message.key.columns"
	for entry := range strings.SplitSeq(properties.Text(name, ""), ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		table, columns, _ := strings.Cut(strings.TrimSpace(entry), ":")
		if table == "" || columns == "" || strings.Contains(columns, ":") {
			properties.Reject(name, "entries such as shop.item:region,id with semicolons between them")
		}
		for column := range strings.SplitSeq(columns, ",") {
			pattern, err := javaregex.ParseList(table + "." + strings.TrimSpace(column))
			if err != nil {
				properties.Failf(name, "%w", err)
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (o *Options) skips(op string) bool { return slices.Contains(o.skipped, op) }

// connector returns the connector's name in the source block.
func (o *Options) connector() string {
	if o.MariaDB {
		return "mariadb"
	}
	return "mysql"
}
