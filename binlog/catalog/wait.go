package catalog

import (
	"context"
	"errors"
	"slices"
)

// errMustAnnounce ends an attempt at a statement that turns out to need the server.
var errMustAnnounce = errors.New("a wait must be announced before the statement")

// callerError is an error from [Config.BeforeWait].
type callerError struct{ error }

func (e callerError) Unwrap() error { return e.error }

// announceWait must come before anything that may take long.
func (c *Catalog) announceWait(ctx context.Context) error {
	switch {
	case c.beforeWait == nil || c.announced:
		return nil
	case c.undo != nil:
		return errMustAnnounce
	}
	if err := c.beforeWait(ctx); err != nil {
		return callerError{err}
	}
	return nil
}

// atomically makes all of a statement's changes or none. If they need the
// server, it undoes them, announces the wait and starts again, so that the caller
// never stores part of a statement.
func (c *Catalog) atomically(ctx context.Context, change func() error) error {
	if err := c.attempt(change); !errors.Is(err, errMustAnnounce) {
		return err
	}
	if err := c.announceWait(ctx); err != nil {
		return err
	}
	c.announced = true
	defer func() { c.announced = false }()
	return c.attempt(change)
}

// attempt undoes a change that fails.
func (c *Catalog) attempt(change func() error) error {
	c.undo = []func(){}
	defer func() { c.undo = nil }()
	err := change()
	if err != nil {
		for _, undo := range slices.Backward(c.undo) {
			undo()
		}
	}
	return err
}
