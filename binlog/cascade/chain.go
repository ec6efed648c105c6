package cascade

import "iter"

// chain is a hash table of slots, in which any number of slots can have the same hash.
// Each bucket is a doubly linked list, so that to remove one child of a large family takes constant time.
type chain struct {
	// heads has the first slot of each bucket. Its length is a power of two.
	heads []slot
	// links has an element for each slot.
	links []link
}

type link struct {
	hash           uint32
	previous, next slot
}

// unlinked is the hash of a slot that is in no bucket.
const unlinked = 0

// maxSlotsPerBucket is the average beyond which the buckets double.
const maxSlotsPerBucket = 2

// linkedHash shortens a hash to one that is not unlinked.
func linkedHash(hash uint64) uint32 { return max(uint32(hash), unlinked+1) }

func newChain() chain { return chain{heads: make([]slot, 1), links: make([]link, 1)} }

func (c *chain) head(hash uint32) *slot { return &c.heads[hash&uint32(len(c.heads)-1)] }

// slots yields the slots that have a hash. The chain must not change meanwhile.
func (c *chain) slots(hash uint32) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		for s := *c.head(hash); s != noSlot; s = c.links[s].next {
			if c.links[s].hash == hash && !yield(s) {
				return
			}
		}
	}
}

// addSlot makes room for one more slot, which starts unlinked.
func (c *chain) addSlot() {
	c.links = append(c.links, link{})
	if len(c.links) <= maxSlotsPerBucket*len(c.heads) {
		return
	}
	c.heads = make([]slot, 2*len(c.heads))
	for s := range c.links {
		c.link(slot(s), c.links[s].hash)
	}
}

func (c *chain) link(s slot, hash uint32) {
	if hash == unlinked {
		return
	}
	head := c.head(hash)
	c.links[s] = link{hash: hash, next: *head}
	if *head != noSlot {
		c.links[*head].previous = s
	}
	*head = s
}

func (c *chain) unlink(s slot) {
	removed := c.links[s]
	if removed.hash == unlinked {
		return
	}
	if removed.previous == noSlot {
		*c.head(removed.hash) = removed.next
	} else {
		c.links[removed.previous].next = removed.next
	}
	if removed.next != noSlot {
		c.links[removed.next].previous = removed.previous
	}
	c.links[s] = link{}
}
