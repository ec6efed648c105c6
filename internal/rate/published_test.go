package rate

import (
	"strings"
	"testing"
)

func TestParsePublishedAgreesWithParse(t *testing.T) {
	for _, text := range []string{"1", "100", "0.5", "1.50", "1.0", "01", "0", "0.0", "-1", "", ".5", "1.", "1e3", strings.Repeat("9", 500)} {
		want, wantErr := Parse(text)
		if got, err := ParsePublished(text); got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("%.20q gives %v (%v), want %v (%v)", text, got, err, want, wantErr)
		}
	}
}
