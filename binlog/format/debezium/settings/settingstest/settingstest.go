// Package settingstest helps the tests of code that reads a connector's properties.
package settingstest

import "heaviside/binlog/format/debezium/settings"

// FirstFault returns the first error that has been recorded in the properties, or nil.
func FirstFault(properties settings.Settings) error {
	if faults := properties.Faults(); len(faults) > 0 {
		return faults[0].Err
	}
	return nil
}
