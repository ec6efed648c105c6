package main

// This file tunes glibc's malloc for librdkafka.
//
// librdkafka makes several allocations for each record, on whichever thread runs the sending goroutine, and frees them
// on another thread. By default glibc gives each thread its own arena, which grows to the size of the whole send queue,
// and returns the pages to the kernel between batches. A single arena that keeps its pages is faster, and uses a third
// of the memory. The function is a C constructor so that it runs before any thread starts.

/*
#include <malloc.h>

__attribute__((constructor)) static void tune_malloc(void) {
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}
*/
import "C"
