package marks

import "testing"

func TestMarkText(t *testing.T) {
	for text, want := range map[string]Mark{
		"c 7 81 3": {Epoch: 7, Tx: 81, Row: 3}, "c 7 81 4 end": {Epoch: 7, Tx: 81, Row: 4, End: true},
		"s 7 2": {Epoch: 7, Snapshot: 2}, "s 7 2 end": {Epoch: 7, Snapshot: 2, End: true},
	} {
		if got, err := Parse([]byte(text)); got != want || err != nil || string(new(Writer).Text(want)) != text {
			t.Errorf("%q gives %+v, %v; it is written %q", text, got, err, new(Writer).Text(want))
		}
	}
	for _, text := range []string{
		"", "c", "c 1 2", "c 1 2 x", "s 1 2 3", "x 1 2 3", " end", "c 1 2 -3", "c 1 2 3 ", "c 1  2 3", "s 1 2 end end",
	} {
		if got, err := Parse([]byte(text)); err == nil {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestAWriterKeepsNothingOfAnEarlierMarkThatDiffers(t *testing.T) {
	var writer Writer
	for _, want := range []string{"c 7 81 3", "c 7 81 40 end", "c 7 81 5", "c 7 9 5", "c 70 9 5", "s 70 9", "s 70 9 end", "s 70 10", "c 70 10 1"} {
		mark, err := Parse([]byte(want))
		if got := string(writer.Text(mark)); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
