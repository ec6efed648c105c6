package up

import (
	"maps"
	"testing"

	"heaviside/internal/kafka"
)

// A default session timeout could be shorter than the user's heartbeat interval, so the defaults go together.
func TestDefaultsGiveWayToTheUsersSettings(t *testing.T) {
	type settings = map[string]string
	defaults := settings{"a": "1", "b": "2"}
	for _, test := range []struct{ given, want settings }{
		{nil, defaults},
		{settings{"c": "3"}, settings{"a": "1", "b": "2", "c": "3"}},
		{settings{"a": "9"}, settings{"a": "9"}},
	} {
		if got := withDefaults(kafka.Config{Settings: test.given}, defaults).Settings; !maps.Equal(got, test.want) {
			t.Errorf("%v became %v, want %v", test.given, got, test.want)
		}
	}
}
