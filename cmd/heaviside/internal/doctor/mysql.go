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

// enoughRetention covers a fault that begins on a Friday night.
const enoughRetention = 72 * time.Hour

// checkMySQL returns the server if its binlog can be read.
func (e *exam) checkMySQL(ctx context.Context) *binlog.Server {
	server, err := binlog.Connect(ctx, e.Source)
	if err != nil {
		fix := "check the address in --mysql, and that the server runs"
		switch {
		case retry.Permanent(err):
			fix = "check the user, password and TLS parameters in --mysql"
		case errors.Is(err, binlog.ErrReader):
			fix = "give the writer's address in --mysql; on Aurora that is the cluster endpoint"
		}
		e.fault(err.Error(), fix)
		return nil
	}
	e.ok("MySQL %s answers at %s", server.Version, server.Addr)
	usable := e.checkNeeds(ctx, server)
	e.checkRetention(server)
	e.checkSettings(server)
	e.checkTables(ctx, server)
	if !usable {
		server.Close()
		return nil
	}
	return server
}

func (e *exam) checkNeeds(ctx context.Context, server *binlog.Server) bool {
	problems, err := server.Check(ctx, binlog.Needs{Tables: e.Snapshot})
	return e.note(problems, err, "the binlog is on and holds rows, and the account has the grants to read it and the snapshot tables")
}

// note records problems as faults, or else that all is well.
func (e *exam) note(problems []binlog.Problem, err error, well string) bool {
	for _, p := range problems {
		e.fault(p.Found, p.Fix)
	}
	if err != nil {
		e.unfinished(err)
	}
	if len(problems) > 0 || err != nil {
		return false
	}
	e.ok("%s", well)
	return true
}

func (e *exam) checkRetention(server *binlog.Server) {
	seconds, _ := strconv.ParseFloat(server.Settings["binlog_expire_logs_seconds"], 64)
	if days, _ := strconv.ParseFloat(server.Settings["expire_logs_days"], 64); seconds == 0 {
		seconds = days * 24 * 60 * 60
	}
	switch kept := time.Duration(seconds) * time.Second; {
	case kept == 0 || server.Settings["binlog_expire_logs_auto_purge"] == "OFF":
		e.ok("the server never purges its binlog by age")
	case kept < enoughRetention:
		fix := server.SetSQL("binlog_expire_logs_seconds", "604800")
		if _, known := server.Settings["binlog_expire_logs_seconds"]; !known {
			fix = server.SetSQL("expire_logs_days", "7")
		}
		e.advise(fmt.Sprintf("binlog retention is %s, and a tailer that is down for longer loses changes", span(kept)), fix)
	default:
		e.ok("binlog retention is %s", span(kept))
	}
}

func span(d time.Duration) string {
	if d >= 48*time.Hour {
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
	return d.String()
}

func (e *exam) checkSettings(server *binlog.Server) {
	prefer := func(name, value, otherwise string) {
		switch found, known := server.Settings[name]; {
		case found == value:
			e.ok("%s is %s", name, value)
		case known:
			e.advise(fmt.Sprintf("%s is %s, so %s", name, found, otherwise), server.SetSQL(name, value))
		}
	}
	prefer("sync_binlog", "1", "a power cut can take back changes that were already published")
	prefer("binlog_row_image", "FULL", "messages lack some columns")
	prefer("binlog_row_metadata", "FULL", "the tailer has to work out column names by following DDL")
	if server.GTIDs {
		e.ok("transactions have GTIDs")
	} else {
		e.advise("gtid_mode is "+server.Settings["gtid_mode"]+", so the tailer cannot follow a failover", server.EnableGTIDs())
	}
}

func (e *exam) checkTables(ctx context.Context, server *binlog.Server) {
	if len(e.Snapshot) == 0 {
		return
	}
	for _, table := range e.Snapshot {
		if _, err := server.DB.ExecContext(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 0"); binlog.Missing(err) {
			e.advise("table "+table.String()+" does not exist, so it counts as empty", "check the name, unless the table is yet to be created")
		}
	}
	problems, err := server.Cascades(ctx, e.Snapshot)
	e.note(problems, err, "no cascading foreign key changes a snapshot table behind the binlog")
}
