package options

import "log/slog"

// The values of log_format.
const (
	LogText = "text"
	LogJSON = "json"
)

// Logging says how a command logs, and what the parser has for that log.
type Logging struct {
	LogLevel slog.Level
	// LogFormat is [LogText], [LogJSON], or "" if no option gives it.
	LogFormat string
	// Notes say which options have no effect, and why. The caller should log each of them once.
	Notes []string
	// Remarks are like Notes, but call for no change.
	Remarks []string
}

// Error is a fault in the options.
type Error struct {
	// LogFormat is the format in which the options ask for the fault to be reported, or "".
	LogFormat string
	Err       error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// finish reads the options for the log, after all others. It returns the first fault in any option as an [*Error].
func (v *values) finish() (Logging, error) {
	logging := Logging{LogLevel: v.logLevel(), LogFormat: v.choice("log_format", "", LogText, LogJSON), Notes: v.notes, Remarks: v.remarks}
	if v.err != nil {
		return Logging{}, &Error{LogFormat: logging.LogFormat, Err: v.err}
	}
	return logging, nil
}

// logLevel reads log_level. It also accepts the levels trace and fatal, which Maxwell has and slog lacks.
func (v *values) logLevel() slog.Level {
	switch v.choice("log_level", "info", "trace", "debug", "info", "warn", "error", "fatal") {
	case "trace", "debug":
		return slog.LevelDebug
	case "warn":
		return slog.LevelWarn
	case "error", "fatal":
		return slog.LevelError
	}
	return slog.LevelInfo
}
