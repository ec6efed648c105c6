package tailer

import (
	"context"
	"log/slog"
	"strings"

	"heaviside/binlog"
	"heaviside/services/tailer/sink"
)

// oneShotFlags are the flags that are meant for the moment at which the tailer is started.
// They are dropped if another tailer has led since that moment. Otherwise a standby
// that takes over a week later would rewind the stream, or skip a part of it.
type oneShotFlags struct {
	// These four are the options of the same names in Config, for as long as they apply.
	initPosition                        binlog.Point
	resnapshot, resync, recaptureSchema bool

	// resnapshotOption is what has set resnapshot, for messages.
	resnapshotOption string
	// givenInitPosition is --init_position as text, even after it has been dropped. It goes into the checkpoint.
	givenInitPosition string
	// startedAt marks when this tailer was started. It is set only while the flags wait for this tailer to become the leader.
	startedAt sink.Bookmark
}

func newOneShotFlags(cfg *Config) oneShotFlags {
	flags := oneShotFlags{initPosition: cfg.InitPosition, resnapshot: cfg.Resnapshot, resync: cfg.Resync, recaptureSchema: cfg.RecaptureSchema}
	flags.resnapshotOption = "--resnapshot"
	if cfg.snapshotMode().AtEachStart {
		flags.resnapshot, flags.resnapshotOption = true, "snapshot.mode=always"
	}
	if flags.hasInitPosition() {
		flags.givenInitPosition = cfg.InitPosition.String()
	}
	return flags
}

func (f *oneShotFlags) hasInitPosition() bool { return f.initPosition.File != "" }

// names lists the flags that are set.
func (f *oneShotFlags) names() []string {
	var names []string
	if f.hasInitPosition() {
		names = append(names, "--init_position")
	}
	if f.resnapshot {
		names = append(names, f.resnapshotOption)
	}
	if f.resync {
		names = append(names, "--resync")
	}
	if f.recaptureSchema {
		names = append(names, "--recapture_schema")
	}
	return names
}

// bookmarkStart notes the present moment, before this tailer joins the election.
// Whatever is stored under its client id after that comes from another leader. election may be nil.
func (f *oneShotFlags) bookmarkStart(ctx context.Context, election sink.Elected) error {
	if election == nil || f.startedAt != nil || len(f.names()) == 0 {
		return nil
	}
	bookmark, err := election.Bookmark(ctx)
	if err != nil {
		return err
	}
	f.startedAt = bookmark
	return nil
}

// dropIfOutdated is called by a new leader, before it stores anything. stored is nil if there is no checkpoint.
func (f *oneShotFlags) dropIfOutdated(ctx context.Context, stored *checkpoint, log *slog.Logger) error {
	if f.startedAt == nil {
		return nil
	}
	anotherHasLed, err := f.startedAt.WrittenSince(ctx)
	if err != nil {
		return err
	}
	f.startedAt = nil // from here on, this tailer's own records would count as another leader's
	if stored == nil {
		return nil
	}
	switch {
	case anotherHasLed:
		log.Warn("going on from the stored position: another tailer has led since this one was started, so its one-shot flags do not apply. "+
			"To apply them, stop the other tailers first", "flags", strings.Join(f.names(), " "))
		*f = oneShotFlags{givenInitPosition: f.givenInitPosition}
	case f.givenInitPosition != "" && stored.InitPosition == f.givenInitPosition:
		log.Warn("going on from the stored position: this is a restart after a crash, and --init_position has already been applied. "+
			"To apply it again, stop this tailer with SIGTERM and start it again", "init_position", f.givenInitPosition)
		f.initPosition = binlog.Point{}
	}
	return nil
}
