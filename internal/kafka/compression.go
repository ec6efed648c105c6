package kafka

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// readCompression translates compression.type and compression.level.
func readCompression(r *settingsReader) kgo.Opt {
	codec := choose(r, "lz4", map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}, "compression.type", "compression.codec")
	level := r.number(-1, "compression.level")
	switch {
	case codec == kgo.Lz4Compression():
		return kgo.WithCompressor(newLZ4Compressor(level))
	case level <= 0:
		return kgo.ProducerBatchCompression(codec)
	case codec == kgo.ZstdCompression():
		return kgo.ProducerBatchCompression(codec.WithLevel(int(zstd.EncoderLevelFromZstd(level))))
	default:
		return kgo.ProducerBatchCompression(codec.WithLevel(min(level, 9)))
	}
}

// lz4Compressor writes blocks of 64 KiB, as Java's client and librdkafka do. franz-go's own declares blocks
// of 4 MiB, and the producer, the broker and every consumer then set aside buffers of that size for the smallest batch.
type lz4Compressor struct {
	level   lz4.CompressionLevel
	writers sync.Pool
}

func newLZ4Compressor(level int) *lz4Compressor {
	c := &lz4Compressor{level: lz4.Fast}
	if level > 0 {
		c.level = 1 << (8 + min(level, 9)) // as the lz4 package numbers its levels
	}
	c.writers.New = func() any { return lz4.NewWriter(nil) }
	return c
}

// Compress implements [kgo.Compressor].
func (c *lz4Compressor) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := c.writers.Get().(*lz4.Writer)
	defer c.writers.Put(w)
	w.Reset(dst)
	// The batch has a checksum of its own.
	optionErr := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(c.level))
	_, writeErr := w.Write(src)
	if err := errors.Join(optionErr, writeErr, w.Close()); err != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
