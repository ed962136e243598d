// The requests of `ioctl` that mean something here.

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "internal.h"

// FIONREAD counts no more of a socket's bytes than this.
#define MOST_COUNTED (64 << 10)

static int set_nonblocking(int fd, bool is_nonblocking) {
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0) return -1;
    return fcntl(fd, F_SETFL, is_nonblocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK);
}

// Only a TCP socket can be asked how much waits. For anything else the count is 1 or 0.
static int count_unread(int fd, int *count) {
    *count = __pico_await(fd, POLLIN, 0);
    if (*count <= 0) return *count;
    __wasi_iovec_t piece = {.buf = malloc(MOST_COUNTED), .buf_len = MOST_COUNTED};
    if (piece.buf == NULL) return fail(ENOMEM);
    size_t length;
    __wasi_roflags_t flags;
    if (__wasi_sock_recv(fd, &piece, 1, __WASI_RIFLAGS_RECV_PEEK, &length, &flags) == 0) *count = length;
    free(piece.buf);
    return 0;
}

int ioctl(int fd, int request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    switch (request) {
    case FIONBIO:
        return set_nonblocking(fd, *(int *)argument != 0);
    case FIONREAD:
        return count_unread(fd, argument);
    case TIOCGWINSZ:
        return tcgetwinsize(fd, argument);
    default:
        return fail(ENOTTY);
    }
}
