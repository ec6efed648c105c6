package debezium

import (
	"cmp"
	"slices"

	"heaviside/binlog/format"
)

// sortAsJavaHashMap puts tables in the order in which Debezium lists them, which is by their buckets in a hash table.
// nameOf returns a table's name as database.table.
func sortAsJavaHashMap[T any](tables []T, nameOf func(T) string) {
	buckets := uint32(16)
	for len(tables) > int(buckets/4*3) {
		buckets *= 2
	}
	bucketOf := func(table T) uint32 {
		hash := uint32(format.JavaHash([]byte(nameOf(table))))
		return (hash ^ hash>>16) % buckets
	}
	slices.SortStableFunc(tables, func(a, b T) int { return cmp.Compare(bucketOf(a), bucketOf(b)) })
}
