package kafkasink

import (
	"testing"
	"time"
)

func TestOrderRisesWhenTheClockGoesBackOrTheStateIsLost(t *testing.T) {
	first := newOrderCounter(nil, time.Unix(0, 500))
	if changes := first.takeChanges(); changes != nil {
		t.Errorf("a commit without messages stores %q", changes)
	}
	first.next(false)
	state := first.takeChanges()
	if got := string(newOrderCounter(state, time.Unix(0, 100)).next(true)); got != "502 end" {
		t.Errorf("after the clock went back, the header is %q", got)
	}
	if got := string(newOrderCounter(nil, time.Unix(0, 900)).next(false)); got != "901" {
		t.Errorf("after the state was lost, the header is %q", got)
	}
}
