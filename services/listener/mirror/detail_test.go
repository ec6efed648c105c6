package mirror

import (
	"slices"
	"testing"

	"heaviside/internal/changes"
	"heaviside/internal/rowlog"
)

func TestDetailsSurviveRestarts(t *testing.T) {
	h := newHarness(t, func(message *changes.Message, rows Rows) error {
		key, detail := changes.AppendBare(nil, message.Data[0].Value), changes.AppendBare(nil, message.Data[1].Value)
		rows.Set(key, rowlog.AppendDetailed(nil, "1", detail))
		return nil
	})
	h.expect("", changes.Insert, pair("a", "first"), "a=1 (first).")
	h.expect("", changes.Insert, pair("b", ""), "b=1.")
	h.replaceLog()
	h.expect("", changes.Insert, pair("c", "third"), "c=1 (third).")
	h.restart("a new topic")
	if got, want := h.output(), []string{"a=1 (first)", "b=1", "c=1 (third)."}; !slices.Equal(got, want) {
		t.Errorf("a new topic gets %q; want %q", got, want)
	}
}
