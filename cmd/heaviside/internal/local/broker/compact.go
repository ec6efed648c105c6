package broker

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are variables so that tests can lower them.
var (
	// maxCompactionKeys bounds the memory of a compaction. It takes in no further file once it has seen so many keys.
	maxCompactionKeys = 500_000
	// compactedFileBytes is the size from which a compaction ends a file.
	compactedFileBytes = 8 << 20
)

// keyHash stands for a key. With 128 bits, two keys never have the same one in practice.
type keyHash [2]uint64

var keySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashKey(key []byte) keyHash {
	return keyHash{maphash.Bytes(keySeeds[0], key), maphash.Bytes(keySeeds[1], key)}
}

// compactor is one compaction of an archive.
type compactor struct {
	archive *archive
	// latest has the offset of each key's latest record among the dirty files, which no compaction has seen before.
	latest map[keyHash]int64
	// Tombstones below tombstonesEnd have been kept for long enough.
	tombstonesEnd int64
}

// compact removes the records that a later one with the same key has replaced, and tombstones that are past their retention.
// Like Kafka, it waits until the dirty files are as large as the others, so that its work stays linear.
func (a *archive) compact(ctx context.Context, policy cleanupPolicy, now time.Time) error {
	state := a.state()
	clean, dirty := state.splitForCompaction(policy.compactionLag, now)
	if len(dirty) == 0 || totalSize(dirty) < totalSize(clean) {
		return nil
	}
	c := &compactor{archive: a, latest: map[keyHash]int64{}}
	// A tombstone's retention counts from the compaction that removed its key's earlier records.
	expired := 0
	for _, earlier := range state.Compactions {
		if earlier.Time <= now.UnixMilli()-policy.tombstoneRetention {
			c.tombstonesEnd = earlier.End
			expired++
		}
	}
	files := slices.Clone(clean)
	for _, file := range dirty {
		if err := a.eachBatch(file, c.noteKeys); err != nil || ctx.Err() != nil {
			return err
		}
		files = append(files, file)
		if len(c.latest) >= maxCompactionKeys {
			break
		}
	}
	if err := c.rewrite(ctx, files); err != nil || ctx.Err() != nil {
		return err
	}
	return a.update(func(m *manifest) {
		m.Compactions = append(m.Compactions[expired:], compaction{End: files[len(files)-1].End, Time: now.UnixMilli()})
	})
}

// splitForCompaction returns the files that have been compacted, and the following ones whose records are all older than lagMillis.
func (m manifest) splitForCompaction(lagMillis int64, now time.Time) (clean, dirty []archiveFile) {
	for _, file := range m.Files {
		switch {
		case len(m.Compactions) > 0 && file.End <= m.Compactions[len(m.Compactions)-1].End:
			clean = append(clean, file)
		case lagMillis > 0 && file.Newest > now.UnixMilli()-lagMillis:
			return clean, dirty
		default:
			dirty = append(dirty, file)
		}
	}
	return clean, dirty
}

func totalSize(files []archiveFile) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

func (c *compactor) noteKeys(b *batch) error {
	records, err := b.records()
	for i := range records {
		if records[i].Key != nil {
			c.latest[hashKey(records[i].Key)] = b.offsetOf(&records[i])
		}
	}
	return err
}

// rewrite replaces files by fewer that have only the records to keep. It goes from oldest to newest, and lists each new
// file as soon as it is complete. So it needs little free space, and may be interrupted anywhere.
func (c *compactor) rewrite(ctx context.Context, files []archiveFile) error {
	var builder fileBuilder
	var replaced []archiveFile
	changed := false
	for i, file := range files {
		err := c.archive.eachBatch(file, func(b *batch) error {
			countBefore := b.NumRecords
			err := b.deleteRecords(func(record *kmsg.Record) bool { return c.isObsolete(b.offsetOf(record), record) })
			changed = changed || b.NumRecords < countBefore
			if b.NumRecords > 0 {
				builder.add(b)
			}
			return err
		})
		if err != nil || ctx.Err() != nil {
			return err
		}
		replaced = append(replaced, file)
		if len(builder.data) < compactedFileBytes && i < len(files)-1 {
			continue
		}
		if changed || len(replaced) > 1 {
			if err := c.replace(replaced, &builder); err != nil {
				return err
			}
		}
		builder.reset()
		replaced = nil
		changed = false
	}
	return nil
}

func (c *compactor) isObsolete(offset int64, record *kmsg.Record) bool {
	if record.Key == nil {
		return false
	}
	return offset < c.latest[hashKey(record.Key)] || record.Value == nil && offset < c.tombstonesEnd
}

// replace puts the builder's file in the place of some consecutive files.
func (c *compactor) replace(replaced []archiveFile, builder *fileBuilder) error {
	replacement, err := builder.store(c.archive)
	if err != nil {
		return err
	}
	return c.archive.update(func(m *manifest) {
		first := slices.Index(m.Files, replaced[0])
		m.Files = slices.Replace(m.Files, first, first+len(replaced), replacement...)
	})
}
