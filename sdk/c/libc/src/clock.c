// The time that a program has used. WASI has no clock for that, so all the time since it started counts.

#include <sys/resource.h>
#include <time.h>

#include "internal.h"

static int64_t started;

__attribute__((constructor(101))) static void note_start(void) {
    started = monotonic_now();
}

// CLOCKS_PER_SEC is a billion.
WEAK clock_t clock(void) {
    return monotonic_now() - started;
}

WEAK int getrusage(int who, struct rusage *usage) {
    clock_t used = who == RUSAGE_CHILDREN ? 0 : clock();
    *usage = (struct rusage){.ru_utime = {.tv_sec = used / SECOND, .tv_usec = used % SECOND / 1000}};
    return 0;
}

// wasi-libc's local time is always UTC, so there is no zone to read.
WEAK void tzset(void) {}
