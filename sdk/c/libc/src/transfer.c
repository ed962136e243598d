// Sending and receiving on sockets.

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "socket.h"

#define LONGEST_DATAGRAM 65535

// Only for a wait that the runtime wouldn't end by itself. Returns 0 once the socket is ready.
static int await_ready(int fd, short events, int flags, int64_t timeout) {
    if (!(flags & MSG_DONTWAIT) && (timeout < 0 || fcntl(fd, F_GETFL) & O_NONBLOCK)) return 0;
    int ready = __pico_await(fd, events, flags & MSG_DONTWAIT ? 0 : timeout);
    if (ready == 0) return fail(EAGAIN);
    return ready < 0 ? -1 : 0;
}

static size_t total_length(const struct msghdr *message) {
    size_t total = 0;
    for (int index = 0; index < message->msg_iovlen; index++) total += message->msg_iov[index].iov_len;
    return total;
}

static ssize_t receive_some(int fd, const struct socket *self, struct iovec piece, int flags) {
    if (await_ready(fd, POLLIN, flags, self->receive_timeout) != 0) return -1;
    size_t length;
    __wasi_roflags_t ignored;
    __wasi_riflags_t peek = flags & MSG_PEEK ? __WASI_RIFLAGS_RECV_PEEK : 0;
    int error = __wasi_sock_recv(fd, (__wasi_iovec_t *)&piece, 1, peek, &length, &ignored);
    return error == 0 ? (ssize_t)length : fail(error);
}

static ssize_t receive_stream(int fd, const struct socket *self, struct msghdr *message, int flags) {
    if (self->state != CONNECTING && self->state != CONNECTED) return fail(ENOTCONN);
    message->msg_namelen = 0;
    ssize_t total = 0;
    for (int index = 0; index < message->msg_iovlen; index++) {
        struct iovec rest = message->msg_iov[index];
        while (rest.iov_len > 0) {
            bool has_enough = total > 0 && !(flags & MSG_WAITALL);
            ssize_t length = receive_some(fd, self, rest, has_enough ? flags | MSG_DONTWAIT : flags);
            if (length <= 0) return total > 0 ? total : length;
            total += length;
            bool is_drained = (size_t)length < rest.iov_len && !(flags & MSG_WAITALL);
            if (is_drained || flags & MSG_PEEK) return total;
            rest.iov_base = (char *)rest.iov_base + length;
            rest.iov_len -= length;
        }
    }
    return total;
}

// A connected socket drops what comes from anywhere but its peer.
static ssize_t take_datagram(int fd, const struct socket *self, uint8_t *bytes, pico_endpoint *from, int flags) {
    for (;;) {
        if (await_ready(fd, POLLIN, flags, self->receive_timeout) != 0) return -1;
        uint32_t length;
        pico_peer sender;
        int attachment;
        if (check(pico_udp_receive(fd, bytes, LONGEST_DATAGRAM, &length, &sender, &attachment)) != 0) return -1;
        if (attachment != PICO_NO_BUFFER) (void)__wasi_fd_close(attachment);
        *from = sender.endpoint;
        if (self->state != CONNECTED || memcmp(from, &self->remote, sizeof *from) == 0) return length;
    }
}

// Returns how many bytes had room.
static size_t scatter(const uint8_t *bytes, size_t length, const struct msghdr *message) {
    size_t done = 0;
    for (int index = 0; index < message->msg_iovlen; index++) {
        struct iovec piece = message->msg_iov[index];
        size_t count = piece.iov_len < length - done ? piece.iov_len : length - done;
        memcpy(piece.iov_base, bytes + done, count);
        done += count;
    }
    return done;
}

static ssize_t receive_datagram(int fd, const struct socket *self, struct msghdr *message, int flags) {
    if (flags & MSG_PEEK) return fail(EOPNOTSUPP);
    uint8_t *bytes = malloc(LONGEST_DATAGRAM);
    if (bytes == NULL) return fail(ENOMEM);
    pico_endpoint from;
    ssize_t length = take_datagram(fd, self, bytes, &from, flags);
    if (length >= 0) {
        ssize_t given = scatter(bytes, length, message);
        if (given < length) message->msg_flags = MSG_TRUNC;
        if (!(flags & MSG_TRUNC)) length = given;
        __pico_address_from(from, self->family, message->msg_name, &message->msg_namelen);
    }
    free(bytes);
    return length;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    if (flags & MSG_OOB) return fail(EOPNOTSUPP);
    message->msg_flags = 0;
    message->msg_controllen = 0;
    if (self->type == SOCK_STREAM) return receive_stream(fd, self, message, flags);
    return receive_datagram(fd, self, message, flags);
}

