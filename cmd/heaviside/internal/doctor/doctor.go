// Package doctor implements `heaviside doctor`. It checks whether a MySQL server and a Kafka cluster
// are set up as the services need, and changes nothing on either.
//
// [Examine] runs the checks, which are in mysql.go, kafka.go and position.go. Each check adds a [Finding],
// which says what was found and, if that is a problem, how to fix it.
package doctor

import (
	"context"
	"fmt"
	"time"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// minRetention is the least retention, of the binlog and of the change topic, that gets no advice.
// It covers an outage that begins on a Friday night and is fixed on Monday.
const minRetention = 72 * time.Hour

// Config says what to check. Give it the tailer's settings and accounts, so that the tailer's grants and ACLs are the ones tested.
type Config struct {
	Source   binlog.Source
	Snapshot []binlog.TableName
	ClientID string
	// Kafka is not checked if it has no brokers.
	Kafka         kafka.Config
	ChangeTopic   string
	CurrencyTopic string
	PositionTopic string
}

// Examine runs every check that it can. It returns no error, because an unreachable server is a finding too.
func Examine(ctx context.Context, cfg Config) Findings {
	c := &checker{cfg: cfg}
	server := c.checkMySQL(ctx)
	if server != nil {
		defer server.Close()
	}
	if cfg.Kafka.Brokers != "" {
		c.checkKafka(ctx, server)
	}
	return c.findings
}

// checker collects the findings of one run.
type checker struct {
	cfg Config
	// client is set while the Kafka checks run.
	client   *kafka.Client
	findings Findings
}

func (c *checker) okf(format string, args ...any) {
	c.findings = append(c.findings, Finding{Level: OK, Found: fmt.Sprintf(format, args...)})
}

func (c *checker) advise(found, fix string) {
	c.findings = append(c.findings, Finding{Level: Advice, Found: found, Fix: fix})
}

func (c *checker) fault(found, fix string) {
	c.findings = append(c.findings, Finding{Level: Fault, Found: found, Fix: fix})
}

// couldNotCheck records, as a fault, an error that kept a check from finishing.
func (c *checker) couldNotCheck(err error) {
	c.fault(err.Error(), "correct that, and run doctor again")
}
