package kafka

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// maxCompressionLevel is the highest level of Go's gzip and lz4. librdkafka accepts up to 12.
const maxCompressionLevel = 9

var compressionCodecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// readCompression translates compression.type and compression.level for franz-go.
func readCompression(reader *settingsReader) kgo.Opt {
	codec := choiceOr(reader, defaultCompression, compressionCodecs, "compression.type", "compression.codec")
	level := reader.intOr(-1, "compression.level")
	switch {
	case codec == kgo.Lz4Compression():
		return kgo.WithCompressor(newLZ4Compressor(level))
	case level <= 0:
		return kgo.ProducerBatchCompression(codec)
	case codec == kgo.ZstdCompression():
		return kgo.ProducerBatchCompression(codec.WithLevel(int(zstd.EncoderLevelFromZstd(level))))
	default:
		return kgo.ProducerBatchCompression(codec.WithLevel(min(level, maxCompressionLevel)))
	}
}

// lz4Compressor writes LZ4 frames with blocks of 64 KiB, as the Java client and librdkafka do.
// franz-go's own compressor declares blocks of 4 MiB. The producer, the broker and every consumer
// then allocate buffers of that size for even the smallest batch.
type lz4Compressor struct {
	level   lz4.CompressionLevel
	writers sync.Pool
}

// newLZ4Compressor takes a compression.level. Zero or less selects the fastest compression.
func newLZ4Compressor(level int) *lz4Compressor {
	c := &lz4Compressor{level: lz4.Fast}
	if level > 0 {
		c.level = 1 << (8 + min(level, maxCompressionLevel)) // The lz4 package defines LevelN as 1 << (8 + N).
	}
	c.writers.New = func() any { return lz4.NewWriter(nil) }
	return c
}

// Compress implements [kgo.Compressor].
func (c *lz4Compressor) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	writer := c.writers.Get().(*lz4.Writer)
	defer c.writers.Put(writer)
	writer.Reset(dst)
	// The frame needs no checksum, because the Kafka batch around it has one.
	optionErr := writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(c.level))
	_, writeErr := writer.Write(src)
	closeErr := writer.Close()
	if errors.Join(optionErr, writeErr, closeErr) != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
