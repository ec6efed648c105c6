// Package doctor implements `heaviside doctor`. It checks whether a MySQL server and a Kafka cluster
// are set up as a tailer needs, and changes nothing on either.
//
// [Examine] runs the checks, which are in mysql.go, tables.go, kafka.go, topics.go and position.go. Each check
// adds a [Finding], which says what was found and, if that is a problem, how to fix it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"heaviside/binlog"
	"heaviside/binlog/format"
	"heaviside/internal/kafka"
	"heaviside/services/tailer"
)

// minRetention is the least retention, of the binlog and of a change topic, that gets no advice.
// It covers an outage that begins on a Friday night and is fixed on Monday.
const minRetention = 72 * time.Hour

// Form says how the user has described the tailer.
type Form int

const (
	// TailerForm has all of the tailer's own options.
	TailerForm Form = iota
	// DSNForm has --mysql and --kafka, like the services. It lacks the filter and, unless the producer is Kafka, the position.
	DSNForm
)

// Config says what to check. Give it the tailer's settings and accounts, so that the tailer's grants and ACLs are the ones tested.
type Config struct {
	Tailer tailer.Config
	Form   Form
	// Notes say which of the tailer's options have no effect. Remarks are about options too, but call for no change.
	Notes, Remarks []string
	// CurrencyTopic, if set, adds the checks of the currency listener's topics.
	CurrencyTopic string
}

// Examine runs every check that it can. It returns no error, because an unreachable server is a finding too.
func Examine(ctx context.Context, cfg Config) Findings {
	c := &checker{cfg: cfg, tailer: &cfg.Tailer}
	c.checkOptions()
	if cfg.Form == TailerForm {
		c.useStoredFilter(ctx)
	}
	server := c.checkMySQL(ctx)
	if server != nil {
		defer server.Close()
	}
	switch {
	case cfg.Tailer.Producer == tailer.ProducerKafka:
		c.checkKafka(ctx, server)
	case cfg.Form == TailerForm:
		c.checkOutputFile()
		c.checkStoredPosition(ctx, server)
	}
	return c.findings
}

// checker collects the findings of one run.
type checker struct {
	cfg    Config
	tailer *tailer.Config
	// format is nil if the options have a fault.
	format format.Format
	// tables is empty if MySQL could not be asked.
	tables tailer.TableSurvey
	// cascading are the tables whose cascades the tailer sends.
	cascading []binlog.TableName
	// client is set while the Kafka checks run.
	client   *kafka.Client
	findings Findings
}

// checkOptions reports what the tailer would say of its options before it connects.
func (c *checker) checkOptions() {
	if service, err := tailer.New(*c.tailer); err != nil {
		c.fault(err.Error(), "correct the options")
	} else {
		c.format = service.Format()
	}
	for _, remark := range c.cfg.Remarks {
		c.okf("%s", remark)
	}
	for _, note := range c.cfg.Notes {
		c.add(Finding{Level: Advice, Found: note, Fix: "change or remove that option"})
	}
}

// useStoredFilter makes the checks go by the filter that was set through /config, as the tailer would.
func (c *checker) useStoredFilter(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, positionTimeout)
	defer cancel()
	// Any other error is the stored position's too, and is reported with that.
	stored, err := tailer.StoredFilter(ctx, c.tailer)
	if errors.Is(err, tailer.ErrStoredFilter) {
		c.fault(err.Error(), "correct the options")
	}
	if stored != nil {
		c.tailer.Filter = stored
		c.okf("the filter that was set through /config is in force, and is checked in place of the option filter")
	}
}

func (c *checker) checkOutputFile() {
	if c.tailer.Producer != tailer.ProducerFile {
		return
	}
	if _, err := os.Stat(filepath.Dir(c.tailer.OutputFile)); err != nil {
		c.fault("output_file cannot be written: "+err.Error(), "create its folder")
	}
}

func (c *checker) add(finding Finding) { c.findings = append(c.findings, finding) }

func (c *checker) okf(format string, args ...any) {
	c.add(Finding{Level: OK, Found: fmt.Sprintf(format, args...)})
}

func (c *checker) advise(found, fix string) { c.add(Finding{Level: Advice, Found: found, Fix: fix}) }
func (c *checker) fault(found, fix string)  { c.add(Finding{Level: Fault, Found: found, Fix: fix}) }

// couldNotCheck records, as a fault, an error that kept a check from finishing.
func (c *checker) couldNotCheck(err error) {
	c.fault(err.Error(), "correct that, and run doctor again")
}
