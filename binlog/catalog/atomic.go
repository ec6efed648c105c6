package catalog

import (
	"context"
	"errors"
	"slices"
)

// A statement must change the catalogue completely or not at all, and Config.BeforeWait, which may store the
// catalogue, must never see it half changed. But whether a statement needs the server shows only part of the way
// through it. So a statement is first tried without the server. If it turns out to need the server, its changes are
// undone, BeforeWait is called, and the statement is applied again.

// errNeedsServer ends the first attempt at a statement that needs the server.
var errNeedsServer = errors.New("a wait must be announced before the statement")

// beforeWaitError wraps an error from [Config.BeforeWait]. Unlike a failed query, it always goes back to the caller.
type beforeWaitError struct{ error }

func (e beforeWaitError) Unwrap() error { return e.error }

func isFromBeforeWait(err error) bool { return errors.As(err, new(beforeWaitError)) }

// announceWait calls [Config.BeforeWait]. It must come before anything that may take long.
func (c *Catalog) announceWait(ctx context.Context) error {
	if c.beforeWait == nil || c.waitAnnounced {
		return nil
	}
	if c.inStatement() {
		return errNeedsServer
	}
	if err := c.beforeWait(ctx); err != nil {
		return beforeWaitError{err}
	}
	return nil
}

func (c *Catalog) inStatement() bool { return c.undo != nil }

// atomically makes all of a statement's changes or none. It may call change twice.
func (c *Catalog) atomically(ctx context.Context, change func() error) error {
	if err := c.undoOnError(change); !errors.Is(err, errNeedsServer) {
		return err
	}
	if err := c.announceWait(ctx); err != nil {
		return err
	}
	c.waitAnnounced = true
	defer func() { c.waitAnnounced = false }()
	return c.undoOnError(change)
}

// undoOnError calls change, and reverts what it did if it fails.
func (c *Catalog) undoOnError(change func() error) error {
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

// setWithUndo sets a key of one of the catalogue's maps, or with nil deletes it. During a statement it also records
// how to revert that.
func setWithUndo[K comparable, V any](c *Catalog, entries map[K]*V, key K, value *V) {
	set := func(value *V) {
		if value == nil {
			delete(entries, key)
		} else {
			entries[key] = value
		}
	}
	if c.inStatement() {
		old := entries[key]
		c.undo = append(c.undo, func() { set(old) })
	}
	set(value)
}
