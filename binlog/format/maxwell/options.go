package maxwell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"heaviside/binlog/format"
)

// KeyFormat is a value of kafka_key_format.
type KeyFormat string

// The key formats.
const (
	KeyHash  KeyFormat = "hash"  // {"database":"shop","table":"item","pk.id":7}
	KeyArray KeyFormat = "array" // ["shop","item",[{"id":7}]]
)

// PartitionBy is a value of producer_partition_by: what is hashed to choose a
// message's partition.
type PartitionBy string

// The partition modes.
const (
	ByDatabase      PartitionBy = "database"
	ByTable         PartitionBy = "table"
	ByPrimaryKey    PartitionBy = "primary_key"
	ByTransactionID PartitionBy = "transaction_id"
	ByThreadID      PartitionBy = "thread_id"
	ByRandom        PartitionBy = "random"
	ByColumn        PartitionBy = "column"
)

// CamelCase is the one value of output_naming_strategy.
const CamelCase = "underscore_to_camelcase"

// Options decides what messages look like and where they go. Each field is the
// Maxwell option named beside it. Start from [DefaultOptions].
type Options struct {
	OutputCommitInfo        bool   // output_commit_info: xid, xoffset and commit
	OutputXOffset           bool   // output_xoffset
	OutputNulls             bool   // output_nulls
	OutputBinlogPosition    bool   // output_binlog_position
	OutputGTIDPosition      bool   // output_gtid_position
	OutputServerID          bool   // output_server_id
	OutputThreadID          bool   // output_thread_id
	OutputSchemaID          bool   // output_schema_id
	OutputRowQuery          bool   // output_row_query
	OutputPrimaryKeys       bool   // output_primary_keys
	OutputPrimaryKeyColumns bool   // output_primary_key_columns
	OutputNullZeroDates     bool   // output_null_zerodates
	OutputPushTimestamp     bool   // output_push_timestamp
	OutputDDL               bool   // output_ddl
	RowQueryMaxLength       int    // row_query_max_length, in UTF-16 units; 0 is no limit
	NamingStrategy          string // output_naming_strategy: "" or CamelCase

	KeyFormat         KeyFormat   // kafka_key_format
	PartitionBy       PartitionBy // producer_partition_by
	PartitionColumns  []string    // producer_partition_columns
	PartitionFallback PartitionBy // producer_partition_by_fallback
	PartitionHash     Hash        // kafka_partition_hash
	Topic             string      // kafka_topic; may have %{database}, %{table} and %{type}
	DDLTopic          string      // ddl_kafka_topic; "" means Topic
}

// DefaultOptions returns Maxwell's defaults.
func DefaultOptions() Options {
	return Options{
		OutputCommitInfo: true,
		OutputXOffset:    true,
		OutputNulls:      true,
		KeyFormat:        KeyHash,
		PartitionBy:      ByDatabase,
		PartitionHash:    HashDefault,
		Topic:            "maxwell",
	}
}

// Validate returns an error for the first invalid option. The error uses Maxwell's name for the option.
func (o Options) Validate() error {
	if o.RowQueryMaxLength < 0 {
		return fmt.Errorf("row_query_max_length is %d; use 0 for no limit", o.RowQueryMaxLength)
	}
	if o.NamingStrategy != "" && o.NamingStrategy != CamelCase {
		return fmt.Errorf("output_naming_strategy is %q; the only strategy is %s", o.NamingStrategy, CamelCase)
	}
	if err := validateChoice("kafka_key_format", o.KeyFormat, KeyHash, KeyArray); err != nil {
		return err
	}
	if err := validateChoice("kafka_partition_hash", o.PartitionHash, HashDefault, HashMurmur3); err != nil {
		return err
	}
	if err := o.validatePartitioning(); err != nil {
		return err
	}
	return o.validateTopics()
}

func (o Options) validatePartitioning() error {
	fallbacks := []PartitionBy{ByDatabase, ByTable, ByPrimaryKey, ByTransactionID, ByThreadID, ByRandom}
	switch {
	case o.PartitionBy != ByColumn:
		return validateChoice("producer_partition_by", o.PartitionBy, append(fallbacks, ByColumn)...)
	case len(o.PartitionColumns) == 0:
		return errors.New("producer_partition_by=column needs producer_partition_columns")
	case o.PartitionFallback == "":
		return errors.New("producer_partition_by=column needs producer_partition_by_fallback, for rows without those columns")
	}
	return validateChoice("producer_partition_by_fallback", o.PartitionFallback, fallbacks...)
}

func (o Options) validateTopics() error {
	if err := CheckTopic(o.Topic); err != nil {
		return fmt.Errorf("kafka_topic: %w", err)
	}
	if !o.OutputDDL {
		return nil
	}
	topic := cmp.Or(o.DDLTopic, o.Topic)
	if format.IsTemplate(topic) {
		return fmt.Errorf("DDL messages cannot go to the templated topic %q; set ddl_kafka_topic to a plain name", topic)
	}
	if err := CheckTopic(topic); err != nil {
		return fmt.Errorf("ddl_kafka_topic: %w", err)
	}
	return nil
}

func validateChoice[T ~string](option string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, choice := range allowed {
		names[i] = string(choice)
	}
	return fmt.Errorf("%s is %q; use one of %s", option, value, strings.Join(names, ", "))
}
