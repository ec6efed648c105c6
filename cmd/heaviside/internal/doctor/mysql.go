package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"heaviside/binlog"
	"heaviside/internal/retry"
)

// checkMySQL runs the checks on MySQL. It returns the server, which the caller must close, or nil if its binlog cannot be read.
func (c *checker) checkMySQL(ctx context.Context) *binlog.Server {
	server, err := binlog.Connect(ctx, c.tailer.Source)
	if err != nil {
		c.fault(err.Error(), c.fixForConnectError(err))
		return nil
	}
	c.okf("MySQL %s answers at %s", server.Version, server.Addr)
	c.checkEncryption(server)
	c.checkStateServer(ctx)

	needs := binlog.Needs{GTIDs: c.tailer.RequireGTIDs, Tables: c.surveyTables(ctx, server)}
	problems, err := server.Check(ctx, needs)
	c.reportProblems(Fault, problems, err)
	isFit := len(problems) == 0 && err == nil
	if isFit {
		c.okf("the binlog is on and holds rows, and the account has the grants to read it and the snapshot tables")
	}
	c.checkBinlogRetention(server)
	c.checkServerSettings(server)
	c.checkTables(ctx, server)
	if !isFit {
		server.Close()
		return nil
	}
	return server
}

func (c *checker) fixForConnectError(err error) string {
	options := c.options()
	switch {
	case errors.Is(err, binlog.ErrClientCertificate):
		return "check the certificate that " + options.clientCertificate
	case retry.Permanent(err):
		return "check " + options.login
	case errors.Is(err, binlog.ErrReader):
		return "give the writer's address in " + options.address + "; on Aurora that is the cluster endpoint"
	default:
		return "check the address in " + options.address + ", and that the server runs"
	}
}

func (c *checker) checkEncryption(server *binlog.Server) {
	// The address of a socket has no port, and so gives no host.
	host, _, _ := net.SplitHostPort(server.Addr)
	isLocal := host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
	switch {
	case server.Encrypted():
		c.okf("the connection to MySQL uses TLS")
	case isLocal:
	default:
		c.advise("the connection to MySQL is not encrypted", c.options().encrypt)
	}
}

// checkStateServer checks the login on --host, if the binlog is read from --replication_host.
func (c *checker) checkStateServer(ctx context.Context) {
	source := c.tailer.StateServer
	if len(source.Addrs) == 0 {
		return
	}
	db, err := source.OpenDB(source.Addrs[0])
	if err == nil {
		defer db.Close()
		err = db.PingContext(ctx)
	}
	if err != nil {
		c.fault(fmt.Sprintf("connect to the schema database's server at %s: %v", source.Addrs[0], err), "check --host, --user and --password")
		return
	}
	c.okf("the schema database's server answers at %s", source.Addrs[0])
}

// reportProblems records the result of a check that another package has made.
func (c *checker) reportProblems(level Level, problems []binlog.Problem, err error) {
	for _, problem := range problems {
		c.add(Finding{Level: level, Found: problem.Found, Fix: problem.Fix, Kind: problem.Kind, Subject: problem.Subject})
	}
	if err != nil {
		c.couldNotCheck(err)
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
