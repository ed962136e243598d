// Reading, writing and closing, which sockets and the terminal each have a hand in.

#include <unistd.h>
#include <wasi/libc.h>

#include "internal.h"

// wasi-libc looks for the folders that a program was given only once, so it must look before any descriptor changes.
// Its own function replaces this one, in a program that opens files.
WEAK void __wasilibc_populate_preopens(void) {}

struct hooks __pico_hooks;
bool __pico_stdin_is_nonblocking;

static bool is_socket(int fd) {
    return __pico_hooks.is_socket != NULL && __pico_hooks.is_socket(fd);
}

static ssize_t count_or_fail(int error, size_t count) {
    return error == 0 ? (ssize_t)count : fail(error == ENOTCAPABLE ? EBADF : error);
}

ssize_t __pico_read_plainly(int fd, const struct iovec *pieces, int count) {
    size_t done = 0;
    int error = __wasi_fd_read(fd, (const __wasi_iovec_t *)pieces, count, &done);
    return count_or_fail(error, done);
}

ssize_t __pico_write_plainly(int fd, const struct iovec *pieces, int count) {
    size_t done = 0;
    int error = __wasi_fd_write(fd, (const __wasi_ciovec_t *)pieces, count, &done);
    return count_or_fail(error, done);
}

ssize_t readv(int fd, const struct iovec *pieces, int count) {
    if (count < 0) return fail(EINVAL);
    if (is_socket(fd)) return __pico_hooks.read_socket(fd, pieces, count);
    // Any other terminal is `/dev/tty`, whose keys are those of the standard input.
    if (fd > STDERR_FILENO && __pico_hooks.read_terminal != NULL && isatty(fd)) fd = STDIN_FILENO;
    if (fd != STDIN_FILENO) return __pico_read_plainly(fd, pieces, count);
    if (__pico_stdin_is_nonblocking && __pico_await(fd, POLLIN, 0) == 0) return fail(EAGAIN);
    if (__pico_hooks.read_terminal == NULL) return __pico_read_plainly(fd, pieces, count);
    for (int index = 0; index < count; index++) {
        if (pieces[index].iov_len > 0) return __pico_hooks.read_terminal(pieces[index].iov_base, pieces[index].iov_len);
    }
    return 0;
}

ssize_t writev(int fd, const struct iovec *pieces, int count) {
    if (count < 0) return fail(EINVAL);
    if (is_socket(fd)) return __pico_hooks.write_socket(fd, pieces, count);
    if (__pico_hooks.write_terminal != NULL) return __pico_hooks.write_terminal(fd, pieces, count);
    return __pico_write_plainly(fd, pieces, count);
}

WEAK ssize_t read(int fd, void *bytes, size_t capacity) {
    return readv(fd, &(struct iovec){.iov_base = bytes, .iov_len = capacity}, 1);
}

WEAK ssize_t write(int fd, const void *bytes, size_t length) {
    return writev(fd, &(struct iovec){.iov_base = (void *)bytes, .iov_len = length}, 1);
}

WEAK int close(int fd) {
    __wasilibc_populate_preopens();
    if (is_socket(fd)) __pico_hooks.forget_socket(fd);
    return check(__wasi_fd_close(fd));
}

// wasi-libc has this in one object with `close`, so neither can be replaced alone.
int __wasilibc_fd_renumber(int from, int to) {
    __wasilibc_populate_preopens();
    return check(__wasi_fd_renumber(from, to));
}
