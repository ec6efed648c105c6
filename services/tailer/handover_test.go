package tailer

import (
	"slices"
	"testing"
	"time"
)

func TestHandoverOffersLessAndLessOften(t *testing.T) {
	var h handover
	began := time.Unix(1e9, 0)
	var offers []int
	for second := range 400 {
		primaryIsBack := second == 300
		if h.observe(!primaryIsBack, began.Add(time.Duration(second)*time.Second)) {
			offers = append(offers, second)
		}
	}
	if want := []int{5, 35, 95, 215, 306, 336, 396}; !slices.Equal(offers, want) {
		t.Errorf("leadership is offered at seconds %v; want %v", offers, want)
	}
}
