package options

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"heaviside/services/tailer"
)

// This file reads the environment variables of Maxwell's container image.
//
// Other programs use names such as MYSQL_HOST too. So unless --container_variables says otherwise, the variables
// count only for a tailer that has no MySQL user from any other source, and then only fill in what those sources lack.

const (
	containerOption = "container_variables"
	// extraFlagsVariable holds more flags, with white space between them.
	extraFlagsVariable = "MAXWELL_OPTIONS"
	userVariable       = "MYSQL_USERNAME"
	// containerDefault is the origin of the producer when nothing names one.
	containerDefault = "the defaults of Maxwell's image"
	brokersOption    = kafkaPrefix + "bootstrap.servers"
)

// containerVariables returns the options that the variables stand for, other than those in $MAXWELL_OPTIONS.
func containerVariables(environ []string) source {
	options := source{}
	for name, variable := range map[string]string{
		"user": userVariable, "password": "MYSQL_PASSWORD", "host": "MYSQL_HOST",
		"producer": "MAXWELL_PRODUCER", brokersOption: "KAFKA_BROKERS",
	} {
		if text, _ := lookupEnv(environ, variable); text != "" {
			options[name] = rawValue{text: text, origin: "$" + variable}
		}
	}
	if host, _ := lookupEnv(environ, "KAFKA_HOST"); host != "" && options[brokersOption].text == "" {
		port, _ := lookupEnv(environ, "KAFKA_PORT")
		options[brokersOption] = rawValue{text: brokerAddress(host, port), origin: "$KAFKA_HOST"}
	}
	return options
}

// brokerAddress joins $KAFKA_HOST and $KAFKA_PORT.
func brokerAddress(host, port string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	// For a service named kafka, Kubernetes sets KAFKA_PORT to a URL such as tcp://10.0.0.7:9092.
	if link, err := url.Parse(port); err == nil && link.Scheme == "tcp" {
		port = link.Port()
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), cmp.Or(port, "9092"))
}

// containerOptions returns those of the variables' options that the command takes, with the image's default producer.
func (v *values) containerOptions(environ []string) source {
	options := source{"producer": {text: tailer.ProducerKafka, origin: containerDefault}}
	maps.Copy(options, containerVariables(environ))
	return v.command.onlyTailerOptions(options)
}

// extraFlags returns those of the flags in $MAXWELL_OPTIONS that the command takes.
func (v *values) extraFlags(environ []string) source {
	text, _ := lookupEnv(environ, extraFlagsVariable)
	flags, _, err := tailCommand.readFlags(strings.Fields(text))
	if stray, ok := errors.AsType[strayArgumentError](err); ok {
		v.failf("$%s is split at every space, even in quotes, so its word %d, after %s, belongs to no flag; "+
			"put a value with spaces in a config file", extraFlagsVariable, stray.number, stray.after)
	} else if err != nil {
		v.failf("$%s: %w", extraFlagsVariable, err)
	}
	for name, value := range flags {
		flags[name] = rawValue{text: value.text, origin: "$" + extraFlagsVariable}
	}
	return v.command.onlyTailerOptions(flags)
}

// onlyTailerOptions removes the options that the command lacks, or that mean something else to it.
func (c command) onlyTailerOptions(options source) source {
	maps.DeleteFunc(options, func(name string, _ rawValue) bool {
		opt, known := c.find(name)
		return !known || (opt.is(ownFlag) && !isPassedOn(name))
	})
	return options
}

// checkDefaultProducer explains the need for brokers to a user who has not asked for Kafka by name.
func (v *values) checkDefaultProducer() {
	if v.given["producer"].origin == containerDefault && !v.has(brokersOption) && !v.has(kafkaPrefix+"metadata.broker.list") {
		v.failf("with the variables of Maxwell's image the producer is kafka: set KAFKA_BROKERS, or MAXWELL_PRODUCER=stdout")
	}
}

// wantsContainerVariables reports whether the environment is meant for Maxwell's image, and no other source names a user.
func (v *values) wantsContainerVariables(environ []string) bool {
	user, _ := lookupEnv(environ, userVariable)
	flags, _ := lookupEnv(environ, extraFlagsVariable)
	return (user != "" || flags != "") && !v.has("user") && !v.has("replication_user")
}

// noteUnusedContainerVariables adds a note if a variable is ignored, and no other source sets its option either.
func (v *values) noteUnusedContainerVariables(environ []string) {
	var unused []string
	for name, value := range v.command.onlyTailerOptions(containerVariables(environ)) {
		isUnneeded := name == brokersOption && v.has("producer") && !strings.EqualFold(v.text("producer"), tailer.ProducerKafka)
		if !v.has(name) && !v.has(name+fileSuffix) && !isUnneeded {
			unused = append(unused, value.origin)
		}
	}
	if flags, _ := lookupEnv(environ, extraFlagsVariable); flags != "" {
		unused = append(unused, "$"+extraFlagsVariable)
	}
	if len(unused) > 0 {
		slices.Sort(unused)
		v.note("variables of Maxwell's image are ignored: %s; to use them, pass --%s", strings.Join(unused, ", "), containerOption)
	}
}
