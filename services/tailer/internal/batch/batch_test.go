package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"heaviside/binlog/format"
	"heaviside/services/tailer/sink"
)

var errInjected = errors.New("injected")

// fixture is a batcher's source and its writer. Its checkpoint is the number of messages that it believes to be sent.
type fixture struct {
	sink.Writer // only Send and Commit are called

	batcher      *Batcher
	checkpoint   int
	lag          time.Duration
	snapshotting bool
	// sendErr and commitErr are returned by the writer.
	sendErr, commitErr error

	written int
	// commits has, for each commit, the messages written so far and the checkpoint, as "3/3".
	commits []string
	counts  []Counts
}

func newFixture() *fixture {
	f := new(fixture)
	f.batcher = New(f, f)
	return f
}

func (f *fixture) Checkpoint() (Checkpoint, error) {
	return Checkpoint{Changes: sink.State{"": fmt.Append(nil, f.checkpoint)}}, nil
}
func (f *fixture) Committed(counts Counts) { f.counts = append(f.counts, counts) }
func (f *fixture) CurrentAt() time.Time    { return time.Now().Add(-f.lag) }
func (f *fixture) Snapshotting() bool      { return f.snapshotting }

func (f *fixture) Send(context.Context, *format.Message) error {
	if !errors.Is(f.sendErr, sink.ErrTooLarge) {
		f.written++ // a send that fails may still have been written
	}
	return f.sendErr
}

func (f *fixture) Commit(_ context.Context, changes sink.State) error {
	if f.commitErr == nil {
		f.commits = append(f.commits, fmt.Sprintf("%d/%s", f.written, changes[""]))
	}
	return f.commitErr
}

// sendRows sends messages of the given size, and moves the checkpoint past each.
func (f *fixture) sendRows(count, size int) error {
	for range count {
		if err := f.batcher.Send(context.Background(), &format.Message{Value: make([]byte, size)}); err != nil {
			return err
		}
		f.checkpoint++
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestACommitCountsItsOwnBatch(t *testing.T) {
	f := newFixture()
	must(t, f.sendRows(3, 1))
	f.batcher.CountDeadLetter()
	f.batcher.CountTransaction()
	must(t, f.batcher.Commit(t.Context()))
	must(t, f.batcher.CommitBeforeWait(t.Context())) // an empty batch needs no commit
	must(t, f.batcher.Commit(t.Context()))

	if want := []Counts{{Messages: 3, DeadLetters: 1, Transactions: 1}, {}}; !slices.Equal(f.counts, want) {
		t.Errorf("committed %+v, want %+v", f.counts, want)
	}
}

func TestNothingIsCommittedDuringAnAtomicStep(t *testing.T) {
	f := newFixture()
	must(t, f.batcher.Atomically(func() error {
		// The end of an inner step must not make the outer one safe.
		must(t, f.batcher.Atomically(func() error { return f.sendRows(2, 1) }))
		must(t, f.batcher.CommitBeforeWait(t.Context()))
		if err := f.batcher.Commit(t.Context()); !errors.Is(err, errUnsafeCommit) {
			t.Errorf("Commit returns %v", err)
		}
		return f.sendRows(1, 1)
	}))
	must(t, f.batcher.CommitBeforeWait(t.Context()))
	if !slices.Equal(f.commits, []string{"3/3"}) {
		t.Errorf("commits: %q", f.commits)
	}
}

func TestWhichFailuresForbidTheLastCommit(t *testing.T) {
	for name, c := range map[string]struct {
		fail func(*fixture) error
		want []string
	}{
		"a message that is too large": {func(f *fixture) error {
			f.sendErr = sink.ErrTooLarge
			return f.sendRows(1, 1)
		}, []string{"2/2"}},
		"a send": {func(f *fixture) error {
			f.sendErr = errInjected
			return f.sendRows(1, 1)
		}, nil},
		"a commit": {func(f *fixture) error {
			f.commitErr = errInjected
			return f.batcher.Commit(t.Context())
		}, nil},
		"an atomic step": {func(f *fixture) error {
			return f.batcher.Atomically(func() error { return errInjected })
		}, nil},
	} {
		f := newFixture()
		must(t, f.sendRows(2, 1))
		if c.fail(f) == nil {
			t.Errorf("%s: the error was not returned", name)
		}
		f.sendErr, f.commitErr = nil, nil
		must(t, f.batcher.CommitIfSafe(t.Context()))
		if !slices.Equal(f.commits, c.want) {
			t.Errorf("after the failure of %s the commits are %q, want %q", name, f.commits, c.want)
		}
	}
}

// Whatever happens, and in whatever order, each commit's checkpoint matches the messages written.
func TestEveryCommitMatchesItsCheckpoint(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture()
		faults := rapid.SampledFrom([]error{nil, nil, nil, nil, nil, nil, sink.ErrTooLarge, errInjected})
		commits := rapid.SampledFrom([]func(*Batcher, context.Context) error{(*Batcher).Commit, (*Batcher).CommitBeforeWait, (*Batcher).CommitIfSafe})
		commit := func(t *rapid.T) { _ = commits.Draw(t, "commit")(f.batcher, ctx) }
		t.Repeat(map[string]func(*rapid.T){
			"commit": commit,
			"row": func(t *rapid.T) {
				f.sendErr = faults.Draw(t, "fault")
				_ = f.sendRows(1, 1)
			},
			"chunk": func(t *rapid.T) { // its rows are sent first, and its cursor moves afterwards
				_ = f.batcher.Atomically(func() error {
					for range 3 {
						f.sendErr = faults.Draw(t, "fault")
						if err := f.batcher.Send(ctx, new(format.Message)); err != nil {
							return err
						}
						commit(t)
					}
					f.checkpoint += 3
					return nil
				})
			},
		})
		for _, c := range f.commits {
			var written, covered int
			if _, err := fmt.Sscanf(c, "%d/%d", &written, &covered); err != nil || written != covered {
				t.Fatalf("a commit had %s messages written/covered", c)
			}
		}
	})
}

