package options

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// producerPrefix starts the name of a property that is a setting of the Kafka client.
const producerPrefix = "producer.override."

// overridesProducer reports whether a producer.override.NAME is to be passed on to the Kafka client.
//
// In Kafka Connect it beats the worker's setting, which is what kafka.NAME usually is. But an option beats a property
// everywhere else. Either guess could send the messages to the wrong cluster, so two that differ are refused.
func (c *connector) overridesProducer(property string) bool {
	v := c.values
	setting := clientSetting(strings.TrimPrefix(property, producerPrefix))
	text, isSet := settingText(setting, c.given[property].text)
	_, isFromOption := v.given[debeziumPrefix+property]
	if !isSet || (text == "" && isFromOption) {
		return false
	}
	for _, option := range slices.Sorted(maps.Keys(v.given)) {
		other, isKafkas := strings.CutPrefix(option, kafkaPrefix)
		if !isKafkas || clientSetting(other) != setting || v.given[option].standsFor != "" {
			continue
		}
		if otherText, isSet := settingText(setting, v.given[option].text); isSet && otherText != text {
			// The values are not quoted, since they may be secrets.
			c.properties.Failf(property, "it differs from %s, and Kafka Connect would use this property; "+
				"to do so too, leave the option out, or else unset the property with --%s%s=", v.describe(option), debeziumPrefix, property)
			return false
		} else if isSet && setting == "bootstrap.servers" {
			return false // The option has the same brokers, perhaps in another order.
		}
	}
	return true
}

// clientSetting returns the one name that stands for all the names of a setting of the Kafka client.
func clientSetting(name string) string { return cmp.Or(synonyms[name], javaSizes[name], name) }

// settingText returns a client setting's value in a form that can be compared, and reports whether it sets anything.
func settingText(setting, text string) (_ string, isSet bool) {
	if setting == "bootstrap.servers" {
		text = strings.Join(slices.Sorted(slices.Values(brokerAddresses(text))), ",")
	}
	text = strings.TrimSpace(text)
	return text, text != "" || setting == hostCheckSetting
}

// partitioners has the client settings that choose a partition, with the values that ask for what Debezium's format does.
var partitioners = map[string]string{
	"partitioner":             "murmur2_random murmur2",
	"partitioner.class":       "org.apache.kafka.clients.producer.internals.DefaultPartitioner",
	"partitioner.ignore.keys": "false",
}

// refusePartitioners fails if a setting asks for keys to be on other partitions than Debezium's format puts them.
func (v *values) refusePartitioners() {
	for _, setting := range slices.Sorted(maps.Keys(partitioners)) {
		option := kafkaPrefix + setting
		if v.has(option) && !matchesAny(strings.ToLower(partitioners[setting]), strings.ToLower(v.text(option))) {
			v.failf("%s is not supported: in Debezium's format, the key's murmur2 hash always chooses the partition", v.describe(option))
		}
		delete(v.given, option) // It must not be noted as overridden.
	}
}
