package options

import (
	"fmt"
	"regexp"
	"strings"
)

func hasNoEffect(name string) bool {
	return matchesAny("poll.interval.ms schema.history.* tasks.max max.batch.size max.queue.size* connector.class", name)
}

func (c *connector) refusef(format string, args ...any) {
	c.refusals = append(c.refusals, fmt.Sprintf(format, args...))
}

// finish fails if any property has a fault, or has an effect and has not been read.
func (c *connector) finish() {
	if err := c.properties.Err(); err != nil {
		c.refusef("%s", withoutSalt(err.Error()))
	}
	for _, name := range c.properties.Unread() {
		if !hasNoEffect(name) {
			c.refusef("%s is not supported", withoutSalt(name))
		}
	}
	c.values.fail(c.refusal(c.refusals))
}

// refusal returns one error for all the faults, or nil if there are none.
func (c *connector) refusal(faults []string) error {
	subject := "--format=debezium"
	if c.values.hasConnector() {
		subject = c.values.text(connectorOption)
	}
	switch len(faults) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s: %s", subject, faults[0])
	default:
		return fmt.Errorf("%s has %d problems:\n  %s", subject, len(faults), strings.Join(faults, "\n  "))
	}
}

// salt matches the secret that is part of the name of a column.mask.hash property.
var salt = regexp.MustCompile(`(?i)(\.salt\.)[^\s:]+`)

// withoutSalt returns a text that may have a property's name, in a form that is safe to show.
func withoutSalt(text string) string { return salt.ReplaceAllString(text, "${1}…") }
