package transform

import (
	"slices"
	"strings"

	"heaviside/binlog/format/debezium/settings"
)

// MayRoute reports whether the chain can send a table's records to another topic than the table's own.
func MayRoute(properties settings.Settings) bool {
	return slices.ContainsFunc(properties.List("transforms"), func(alias string) bool {
		own := properties.Under("transforms").Under(alias)
		return !strings.HasSuffix(own.Text("type", ""), "ExtractNewRecordState") || own.Text("route.by.field", "") != ""
	})
}
