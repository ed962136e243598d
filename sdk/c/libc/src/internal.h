// What the files of this library share. The library adds the parts of POSIX that wasi-libc lacks, and replaces a few.

#ifndef PICO_INTERNAL_H
#define PICO_INTERNAL_H

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <wasi/api.h>

#include "pico.h"

// A program may define a function of this name itself.
#define WEAK __attribute__((weak))

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

// These are set once a program uses sockets or termios. A program that uses neither links neither.
struct hooks {
    bool (*is_socket)(int fd);
    ssize_t (*read_socket)(int fd, const struct iovec *pieces, int count);
    ssize_t (*write_socket)(int fd, const struct iovec *pieces, int count);
    void (*forget_socket)(int fd);
    ssize_t (*read_terminal)(char *bytes, size_t capacity);
    ssize_t (*write_terminal)(int fd, const struct iovec *pieces, int count);
    bool (*take_resize)(void);
    bool (*has_handler)(int number);
    bool (*restarts)(int number);
    int (*raise)(int number);
};

extern struct hooks __pico_hooks;
// WASI has this flag only for files and sockets.
extern bool __pico_stdin_is_nonblocking;

ssize_t __pico_read_plainly(int fd, const struct iovec *pieces, int count);
ssize_t __pico_write_plainly(int fd, const struct iovec *pieces, int count);
// As `poll`, with a timeout in nanoseconds.
int __pico_poll(struct pollfd *fds, nfds_t count, int64_t timeout);
// Returns 1 once the descriptor is ready, 0 at the timeout, or -1. It obeys SA_RESTART.
int __pico_await(int fd, short events, int64_t timeout);

static inline int fail(int error) {
    errno = error;
    return -1;
}

// Turns an import's result into a POSIX function's.
static inline int check(int error) {
    return error == 0 ? 0 : fail(error);
}

static inline int64_t monotonic_now(void) {
    __wasi_timestamp_t now = 0;
    return __wasi_clock_time_get(__WASI_CLOCKID_MONOTONIC, 1, &now) == 0 ? (int64_t)now : 0;
}

#endif
