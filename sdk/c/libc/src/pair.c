// Socket pairs and pipes. Each is a TCP connection of the program to itself.

#define _GNU_SOURCE

#include <fcntl.h>
#include <unistd.h>

#include "socket.h"

static int close_and_fail(int fd) {
    int error = errno;
    close(fd);
    return fail(error);
}

static int connect_to_self(int listener, int ends[2], int flags) {
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    if (listen(listener, 1) != 0 || getsockname(listener, (struct sockaddr *)&address, &length) != 0) return -1;
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    if (ends[1] < 0) return -1;
    if (connect(ends[1], (struct sockaddr *)&address, length) != 0) return close_and_fail(ends[1]);
    ends[0] = accept4(listener, NULL, NULL, flags);
    if (ends[0] < 0) return close_and_fail(ends[1]);
    if (flags & SOCK_NONBLOCK) fcntl(ends[1], F_SETFL, O_NONBLOCK);
    __pico_socket(ends[0])->family = AF_UNIX;
    __pico_socket(ends[1])->family = AF_UNIX;
    return 0;
}

WEAK int socketpair(int family, int type_and_flags, int protocol, int ends[2]) {
    if (family != AF_UNIX) return fail(EAFNOSUPPORT);
    if ((type_and_flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) return fail(EPROTONOSUPPORT);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0) return -1;
    if (connect_to_self(listener, ends, type_and_flags) != 0) return close_and_fail(listener);
    return close(listener);
}

WEAK int pipe2(int ends[2], int flags) {
    return socketpair(AF_UNIX, SOCK_STREAM | (flags & O_NONBLOCK ? SOCK_NONBLOCK : 0), 0, ends);
}

WEAK int pipe(int ends[2]) {
    return pipe2(ends, 0);
}
