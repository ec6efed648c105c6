package bootstrap

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"heaviside/binlog"
)

// openPrimary connects to the first of a source's servers that is writable. If none is, it connects to the first that is reachable.
func openPrimary(ctx context.Context, source binlog.Source) (*sql.DB, error) {
	var firstReachable string
	var errs []error
	for _, addr := range source.Addrs {
		db, err := source.OpenDB(addr)
		if err != nil {
			return nil, err
		}
		var writable bool
		err = db.QueryRowContext(ctx, "SELECT @@read_only = 0").Scan(&writable)
		if writable {
			return db, nil
		}
		_ = db.Close()
		if errors.Is(err, binlog.ErrClientCertificate) {
			err = fmt.Errorf("%w. The certificate is the file that ssl_cert names", err)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("connect to MySQL at %s: %w", addr, err))
		} else if firstReachable == "" {
			firstReachable = addr
		}
	}
	if firstReachable == "" {
		return nil, errors.Join(errs...)
	}
	return source.OpenDB(firstReachable)
}
