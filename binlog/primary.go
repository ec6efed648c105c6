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
	// stragglerWait is how long the other addresses get once a server that takes
	// writes has answered. After a failover the old primary's may never answer.
	stragglerWait = time.Second
	// groupTimeout is how long the group's other servers get to answer while a stream runs.
	groupTimeout = 2 * time.Second
)

// readOnlyVariables each keep a server from taking writes. Aurora's readers set only the last.
const readOnlyVariables = "'read_only', 'super_read_only', 'innodb_read_only'"

// ErrReader is a passing fault: the address leads, for now, to a server such as an Aurora reader.
var ErrReader = errors.New("the server is a read-only reader with no binlog (innodb_read_only is ON), and only the writer can be followed")

// Connect tries all of the source's addresses. It returns the first server that
// takes writes, or else the first replica that has a binlog, or else any that answers.
func Connect(ctx context.Context, source Source) (*Server, error) {
	best, unreachable, err := connectBest(ctx, source)
	if best == nil {
		return nil, err
	}
	best.Unreachable = unreachable
	return best, nil
}

// connectBest also returns the addresses at which it could not log in, and every address's error.
func connectBest(ctx context.Context, source Source) (best *Server, unreachable []string, err error) {
	servers, errs := make([]*Server, len(source.Addrs)), make([]error, len(source.Addrs))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var wg sync.WaitGroup
	for i, addr := range source.Addrs {
		wg.Go(func() {
			servers[i], errs[i] = connect(ctx, source, addr)
			if errs[i] == nil && !servers[i].ReadOnly {
				time.AfterFunc(stragglerWait, cancel)
			}
		})
	}
	wg.Wait()
	for i, s := range servers {
		if errs[i] != nil && !errors.Is(errs[i], ErrReader) {
			unreachable = append(unreachable, source.Addrs[i])
		}
		if s != nil && (best == nil || s.rank() > best.rank()) {
			best, s = s, best
		}
		if s != nil {
			s.Close()
		}
	}
	return best, unreachable, errors.Join(errs...)
}

// rank is higher for the server that is better to follow.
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

// isReadOnly reads the rows of SHOW VARIABLES.
func isReadOnly(variables [][]string) bool {
	return slices.ContainsFunc(variables, func(v []string) bool {
		return strings.Contains(readOnlyVariables, "'"+v[0]+"'") && v[1] != "OFF"
	})
}

// lookForPrimary tries the group's other addresses, if this server is read-only now.
// It returns the one that takes writes, if any does, and those that are unreachable.
func (s *Server) lookForPrimary(ctx context.Context) (primary string, unreachable []string) {
	others := s.source
	others.Addrs = slices.DeleteFunc(slices.Clone(others.Addrs), func(addr string) bool { return addr == s.Addr })
	if len(others.Addrs) == 0 {
		return "", nil
	}
	// A server that does not answer is the business of Guard.
	variables, _ := s.monitor.query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+readOnlyVariables+")")
	if !isReadOnly(variables) {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	best, unreachable, _ := connectBest(ctx, others)
	if best == nil {
		return "", unreachable
	}
	defer best.Close()
	if best.ReadOnly {
		return "", unreachable
	}
	return best.Addr, unreachable
}

// Stranded reports whether this server is read-only now, while another address of
// the group is unreachable and may be the one that takes the writes. Any goroutine
// may call it. It costs one query on a primary, and up to two seconds on a replica.
func (s *Server) Stranded(ctx context.Context) bool {
	primary, unreachable := s.lookForPrimary(ctx)
	return primary == "" && len(unreachable) > 0 && ctx.Err() == nil
}

// checkPrimary fails when this server is read-only and another of the group is not.
func (s *Server) checkPrimary(ctx context.Context) error {
	if primary, _ := s.lookForPrimary(ctx); primary != "" {
		return fmt.Errorf("%s is read-only and %s now takes the writes", s.Addr, primary)
	}
	return nil
}
