// Sockets' options.

#include <netinet/tcp.h>
#include <string.h>
#include <sys/time.h>

#include "socket.h"

// The runtime's buffer for each direction of a connection.
#define BUFFER_SIZE (256 << 10)
#define MICROSECOND 1000
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

struct option {
    int level;
    int name;
};

// These are remembered, and change nothing: a port is free once it is closed, nothing is held back to fill a packet,
// and the uplink probes every idle connection.
static const struct option SWITCHES[] = {
    {SOL_SOCKET, SO_REUSEADDR}, {SOL_SOCKET, SO_REUSEPORT}, {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_BROADCAST}, {IPPROTO_TCP, TCP_NODELAY}, {IPPROTO_IPV6, IPV6_V6ONLY},
};
// These are only advice, which is not taken.
static const struct option HINTS[] = {
    {SOL_SOCKET, SO_RCVBUF},      {SOL_SOCKET, SO_SNDBUF},    {IPPROTO_TCP, TCP_KEEPIDLE},
    {IPPROTO_TCP, TCP_KEEPINTVL}, {IPPROTO_TCP, TCP_KEEPCNT}, {IPPROTO_IP, IP_TOS},
};

static int find(const struct option *options, int count, int level, int name) {
    for (int index = 0; index < count; index++) {
        if (options[index].level == level && options[index].name == name) return index;
    }
    return -1;
}

static int64_t *timeout_named(struct socket *self, int level, int name) {
    if (level == SOL_SOCKET && name == SO_RCVTIMEO) return &self->receive_timeout;
    if (level == SOL_SOCKET && name == SO_SNDTIMEO) return &self->send_timeout;
    return NULL;
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t length) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    int64_t *timeout = timeout_named(self, level, name);
    if (timeout != NULL) {
        if (length < sizeof(struct timeval)) return fail(EINVAL);
        const struct timeval *time = value;
        bool ends = (time->tv_sec > 0 || time->tv_usec > 0) && time->tv_sec < INT32_MAX;
        *timeout = ends ? time->tv_sec * SECOND + time->tv_usec * MICROSECOND : PICO_FOREVER;
        return 0;
    }
    if (find(HINTS, COUNT(HINTS), level, name) >= 0) return 0;
    int index = find(SWITCHES, COUNT(SWITCHES), level, name);
    if (index < 0) return fail(ENOPROTOOPT);
    if (length < sizeof(int)) return fail(EINVAL);
    self->switches &= ~(1u << index);
    if (*(const int *)value != 0) self->switches |= 1u << index;
    return 0;
}

// Returns -1 for an option that has no number as its value.
static int number_named(int fd, const struct socket *self, int level, int name) {
    int index = find(SWITCHES, COUNT(SWITCHES), level, name);
    if (index >= 0) return self->switches >> index & 1;
    if (level != SOL_SOCKET) return -1;
    switch (name) {
    case SO_TYPE:
        return self->type;
    case SO_DOMAIN:
        return self->family;
    case SO_ACCEPTCONN:
        return self->state == LISTENING;
    case SO_RCVBUF:
    case SO_SNDBUF:
        return BUFFER_SIZE;
    case SO_ERROR:
        return self->type == SOCK_STREAM && self->state >= CONNECTING ? __pico_socket_error(fd) : 0;
    default:
        return -1;
    }
}

static int give(const void *answer, socklen_t whole, void *value, socklen_t *length) {
    if (*length > whole) *length = whole;
    memcpy(value, answer, *length);
    return 0;
}

int getsockopt(int fd, int level, int name, void *value, socklen_t *length) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    int64_t *timeout = timeout_named(self, level, name);
    if (timeout != NULL) {
        int64_t nanoseconds = *timeout < 0 ? 0 : *timeout;
        struct timeval time = {.tv_sec = nanoseconds / SECOND, .tv_usec = nanoseconds % SECOND / MICROSECOND};
        return give(&time, sizeof time, value, length);
    }
    int number = number_named(fd, self, level, name);
    return number < 0 ? fail(ENOPROTOOPT) : give(&number, sizeof number, value, length);
}
