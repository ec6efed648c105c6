package sender

import (
	"strings"
	"testing"

	"heaviside/services/text"
)

func TestResendingIsNotCalledSafeIfRowsNeedCorrecting(t *testing.T) {
	for refused, want := range []string{"safe to send the whole file", "corrected rows in a file of their own"} {
		if got := resendAdvice(text.Progress{Sent: 5, Refused: refused}); !strings.Contains(got, want) {
			t.Errorf("with %d refused, got %q", refused, got)
		}
	}
}
