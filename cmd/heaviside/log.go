package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/spf13/cobra"

	"heaviside/cmd/heaviside/internal/terminal"
	"heaviside/services/tailer/options"
)

// logLevel is a [slog.Level] that implements [pflag.Value].
type logLevel struct{ slog.Level }

func (l *logLevel) Set(text string) error { return l.UnmarshalText([]byte(text)) }
func (l *logLevel) Type() string          { return "level" }

// logFormat is [options.LogText] or [options.LogJSON]. It implements [pflag.Value].
type logFormat string

func (f *logFormat) Set(text string) error {
	name := strings.ToLower(text)
	if name != options.LogText && name != options.LogJSON {
		return errors.New("use text or json")
	}
	*f = logFormat(name)
	return nil
}

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "format" }

func addLogFlags(root *cobra.Command) {
	format := logFormat(options.LogText)
	root.PersistentFlags().Var(&logLevel{}, "log-level", "least severe messages to log: debug, info, warn or error")
	root.PersistentFlags().Var(&format, "log-format", "text, or json for one JSON object on each line of standard error")
}

// setUpLogFromFlags sets up the log of a command whose flags cobra has parsed.
func setUpLogFromFlags(cmd *cobra.Command) {
	flags := cmd.Root().PersistentFlags()
	setLogFormat(flags.Lookup("log-format").Value.String())
	leastLoggedLevel.Set(flags.Lookup("log-level").Value.(*logLevel).Level)
}

// startTailerLog sets up the log of a command that takes Maxwell's options, and logs the parser's notes.
func startTailerLog(settings options.Logging) *slog.Logger {
	setLogFormat(settings.LogFormat)
	leastLoggedLevel.Set(settings.LogLevel)
	for _, note := range settings.Notes {
		slog.Warn(note)
	}
	for _, remark := range settings.Remarks {
		slog.Info(remark)
	}
	return slog.Default()
}

// earlyLogFormat finds the log's format without parsing the command line, so that an error in parsing it has that format too.
func earlyLogFormat(args []string) string {
	format := ""
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		if name != "--log-format" && name != "--log_format" {
			continue
		}
		if !hasValue && i+1 < len(args) {
			value = args[i+1]
		}
		format = value
	}
	return strings.ToLower(strings.TrimSpace(cmp.Or(format, os.Getenv("HEAVISIDE_LOG_FORMAT"))))
}

// leastLoggedLevel is the level of the default logger, whatever its format.
var leastLoggedLevel slog.LevelVar

// setLogFormat makes the default logger write to standard error, as JSON if format is [options.LogJSON] and otherwise as text.
func setLogFormat(format string) {
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: &leastLoggedLevel})
	if format == options.LogJSON {
		handler = slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &leastLoggedLevel, ReplaceAttr: asInTextLog})
	}
	slog.SetDefault(slog.New(handler))
	// The driver has a logger of its own. The standard one now writes through slog.
	_ = mysql.SetLogger(log.Default()) // This fails only for nil.
}

// asInTextLog gives a value the text that it has in a text log. JSON would show a duration in
// nanoseconds, and a struct by its fields, including those that its String method leaves out.
func asInTextLog(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case string, bool, int64, uint64, float64, time.Time, []string, nil:
		return attr
	default:
		return slog.String(attr.Key, fmt.Sprintf("%+v", value))
	}
}

func logsJSON() bool {
	_, isJSON := slog.Default().Handler().(*slog.JSONHandler)
	return isJSON
}

// messageWriter returns where a command writes progress and other lines for a person.
func messageWriter() io.Writer {
	if logsJSON() {
		return recordWriter{slog.LevelInfo}
	}
	return os.Stderr
}

// recordWriter turns each write into one record of the log. It ignores the log's level, as a write to standard error does.
type recordWriter struct{ level slog.Level }

func (w recordWriter) Write(text []byte) (int, error) {
	record := slog.NewRecord(time.Now(), w.level, strings.TrimSpace(string(text)), 0)
	return len(text), slog.Default().Handler().Handle(context.Background(), record)
}

// printError reports the error with which the process ends.
func printError(err error) {
	if invalid, ok := errors.AsType[*options.Error](err); ok && invalid.LogFormat != "" {
		setLogFormat(invalid.LogFormat)
	}
	if logsJSON() {
		fmt.Fprint(recordWriter{slog.LevelError}, err)
		return
	}
	fmt.Fprintln(os.Stderr, "heaviside:", terminal.Sanitize(err.Error()))
}
