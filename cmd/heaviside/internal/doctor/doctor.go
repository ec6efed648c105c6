// Package doctor checks a MySQL server and a Kafka cluster for what the
// services need of them. It changes nothing on either.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"heaviside/binlog"
	"heaviside/internal/kafka"
)

// Config says what to check, in the tailer's terms and with its accounts.
type Config struct {
	Source   binlog.Source
	Snapshot []binlog.TableName
	ClientID string
	// Kafka with no brokers is not checked.
	Kafka                                     kafka.Config
	ChangeTopic, CurrencyTopic, PositionTopic string
}

// Level says how much a finding matters.
type Level string

const (
	// OK is a check that passed.
	OK Level = "ok"
	// Advice is about a set-up that works, but could be safer.
	Advice Level = "advice"
	// Fault stops a service, or makes a cache wrong.
	Fault Level = "FAULT"
)

// Finding is the outcome of one check. Only an [OK] one has no fix.
type Finding struct {
	Level      Level
	Found, Fix string
}

// Findings are in the order of their checks.
type Findings []Finding

// Examine makes every check that it can. A server that is away is a finding too.
func Examine(ctx context.Context, cfg Config) Findings {
	e := &exam{Config: cfg}
	server := e.checkMySQL(ctx)
	if server != nil {
		defer server.Close()
	}
	if cfg.Kafka.Brokers != "" {
		e.checkKafka(ctx, server)
	}
	return e.findings
}

type exam struct {
	Config
	client   *kafka.Client
	findings Findings
}

func (e *exam) ok(format string, args ...any) {
	e.findings = append(e.findings, Finding{Level: OK, Found: fmt.Sprintf(format, args...)})
}

func (e *exam) advise(found, fix string) {
	e.findings = append(e.findings, Finding{Advice, found, fix})
}
func (e *exam) fault(found, fix string) { e.findings = append(e.findings, Finding{Fault, found, fix}) }

// unfinished notes a check that could not be made.
func (e *exam) unfinished(err error) { e.fault(err.Error(), "mend that, and run doctor again") }

// Count returns the number of findings of a level.
func (f Findings) Count(level Level) (n int) {
	for _, finding := range f {
		if finding.Level == level {
			n++
		}
	}
	return n
}

// Print writes the findings as text that is safe on a terminal.
func (f Findings) Print(out io.Writer) error {
	var text strings.Builder
	for _, finding := range f {
		fmt.Fprintf(&text, "%-7s %s\n", finding.Level, oneLine(finding.Found))
		if finding.Fix != "" {
			fmt.Fprintf(&text, "        fix: %s\n", oneLine(finding.Fix))
		}
	}
	fmt.Fprintf(&text, "\nfaults: %d, advice: %d\n", f.Count(Fault), f.Count(Advice))
	_, err := io.WriteString(out, text.String())
	return err
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