func TestPacing(t *testing.T) {
	for name, c := range map[string]struct {
		messages, size int
		age, lag       time.Duration
		snapshotting   bool
		due, linger    bool
	}{
		"a lone row":                {messages: 1},
		"a burst":                   {messages: 32, age: time.Millisecond, linger: true},
		"a steady stream":           {messages: 40, age: 20 * time.Millisecond},
		"an old batch":              {messages: 40, age: 300 * time.Millisecond, due: true},
		"a backlog":                 {messages: 40, age: 900 * time.Millisecond, lag: time.Minute, linger: true},
		"a snapshot":                {messages: 40, age: 900 * time.Millisecond, snapshotting: true, linger: true},
		"an old batch in a backlog": {messages: 40, age: 1100 * time.Millisecond, lag: time.Minute, due: true},
		"a full window":             {messages: 64, size: smallestWindow / 64, lag: time.Minute, due: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture()
			f.lag = c.lag
			f.snapshotting = c.snapshotting
			must(t, f.sendRows(c.messages, c.size))
			time.Sleep(c.age)
			if due, linger := f.batcher.Due(), f.batcher.ShouldLinger(); due != c.due || linger != c.linger {
				t.Errorf("%s: due is %t, and linger is %t", name, due, linger)
			}
		})
	}
}

func TestTheWindowFollowsTheBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		for _, step := range []struct {
			wantKiB int
			took    time.Duration
		}{{256, 10 * time.Millisecond}, {2048, time.Second}, {4096, 3 * time.Second}, {4096, 6 * time.Second}, {2048, 0}} {
			kiB := 0
			for kiB == 0 || !f.batcher.Due() {
				must(t, f.sendRows(1, 1024))
				kiB++
			}
			if kiB != step.wantKiB {
				t.Fatalf("the batch was due at %d KiB, want %d", kiB, step.wantKiB)
			}
			time.Sleep(step.took)
			must(t, f.batcher.Commit(t.Context()))
		}
	})
}
