package live

import "heaviside/cache/internal/store"

// indexWriter is an *indexLists[I, K, V] of any I.
type indexWriter[K comparable, V any] interface {
	Reset()
	Insert(key K, row V)
	Update(key K, old, row V)
	Delete(key K, old V)
	// View returns an *IndexView[I, K, V] of the writes so far, which must be the same that rows has.
	View(rows *View[K, V]) any
}

// indexLists keeps the keys of the rows that share a value in a doubly linked ring. The rings are stored in
// two maps, and so they have views as the rows do. A write takes constant time, however many rows share the value.
type indexLists[I, K comparable, V any] struct {
	by    func(V) I
	heads *store.Editor[I, listHead[K]]
	// neighbors has no entry for a row that is alone in its ring, so it is empty for a unique column.
	neighbors *store.Editor[K, neighbors[K]]
}

type listHead[K comparable] struct {
	first K
	count int32
}

type neighbors[K comparable] struct{ prev, next K }

func (x *indexLists[I, K, V]) Reset() {
	x.heads = store.NewEditor[I, listHead[K]]()
	x.neighbors = store.NewEditor[K, neighbors[K]]()
}

func (x *indexLists[I, K, V]) View(rows *View[K, V]) any {
	return &IndexView[I, K, V]{rows: rows, heads: x.heads.View(), neighbors: x.neighbors.View()}
}

func (x *indexLists[I, K, V]) Insert(key K, row V) { x.add(x.by(row), key) }
func (x *indexLists[I, K, V]) Delete(key K, old V) { x.remove(x.by(old), key) }

func (x *indexLists[I, K, V]) Update(key K, old, row V) {
	if from, to := x.by(old), x.by(row); from != to {
		x.remove(from, key)
		x.add(to, key)
	}
}

// add puts key at the end of the ring of a value.
func (x *indexLists[I, K, V]) add(value I, key K) {
	if isNaN := value != value; isNaN { // No look-up could find such a value, and no delete either.
		return
	}
	head, ok := x.heads.Get(value)
	if !ok {
		x.heads.Set(value, listHead[K]{first: key, count: 1}, 0)
		return
	}
	last := x.neighborsOf(head.first).prev
	x.join(last, key)
	x.join(key, head.first)
	head.count++
	x.heads.Set(value, head, 0)
}

// remove takes key out of the ring of a value.
func (x *indexLists[I, K, V]) remove(value I, key K) {
	head, _ := x.heads.Get(value)
	if head.count <= 1 {
		x.heads.Delete(value)
		return
	}
	around := x.neighborsOf(key)
	x.neighbors.Delete(key)
	if head.count == 2 {
		x.neighbors.Delete(around.next)
	} else {
		x.join(around.prev, around.next)
	}
	if head.first == key {
		head.first = around.next
	}
	head.count--
	x.heads.Set(value, head, 0)
}

func (x *indexLists[I, K, V]) neighborsOf(key K) neighbors[K] {
	if around, ok := x.neighbors.Get(key); ok {
		return around
	}
	return neighbors[K]{prev: key, next: key}
}

// join makes right the key that follows left.
func (x *indexLists[I, K, V]) join(left, right K) {
	x.neighbors.Set(left, neighbors[K]{prev: x.neighborsOf(left).prev, next: right}, 0)
	x.neighbors.Set(right, neighbors[K]{prev: left, next: x.neighborsOf(right).next}, 0)
}
