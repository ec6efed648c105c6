package binlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// waitAfterPrimary is how long the other addresses may still take once a server that accepts
	// writes has answered. After a failover, the old primary's address may never answer.
	waitAfterPrimary = time.Second
	// primarySearchTimeout is how long the failover group's other servers get to answer while a stream runs.
	primarySearchTimeout = 2 * time.Second
)

// readOnlyVariables is an SQL list of the variables that make a server refuse writes. Aurora's readers set only the last.
const readOnlyVariables = "'read_only', 'super_read_only', 'innodb_read_only'"

// ErrReader means that the address leads to a read-only server with no binlog, such as an Aurora reader.
// The error is transient, because the address may lead to the writer again after a failover.
var ErrReader = errors.New("the server is a read-only reader with no binlog (innodb_read_only is ON), and only the writer can be followed")

// Connect logs in at all of the source's addresses at once, and keeps one server. That is the first that accepts
// writes, or else the first replica that has a binlog, or else the first that answers.
func Connect(ctx context.Context, source Source) (*Server, error) {
	best, unreachable, err := connectToBest(ctx, source)
	if best == nil {
		return nil, err
	}
	best.Unreachable = unreachable
	return best, nil
}

// connectToBest returns the server that Connect describes, or nil. In either case
// it also returns the addresses at which it could not log in, and their errors.
func connectToBest(ctx context.Context, source Source) (best *Server, unreachable []string, err error) {
	servers := make([]*Server, len(source.Addrs))
	errs := make([]error, len(source.Addrs))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var logins sync.WaitGroup
	for i, addr := range source.Addrs {
		logins.Go(func() {
			servers[i], errs[i] = connectTo(ctx, source, addr)
			if errs[i] == nil && !servers[i].ReadOnly {
				time.AfterFunc(waitAfterPrimary, cancel)
			}
		})
	}
	logins.Wait()

	for i, server := range servers {
		if server == nil {
			if !errors.Is(errs[i], ErrReader) {
				unreachable = append(unreachable, source.Addrs[i])
			}
			continue
		}
		if best == nil || server.rank() > best.rank() {
			best = server
		}
	}
	for _, server := range servers {
		if server != nil && server != best {
			server.Close()
		}
	}
	return best, unreachable, errors.Join(errs...)
}

// rank is higher for a server that is better to follow.
func (s *Server) rank() int {
	switch {
	case !s.ReadOnly:
		return 2
	case s.Settings["log_bin"] == "ON":
		return 1
	default:
		return 0
	}
}

// isReadOnly reports whether the rows of SHOW VARIABLES show one of readOnlyVariables to be on.
func isReadOnly(variables [][]string) bool {
	return slices.ContainsFunc(variables, func(variable []string) bool {
		name, value := variable[0], variable[1]
		return strings.Contains(readOnlyVariables, "'"+name+"'") && value != "OFF"
	})
}

// findOtherPrimary tries the failover group's other addresses, but only if this server is read-only now.
// It returns the address that accepts writes, if any does, and the addresses that are unreachable.
func (s *Server) findOtherPrimary(ctx context.Context) (primary string, unreachable []string) {
	others := s.source
	others.Addrs = slices.DeleteFunc(slices.Clone(others.Addrs), func(addr string) bool { return addr == s.Addr })
	if len(others.Addrs) == 0 {
		return "", nil
	}
	// The error is ignored, because Guard reports a server that does not answer.
	variables, _ := s.monitor.query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+readOnlyVariables+")")
	if !isReadOnly(variables) {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, primarySearchTimeout)
	defer cancel()
	best, unreachable, _ := connectToBest(ctx, others)
	if best == nil {
		return "", unreachable
	}
	defer best.Close()
	if best.ReadOnly {
		return "", unreachable
	}
	return best.Addr, unreachable
}

// Stranded reports whether this server may be cut off from the writes: it is read-only now, no other server of the
// failover group is known to accept writes, and one of them is unreachable and so may be the primary.
// Any goroutine may call it. It costs one query on a primary, and up to two seconds on a replica.
func (s *Server) Stranded(ctx context.Context) bool {
	primary, unreachable := s.findOtherPrimary(ctx)
	return primary == "" && len(unreachable) > 0 && ctx.Err() == nil
}

// checkNoOtherPrimary fails if this server is read-only and another of the failover group accepts writes.
func (s *Server) checkNoOtherPrimary(ctx context.Context) error {
	if primary, _ := s.findOtherPrimary(ctx); primary != "" {
		return fmt.Errorf("%s is read-only and %s now takes the writes", s.Addr, primary)
	}
	return nil
}
