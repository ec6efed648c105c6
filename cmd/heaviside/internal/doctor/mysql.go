package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// checkMySQL runs the checks on MySQL. It returns the server, which the caller must close, or nil if its binlog cannot be read.
func (c *checker) checkMySQL(ctx context.Context) *binlog.Server {
	server, err := binlog.Connect(ctx, c.cfg.Source)
	if err != nil {
		c.fault(err.Error(), fixForConnectError(err))
		return nil
	}
	c.okf("MySQL %s answers at %s", server.Version, server.Addr)

	problems, err := server.Check(ctx, binlog.Needs{Tables: c.cfg.Snapshot})
	c.reportProblems(problems, err, "the binlog is on and holds rows, and the account has the grants to read it and the snapshot tables")
	c.checkBinlogRetention(server)
	c.checkServerSettings(server)
	c.checkSnapshotTables(ctx, server)
	if len(problems) > 0 || err != nil {
		server.Close()
		return nil
	}
	return server
}

func fixForConnectError(err error) string {
	switch {
	case errors.Is(err, binlog.ErrClientCertificate):
		return "check the certificate that ssl_cert names in --mysql"
	case retry.Permanent(err):
		return "check the user, password and TLS parameters in --mysql"
	case errors.Is(err, binlog.ErrReader):
		return "give the writer's address in --mysql; on Aurora that is the cluster endpoint"
	default:
		return "check the address in --mysql, and that the server runs"
	}
}

// reportProblems records the result of one of package binlog's checks. If that found nothing wrong, it records okText.
func (c *checker) reportProblems(problems []binlog.Problem, err error, okText string) {
	for _, problem := range problems {
		c.fault(problem.Found, problem.Fix)
	}
	if err != nil {
		c.couldNotCheck(err)
	}
	if len(problems) == 0 && err == nil {
		c.okf("%s", okText)
	}
}

func (c *checker) checkBinlogRetention(server *binlog.Server) {
	// A server has one or both of these settings, depending on its version. The one in seconds wins unless it is zero.
	seconds, _ := strconv.ParseFloat(server.Settings["binlog_expire_logs_seconds"], 64)
	if seconds == 0 {
		days, _ := strconv.ParseFloat(server.Settings["expire_logs_days"], 64)
		seconds = days * 24 * 60 * 60
	}
	retention := time.Duration(seconds) * time.Second
	switch {
	case retention == 0 || server.Settings["binlog_expire_logs_auto_purge"] == "OFF":
		c.okf("the server never purges its binlog by age")
	case retention < minRetention:
		fix := server.SetSQL("binlog_expire_logs_seconds", "604800")
		if _, exists := server.Settings["binlog_expire_logs_seconds"]; !exists {
			fix = server.SetSQL("expire_logs_days", "7")
		}
		c.advise(fmt.Sprintf("binlog retention is %s, and a tailer that is down for longer loses changes", formatRetention(retention)), fix)
	default:
		c.okf("binlog retention is %s", formatRetention(retention))
	}
}

func formatRetention(retention time.Duration) string {
	if retention >= 48*time.Hour {
		return fmt.Sprintf("%.0f days", retention.Hours()/24)
	}
	return retention.String()
}

// checkServerSettings checks the settings that are recommended but not required.
func (c *checker) checkServerSettings(server *binlog.Server) {
	// A setting that this version of the server does not have gets no finding.
	recommend := func(name, want, consequence string) {
		switch value, exists := server.Settings[name]; {
		case value == want:
			c.okf("%s is %s", name, want)
		case exists:
			c.advise(fmt.Sprintf("%s is %s, so %s", name, value, consequence), server.SetSQL(name, want))
		}
	}
	recommend("sync_binlog", "1", "a power cut can take back changes that were already published")
	recommend("binlog_row_image", "FULL", "messages lack some columns")
	recommend("binlog_row_metadata", "FULL", "the tailer has to work out column names by following DDL")
	if server.GTIDs {
		c.okf("transactions have GTIDs")
	} else {
		c.advise("gtid_mode is "+server.Settings["gtid_mode"]+", so the tailer cannot follow a failover", server.EnableGTIDs())
	}
}

// checkSnapshotTables checks that each table exists, and that no cascading foreign key changes it without a row event in the binlog.
func (c *checker) checkSnapshotTables(ctx context.Context, server *binlog.Server) {
	if len(c.cfg.Snapshot) == 0 {
		return
	}
	for _, table := range c.cfg.Snapshot {
		if _, err := server.DB.ExecContext(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 0"); binlog.Missing(err) {
			c.advise("table "+table.String()+" does not exist, so it counts as empty",
				"check the name, unless the table is yet to be created")
		}
	}
	problems, err := server.Cascades(ctx, c.cfg.Snapshot)
	c.reportProblems(problems, err, "no cascading foreign key changes a snapshot table behind the binlog")
}
