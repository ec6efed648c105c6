//go:build peers

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

const ticksPerSecond = 100

// cpuSeconds returns the user and system time of all of a process's threads.
func cpuSeconds(pid int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(text), ") ")
	fields := strings.Fields(rest)
	if len(fields) < 13 {
		return 0 // the process has ended, which the caller detects by other means
	}
	user, _ := strconv.ParseFloat(fields[11], 64)
	system, _ := strconv.ParseFloat(fields[12], 64)
	return (user + system) / ticksPerSecond
}

// machineCPUSeconds returns the time for which the machine's cores have been busy.
func machineCPUSeconds() float64 {
	text, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, waiting, interrupts, softInterrupts float64
	_, _ = fmt.Sscanf(string(text), "cpu %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &waiting, &interrupts, &softInterrupts)
	return (user + nice + system + interrupts + softInterrupts) / ticksPerSecond
}

// peakMemory returns a process's peak resident size, in MiB.
func peakMemory(pid int) float64 {
	return mebibytes(procField(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"))
}

// privateMemory returns a process's current resident size, in MiB, without the pages of its program files.
func privateMemory(pid int) float64 {
	return mebibytes(procField(fmt.Sprintf("/proc/%d/status", pid), "RssAnon"))
}

// procField returns the value of a "name: value" line in a file under /proc, or "" if there is none.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func mebibytes(field string) float64 {
	kB, _ := strconv.ParseFloat(strings.TrimSuffix(field, " kB"), 64)
	return kB / 1024
}