// A socket that blocks would wait for room for all of the bytes, so with a time limit it stops blocking for a moment.
static ssize_t send_some(int fd, const struct socket *self, struct iovec piece, int flags) {
    if (!(flags & MSG_DONTWAIT) && self->send_timeout < 0) return __pico_write_plainly(fd, &piece, 1);
    if (await_ready(fd, POLLOUT, flags, self->send_timeout) != 0) return -1;
    int old_flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, old_flags | O_NONBLOCK);
    ssize_t length = __pico_write_plainly(fd, &piece, 1);
    fcntl(fd, F_SETFL, old_flags);
    return length;
}

static ssize_t send_stream(int fd, const struct socket *self, const struct msghdr *message, int flags) {
    if (self->state != CONNECTING && self->state != CONNECTED) return fail(ENOTCONN);
    ssize_t total = 0;
    for (int index = 0; index < message->msg_iovlen; index++) {
        struct iovec rest = message->msg_iov[index];
        while (rest.iov_len > 0) {
            ssize_t length = send_some(fd, self, rest, flags);
            if (length < 0) return total > 0 ? total : -1;
            total += length;
            rest.iov_base = (char *)rest.iov_base + length;
            rest.iov_len -= length;
        }
    }
    return total;
}

static ssize_t send_datagram(int fd, const struct socket *self, const struct msghdr *message, int flags) {
    pico_endpoint to = self->remote;
    if (message->msg_name == NULL && self->state != CONNECTED) return fail(EDESTADDRREQ);
    if (message->msg_name != NULL && __pico_endpoint_from(message->msg_name, message->msg_namelen, &to) != 0) return -1;
    if (total_length(message) > LONGEST_DATAGRAM) return fail(EMSGSIZE);
    if (await_ready(fd, POLLOUT, flags, self->send_timeout) != 0) return -1;
    uint8_t *bytes = malloc(total_length(message) + 1);
    if (bytes == NULL) return fail(ENOMEM);
    size_t length = 0;
    for (int index = 0; index < message->msg_iovlen; index++) {
        memcpy(bytes + length, message->msg_iov[index].iov_base, message->msg_iov[index].iov_len);
        length += message->msg_iov[index].iov_len;
    }
    int error = pico_udp_send(fd, &to, bytes, length, PICO_NO_BUFFER);
    free(bytes);
    return error == 0 ? (ssize_t)length : fail(error);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    if (flags & MSG_OOB || message->msg_controllen != 0) return fail(EOPNOTSUPP);
    if (self->type == SOCK_STREAM) return send_stream(fd, self, message, flags);
    return send_datagram(fd, self, message, flags);
}

WEAK ssize_t recvfrom(int fd, void *bytes, size_t capacity, int flags, struct sockaddr *from, socklen_t *from_length) {
    struct iovec piece = {.iov_base = bytes, .iov_len = capacity};
    struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    if (from != NULL) {
        message.msg_name = from;
        message.msg_namelen = *from_length;
    }
    ssize_t length = recvmsg(fd, &message, flags);
    if (length >= 0 && from != NULL) *from_length = message.msg_namelen;
    return length;
}

WEAK ssize_t sendto(int fd, const void *bytes, size_t length, int flags, const struct sockaddr *to, socklen_t to_length) {
    struct iovec piece = {.iov_base = (void *)bytes, .iov_len = length};
    struct msghdr message = {.msg_name = (void *)to, .msg_namelen = to_length, .msg_iov = &piece, .msg_iovlen = 1};
    return sendmsg(fd, &message, flags);
}

WEAK ssize_t recv(int fd, void *bytes, size_t capacity, int flags) {
    return recvfrom(fd, bytes, capacity, flags, NULL, NULL);
}

WEAK ssize_t send(int fd, const void *bytes, size_t length, int flags) {
    return sendto(fd, bytes, length, flags, NULL, 0);
}
