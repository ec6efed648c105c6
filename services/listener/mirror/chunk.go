package mirror

// chunkRows is the number of rows that share a buffer.
const chunkRows = 256

// chunk holds the keys and values of some rows in one buffer. A table thus has few objects and few pointers,
// and costs the garbage collector almost nothing. A full buffer is replaced by one that has only the live bytes,
// so no write ever moves more than one chunk.
type chunk struct {
	data []byte
	// liveBytes is the part of data that the rows use.
	liveBytes int
	rows      [chunkRows]storedRow
}

// storedRow locates a key, and the value that follows it, in its chunk's data.
type storedRow struct {
	offset           int
	keyLen, valueLen uint32
	// generation is the store's at the row's latest write, or 0 for a row that was restored as stale.
	generation        uint16
	isUsed, isPending bool
}

func (r *storedRow) size() int { return int(r.keyLen) + int(r.valueLen) }

func (c *chunk) key(r *storedRow) []byte { return c.data[r.offset:][:r.keyLen] }

func (c *chunk) value(r *storedRow) []byte { return c.data[r.offset:][r.keyLen:r.size()] }

// set stores a row's key and value. Either may point into the chunk.
func (c *chunk) set(r *storedRow, key, value []byte) {
	size := len(key) + len(value)
	fits := size <= r.size()
	c.liveBytes += size - r.size()
	r.keyLen, r.valueLen = 0, 0 // A repacking must not keep the old bytes.
	if fits {
		copy(c.data[r.offset+len(key):], value)
	} else {
		if len(c.data)+size > cap(c.data) {
			c.repack()
		}
		r.offset = len(c.data)
		c.data = append(append(c.data, key...), value...)
	}
	r.keyLen, r.valueLen = uint32(len(key)), uint32(len(value))
}

// clear frees a row's bytes.
func (c *chunk) clear(r *storedRow) {
	c.liveBytes -= r.size()
	*r = storedRow{}
	if c.liveBytes < cap(c.data)/4 {
		c.repack()
	}
}

// repack moves the rows to a buffer that has room for liveBytes, and some more.
func (c *chunk) repack() {
	packed := make([]byte, 0, withSlack(c.liveBytes))
	for i := range c.rows {
		r := &c.rows[i]
		stored := c.data[min(r.offset, len(c.data)):][:r.size()]
		r.offset = len(packed)
		packed = append(packed, stored...)
	}
	c.data = packed
}

// withSlack weighs memory against copying: rows that grow are copied about six times for each time that they are written.
func withSlack(bytes int) int { return bytes + bytes/6 }
