package store

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// hasher hashes keys, with a random seed so that nobody can choose keys that collide.
type hasher[K comparable] struct {
	seed maphash.Seed
	// isInteger selects a hash that is several times faster than maphash for the most common keys. It uses salt.
	isInteger bool
	salt      uint64
}

func newHasher[K comparable]() hasher[K] {
	kind := reflect.TypeFor[K]().Kind()
	return hasher[K]{seed: maphash.MakeSeed(), isInteger: kind >= reflect.Int && kind <= reflect.Uint64, salt: rand.Uint64()}
}

func (h *hasher[K]) hash(key K) uint64 {
	switch {
	case h.isInteger && unsafe.Sizeof(key) == 8:
		return mix(*(*uint64)(unsafe.Pointer(&key)) ^ h.salt)
	case h.isInteger && unsafe.Sizeof(key) == 4:
		return mix(uint64(*(*uint32)(unsafe.Pointer(&key))) ^ h.salt)
	default:
		return maphash.Comparable(h.seed, key)
	}
}

// mix spreads each bit of x over the result. One round would leave keys with a common stride in few buckets.
func mix(x uint64) uint64 {
	const oddConstant = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	high, low := bits.Mul64(x, oddConstant)
	high, low = bits.Mul64(high^low, oddConstant)
	return high ^ low
}
