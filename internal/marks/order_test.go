package marks

import "testing"

func TestOrderText(t *testing.T) {
	for text, want := range map[string]Order{"7": {N: 7}, "1798949287000000001 end": {N: 1798949287000000001, End: true}} {
		if got, err := ParseOrder([]byte(text)); got != want || err != nil || string(want.Append(nil)) != text {
			t.Errorf("%q gives %+v, %v; it is written %q", text, got, err, want.Append(nil))
		}
	}
	for _, text := range []string{"", "0", " end", "end", "-1", "1 2", "1 ", "1 end end"} {
		if got, err := ParseOrder([]byte(text)); err == nil {
			t.Errorf("%q gives %+v", text, got)
		}
	}
	if got, err := ParseOrder(nil); got != (Order{}) || err != nil {
		t.Errorf("no header gives %+v, %v", got, err)
	}
}
