package kafka

import (
	"bytes"
	"io"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestLZ4BatchesHaveSmallBlocks(t *testing.T) {
	const blockDescriptor, blocksOf64KiB = 5, 0x40 // These are a byte's index and its value in the LZ4 frame format.
	batch := bytes.Repeat([]byte("a row of a table "), 20_000)
	for _, level := range []int{-1, 3, 12} {
		compressor := newLZ4Compressor(level)
		for range 2 { // The second batch reuses the writer.
			frame, codec := compressor.Compress(new(bytes.Buffer), batch)
			if codec != kgo.CodecLz4 || frame[blockDescriptor] != blocksOf64KiB {
				t.Fatalf("level %d gives codec %d and the frame %.8x", level, codec, frame)
			}
			decompressed, err := io.ReadAll(lz4.NewReader(bytes.NewReader(frame)))
			if err != nil || !bytes.Equal(decompressed, batch) {
				t.Fatalf("level %d: the batch does not decompress to the original: %v", level, err)
			}
		}
	}
}
