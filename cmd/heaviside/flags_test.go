package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestFlagsComeFromTheEnvironmentUnlessGiven(t *testing.T) {
	t.Setenv("HEAVISIDE_KAFKA", "ignored:1")
	t.Setenv("HEAVISIDE_PARTITIONS", "3")
	t.Setenv("HEAVISIDE_KAFKA_OPTION", "sasl.username=me\r\nsasl.password=a=b,c\r\n")
	cmd := &cobra.Command{}
	kafkaFlags := addKafkaFlags(cmd)
	if err := cmd.ParseFlags([]string{"--kafka", "given:1"}); err != nil {
		t.Fatal(err)
	}
	if err := readEnvironment(cmd.Flags()); err != nil {
		t.Fatal(err)
	}
	got, err := kafkaFlags.config()
	settings := map[string]string{"sasl.username": "me", "sasl.password": "a=b,c"}
	if err != nil || got.Brokers != "given:1" || got.Partitions != 3 || !maps.Equal(got.Settings, settings) {
		t.Errorf("got %+v, %v", got, err)
	}

	t.Setenv("HEAVISIDE_REPLICATION", "many")
	if err := readEnvironment(cmd.Flags()); err == nil || !strings.Contains(err.Error(), "HEAVISIDE_REPLICATION") {
		t.Errorf("a bad value: got %v", err)
	}
}
