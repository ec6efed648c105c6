package pipeline

import "testing"

func checkCodec[T comparable](t *testing.T, codec Codec[T], value T, encoded string) {
	t.Helper()
	if got, err := codec.Encode(value); err != nil || string(got) != encoded {
		t.Errorf("Encode(%v) = %q, %v; want %q", value, got, err, encoded)
	}
	if got, err := codec.DecodeValue(Record{Value: []byte(encoded)}); err != nil || got != value {
		t.Errorf("DecodeValue(%q) = %v, %v; want %v", encoded, got, err, value)
	}
	_, err := codec.DecodeValue(Record{})
	wantError(t, err, "no value")
}

func TestCodecs(t *testing.T) {
	checkCodec(t, String(), "café", "café")
	checkCodec(t, String(), "", "")
	checkCodec(t, Int64(), 258, "\x00\x00\x00\x00\x00\x00\x01\x02")
	checkCodec(t, Int64(), -1, "\xff\xff\xff\xff\xff\xff\xff\xff")
	checkCodec(t, JSON[int](), 258, "258")
	checkCodec(t, JSON[Keyed[bool]](), Keyed[bool]{Key: "a", Value: true}, `{"Key":"a","Value":true}`)

	_, err := Int64().Decode([]byte("258"))
	wantError(t, err, "8 bytes, not 3")
}
