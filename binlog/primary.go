package binlog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// readOnlyVariables each keep a server from taking writes. Aurora's readers set only the last.
const readOnlyVariables = "'read_only', 'super_read_only', 'innodb_read_only'"

// groupTimeout is how long the group's servers get to answer while a stream runs.
const groupTimeout = 2 * time.Second

// isReadOnly reads the rows of SHOW VARIABLES.
func isReadOnly(variables [][]string) bool {
	return slices.ContainsFunc(variables, func(v []string) bool {
		return strings.Contains(readOnlyVariables, "'"+v[0]+"'") && v[1] != "OFF"
	})
}

// lookAround connects to the group again, if this server is read-only now and has a group.
// It returns the best server, already closed, and whether it looked at all.
func (s *Server) lookAround(ctx context.Context) (best *Server, looked bool) {
	others := s.source
	others.Addrs = slices.DeleteFunc(slices.Clone(others.Addrs), func(addr string) bool { return addr == s.Addr })
	if len(others.Addrs) == 0 {
		return nil, false
	}
	// A server that does not answer is the business of Guard.
	variables, _ := query(ctx, s.DB, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+readOnlyVariables+")")
	if !isReadOnly(variables) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	best, _ = Connect(ctx, others)
	if best != nil {
		best.Close()
	}
	return best, true
}

// Stranded reports whether this server is read-only now, while another address of
// the group is unreachable and may be the one that takes the writes. Any goroutine
// may call it. It costs one query on a primary, and up to two seconds on a replica.
func (s *Server) Stranded(ctx context.Context) bool {
	best, looked := s.lookAround(ctx)
	if !looked || ctx.Err() != nil {
		return false
	}
	return best == nil || best.ReadOnly && len(best.Unreachable) > 0
}

// checkPrimary fails when this server is read-only and another of the group is not.
func (s *Server) checkPrimary(ctx context.Context) error {
	if best, _ := s.lookAround(ctx); best != nil && !best.ReadOnly {
		return fmt.Errorf("%s is read-only and %s now takes the writes", s.Addr, best.Addr)
	}
	return nil
}
