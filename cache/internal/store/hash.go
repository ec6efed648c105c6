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
	if h.isInteger {
		return mix(integerOf(key) ^ h.salt)
	}
	return maphash.Comparable(h.seed, key)
}

// integerOf returns the bits of a key that is an integer. The compiler keeps only the case for its size.
func integerOf[K comparable](key K) uint64 {
	switch p := unsafe.Pointer(&key); unsafe.Sizeof(key) {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

// mix spreads each bit of x over the result. One round would leave keys with a common stride in few buckets.
func mix[W uint64](x W) uint64 {
	const oddConstant = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	high, low := bits.Mul64(uint64(x), oddConstant)
	high, low = bits.Mul64(high^low, oddConstant)
	return high ^ low
}
