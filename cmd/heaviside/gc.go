package main

import (
	"os"
	"runtime/debug"
)

// collectEarly is for a command whose heap is mostly a table with no pointers in it, or buffers, which cost the garbage collector little.
// By default, the heap would grow to twice their size. The GOGC variable still wins.
func collectEarly() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}
