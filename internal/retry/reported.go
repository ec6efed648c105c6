package retry

import "context"

type reportedKey struct{}

// WithFailureReported returns a context for a caller that reports the error which ends its work.
// An importable package logs that error in case a program ignores it, but not under such a context.
func WithFailureReported(ctx context.Context) context.Context {
	return context.WithValue(ctx, reportedKey{}, true)
}

// IsFailureReported reports whether ctx comes from [WithFailureReported].
func IsFailureReported(ctx context.Context) bool { return ctx.Value(reportedKey{}) != nil }
