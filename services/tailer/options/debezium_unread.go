package options

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/internal/spelling"
)

// finish decides about the properties that no part has read, and fails with all the faults at once.
func (c *connector) finish() {
	faults := c.properties.Faults()
	if i := slices.IndexFunc(faults, func(fault settings.Fault) bool { return fault.Name == "connector.class" }); i >= 0 {
		c.fail([]string{faults[i].Err.Error()}) // The other faults of another database's connector do not matter.
		return
	}
	var problems, ignored []string
	for _, fault := range faults {
		problems = append(problems, fault.Err.Error())
	}
	for _, name := range c.properties.Unread() {
		if slices.ContainsFunc(faults, func(fault settings.Fault) bool { return dependsOn(name, fault.Name) }) {
			continue
		}
		if list := c.listThatOmits(name); list != "" {
			c.values.note("%s is ignored: it belongs to nothing in %s", name, list)
		} else if successor := c.successorInForce(name); successor != "" {
			c.values.note("%s is ignored: it is from Debezium 1, and %s is set", withoutSecrets(name), successor)
		} else if problem := c.whyRefused(name); problem != "" {
			problems = append(problems, problem)
		} else if c.hasNoEffect(name) {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) > 0 {
		c.values.remark("these properties have no effect on the messages, and are ignored: %s", strings.Join(ignored, ", "))
	}
	c.fail(problems)
}

// dependsOn reports whether a property belongs to the class that a faulty one names, and so could not be read.
func dependsOn(name, faulty string) bool {
	return strings.HasPrefix(name, strings.TrimSuffix(faulty, ".type")+".")
}

// listThatOmits returns the list that lacks the alias to which a property belongs, or "".
func (c *connector) listThatOmits(name string) string {
	for _, list := range lists {
		rest, found := strings.CutPrefix(name, list.prefix)
		if !found || !strings.Contains(rest, ".") || !slices.Contains(c.properties.Asked(), list.name) {
			continue
		}
		isListed := func(alias string) bool { return strings.HasPrefix(rest+".", alias+".") }
		if !slices.ContainsFunc(c.properties.List(list.name), isListed) {
			return list.name
		}
	}
	return ""
}

// successorInForce returns a property that is set in place of one of Debezium 1, or "". For a prefix, any of its family will do.
func (c *connector) successorInForce(name string) string {
	for _, entry := range renamed {
		if !matchesAny(entry.old, name) || strings.TrimSpace(c.given[name].text) == "" {
			continue
		}
		for _, other := range slices.Sorted(maps.Keys(c.given)) {
			isSuccessor := other == entry.current || (strings.HasSuffix(entry.old, "*") && strings.HasPrefix(other, entry.current))
			if isSuccessor && strings.TrimSpace(c.given[other].text) != "" {
				return withoutSecrets(other)
			}
		}
	}
	return ""
}

func (c *connector) hasNoEffect(name string) bool {
	setting, isDrivers := driverSetting(name)
	return matchesAny(withoutEffect, name) || (isDrivers && matchesAny(driverSettingsWithoutEffect, setting)) || c.isLeftFromAvro(name)
}

// driverSetting returns the name under which a connector would pass a property on to the JDBC driver.
func driverSetting(name string) (setting string, found bool) {
	area, setting, _ := strings.Cut(name, ".")
	return setting, (area == "database" || area == "driver") && !strings.Contains(setting, ".")
}

// whyRefused explains why an unread property cannot be accepted. It returns "" for one that asks for nothing.
func (c *connector) whyRefused(name string) string {
	value := c.given[name]
	text := strings.TrimSpace(value.text)
	switch {
	case !propertyName.MatchString(name) || (text == "" && !strings.Contains(name, ".") && value.origin != commandLine):
		return "a line of " + value.origin + " is not name=value" // It may be part of a password.
	case text == "" || c.hasNoEffect(name):
		return ""
	}
	for _, entry := range lacking {
		if !matchesAny(entry.names, name) {
			continue
		}
		if matchesAny(strings.ToLower(entry.harmless), strings.ToLower(text)) {
			return ""
		}
		return strings.TrimSuffix(name+" is not supported: "+entry.advice, ": ")
	}
	for _, entry := range renamed {
		if matchesAny(entry.old, name) {
			current := entry.current + strings.TrimPrefix(name, strings.TrimSuffix(entry.old, "*"))
			return fmt.Sprintf("%s is from Debezium 1, and Debezium 3 ignores it: rename it to %s, or remove it", name, current)
		}
	}
	return c.whyUnknown(name)
}

// propertyName matches a name that is safe to quote in a message, once it has passed [withoutSecrets].
var propertyName = regexp.MustCompile(`^[A-Za-z][\w./-]{0,160}$|^column\.mask\.hash\.`)

// whyUnknown explains a name that is in none of the tables.
func (c *connector) whyUnknown(name string) string {
	suggestion := spelling.Nearest(name, c.knownNames(name))
	_, isDrivers := driverSetting(name)
	converter := avroConverterOf(name)
	switch option := optionFor(name); {
	case option != "":
		return fmt.Sprintf("%s is for --debezium FILE; use --%s", name, option)
	case converter != "" && c.properties.Text(converter, "") == "":
		return fmt.Sprintf("%s is for Avro, but %s names no class", name, converter)
	case suggestion != "":
		return fmt.Sprintf("%s is not known; did you mean %s?", name, suggestion)
	case !c.values.hasConnector():
		return name + " is not known as a property that shapes the messages; the others need --debezium FILE"
	case isDrivers:
		return name + " is not supported: there is no JDBC driver to take it"
	default:
		return name + " is not known, or not supported"
	}
}

// knownNames returns the names that some part has asked for, and those in the tables, apart from one.
func (c *connector) knownNames(except string) []string {
	names := slices.Concat(c.properties.Asked(), slices.Sorted(maps.Keys(sameAsOption)), strings.Fields(withoutEffect))
	for _, entry := range lacking {
		names = append(names, strings.Fields(entry.names)...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == except || strings.HasSuffix(name, "*") })
}

// fail makes one error of the problems, and of any fault in the options.
func (c *connector) fail(problems []string) {
	v := c.values
	if len(problems) == 0 {
		return
	}
	subject := "--format=debezium"
	if v.hasConnector() {
		subject = v.text(connectorOption)
	}
	if v.err != nil {
		problems = slices.Insert(problems, 0, v.err.Error())
	}
	problems = slices.Compact(problems)
	if len(problems) == 1 {
		v.err = fmt.Errorf("%s: %s", subject, withoutSecrets(problems[0]))
		return
	}
	v.err = fmt.Errorf("%s has %d problems:\n%s", subject, len(problems), withoutSecrets(strings.Join(problems, "\n")))
}

// secretInName matches the salt in the name of a column.mask.hash property, and a password after a forgotten =.
// It captures the text before the secret.
var secretInName = regexp.MustCompile(`(?i)(\.salt\.)\S*[^\s:]|(\.password)(?:[^\s_.,:;?"=]|=\S)\S*`)

// withoutSecrets returns a text that may have a property's name, in a form that is safe to show.
func withoutSecrets(text string) string { return secretInName.ReplaceAllString(text, "${1}${2}…") }
