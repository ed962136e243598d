// Making, binding and connecting sockets.
//
// The runtime makes a socket only as it connects or binds. So `socket` opens a UDP port to hold a descriptor, and
// `bind` or `connect` then moves the real socket to that number.

#define _GNU_SOURCE

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <wasi/libc.h>

#include "socket.h"

// No socket has a descriptor as high as this.
#define DESCRIPTOR_LIMIT 4096

static struct socket sockets[DESCRIPTOR_LIMIT];

static bool is_socket(int fd) {
    return fd >= 0 && fd < DESCRIPTOR_LIMIT && sockets[fd].type != 0;
}

static void forget_socket(int fd) {
    sockets[fd].type = 0;
}

static ssize_t read_socket(int fd, const struct iovec *pieces, int count) {
    return recvmsg(fd, &(struct msghdr){.msg_iov = (struct iovec *)pieces, .msg_iovlen = count}, 0);
}

static ssize_t write_socket(int fd, const struct iovec *pieces, int count) {
    return sendmsg(fd, &(struct msghdr){.msg_iov = (struct iovec *)pieces, .msg_iovlen = count}, 0);
}

static struct socket *remember(int fd, int family, int type) {
    if (fd >= DESCRIPTOR_LIMIT) {
        errno = EMFILE;
        return NULL;
    }
    __pico_hooks.read_socket = read_socket;
    __pico_hooks.write_socket = write_socket;
    __pico_hooks.forget_socket = forget_socket;
    __pico_hooks.is_socket = is_socket;
    sockets[fd] = (struct socket){
        .type = type,
        .family = family,
        .receive_timeout = PICO_FOREVER,
        .send_timeout = PICO_FOREVER,
    };
    if (family == AF_INET) {
        struct sockaddr_in any = {.sin_family = AF_INET};
        __pico_endpoint_from((struct sockaddr *)&any, sizeof any, &sockets[fd].local);
    }
    return &sockets[fd];
}

// Takes a descriptor that the runtime has just made, or closes it.
static int adopt(int fd, int family, int type, int flags) {
    if (remember(fd, family, type) == NULL) {
        close(fd);
        return fail(EMFILE);
    }
    if (flags & SOCK_NONBLOCK) fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

struct socket *__pico_socket(int fd) {
    if (is_socket(fd)) return &sockets[fd];
    // The functions of pico.h make sockets too.
    __wasi_fdstat_t status;
    if (check(__wasi_fd_fdstat_get(fd, &status)) != 0) return NULL;
    bool is_stream = status.fs_filetype == __WASI_FILETYPE_SOCKET_STREAM;
    if (!is_stream && status.fs_filetype != __WASI_FILETYPE_SOCKET_DGRAM) {
        errno = ENOTSOCK;
        return NULL;
    }
    struct socket *found = remember(fd, AF_INET6, is_stream ? SOCK_STREAM : SOCK_DGRAM);
    if (found == NULL) return NULL;
    pico_peer peer;
    if (!is_stream) {
        found->state = BOUND;
    } else if (pico_socket_peer(fd, &peer) == 0) {
        found->state = CONNECTED;
        found->remote = peer.endpoint;
    } else {
        found->state = LISTENING;
    }
    return found;
}

// Gives the runtime's socket `made` the number and the flags of `fd`.
static int replace(int fd, int made) {
    fcntl(made, F_SETFL, fcntl(fd, F_GETFL));
    return __wasilibc_fd_renumber(made, fd);
}

static bool blocks(int fd) {
    return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

int socket(int family, int type_and_flags, int protocol) {
    int type = type_and_flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (family != AF_INET && family != AF_INET6) return fail(EAFNOSUPPORT);
    if (type != SOCK_STREAM && type != SOCK_DGRAM) return fail(EPROTONOSUPPORT);
    if (protocol != 0 && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP)) return fail(EPROTONOSUPPORT);
    int fd;
    if (check(pico_udp_bind_private(0, &fd)) != 0) return -1;
    return adopt(fd, family, type, type_and_flags);
}

// A TCP port takes connections from now on, and not only from `listen`.
static int open_port(int fd, struct socket *self, pico_endpoint local) {
    int made;
    bool is_stream = self->type == SOCK_STREAM;
    int error = is_stream ? pico_tcp_listen_private(local.port, &made) : pico_udp_bind_private(local.port, &made);
    if (check(error) != 0 || replace(fd, made) != 0) return -1;
    self->local = local;
    self->state = BOUND;
    return 0;
}

WEAK int bind(int fd, const struct sockaddr *address, socklen_t length) {
    struct socket *self = __pico_socket(fd);
    pico_endpoint local;
    if (self == NULL || __pico_endpoint_from(address, length, &local) != 0) return -1;
    if (self->state != FRESH) return fail(EINVAL);
    return open_port(fd, self, local);
}

WEAK int listen(int fd, int backlog) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    if (self->type != SOCK_STREAM) return fail(EOPNOTSUPP);
    if (self->state == CONNECTING || self->state == CONNECTED) return fail(EINVAL);
    if (self->state == FRESH && open_port(fd, self, self->local) != 0) return -1;
    self->state = LISTENING;
    return 0;
}

int accept4(int fd, struct sockaddr *address, socklen_t *length, int flags) {
    struct socket *listener = __pico_socket(fd);
    if (listener == NULL) return -1;
    if (listener->state != LISTENING) return fail(EINVAL);
    if (listener->receive_timeout >= 0 && blocks(fd) && __pico_await(fd, POLLIN, listener->receive_timeout) == 0) {
        return fail(EAGAIN);
    }
    int accepted;
    if (check(__wasi_sock_accept(fd, 0, &accepted)) != 0) return -1;
    if (adopt(accepted, listener->family, SOCK_STREAM, flags) < 0) return -1;
    pico_peer peer = {0};
    pico_socket_peer(accepted, &peer);
    sockets[accepted].state = CONNECTED;
    sockets[accepted].remote = peer.endpoint;
    __pico_address_from(peer.endpoint, listener->family, address, length);
    return accepted;
}

WEAK int accept(int fd, struct sockaddr *address, socklen_t *length) {
    return accept4(fd, address, length, 0);
}

int __pico_socket_error(int fd) {
    if (__pico_await(fd, POLLIN, 0) != 1) return 0;
    uint8_t byte;
    size_t length;
    __wasi_roflags_t flags;
    int error = __wasi_sock_recv(fd, &(__wasi_iovec_t){&byte, 1}, 1, __WASI_RIFLAGS_RECV_PEEK, &length, &flags);
    return error == EAGAIN ? 0 : error;
}

// Tells how a connection that was begun without blocking stands.
static int finish_connecting(int fd, struct socket *self) {
    if (__pico_await(fd, POLLOUT, 0) != 1) return fail(EALREADY);
    if (check(__pico_socket_error(fd)) != 0) return -1;
    self->state = CONNECTED;
    return 0;
}

// As on Linux, to call 0.0.0.0 or :: is to call this computer.
static pico_endpoint with_loopback_for_any(pico_endpoint remote) {
    static const uint8_t ZEROES[16];
    size_t start = __pico_is_ipv4(&remote) ? 12 : 0;
    if (memcmp(remote.address + start, ZEROES, sizeof ZEROES - start) != 0) return remote;
    pico_endpoint loopback = __pico_loopback(start == 0 ? AF_INET6 : AF_INET);
    loopback.port = remote.port;
    return loopback;
}

WEAK int connect(int fd, const struct sockaddr *address, socklen_t length) {
    struct socket *self = __pico_socket(fd);
    pico_endpoint remote;
    if (self == NULL || __pico_endpoint_from(address, length, &remote) != 0) return -1;
    remote = with_loopback_for_any(remote);
    if (self->type == SOCK_STREAM) {
        if (self->state == CONNECTING) return finish_connecting(fd, self);
        if (self->state == CONNECTED || self->state == LISTENING) return fail(EISCONN);
        int made;
        if (check(pico_tcp_connect(&remote, blocks(fd) ? self->send_timeout : 0, &made)) != 0) return -1;
        if (replace(fd, made) != 0) return -1;
    }
    self->remote = remote;
    self->state = self->type == SOCK_STREAM && !blocks(fd) ? CONNECTING : CONNECTED;
    return self->state == CONNECTING ? fail(EINPROGRESS) : 0;
}

WEAK int shutdown(int fd, int how) {
    if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR) return fail(EINVAL);
    __wasi_sdflags_t flags = (how != SHUT_WR ? __WASI_SDFLAGS_RD : 0) | (how != SHUT_RD ? __WASI_SDFLAGS_WR : 0);
    return check(__wasi_sock_shutdown(fd, flags));
}

// A program is never told this computer's addresses, so a connection's own end is on loopback.
int getsockname(int fd, struct sockaddr *address, socklen_t *length) {
    struct socket *self = __pico_socket(fd);
    uint32_t port;
    if (self == NULL || check(pico_socket_port(fd, &port)) != 0) return -1;
    bool has_peer = self->state == CONNECTING || self->state == CONNECTED;
    pico_endpoint local = has_peer ? __pico_loopback(self->family) : self->local;
    local.port = self->state == FRESH && self->type == SOCK_STREAM ? 0 : port;
    __pico_address_from(local, self->family, address, length);
    return 0;
}

int getpeername(int fd, struct sockaddr *address, socklen_t *length) {
    struct socket *self = __pico_socket(fd);
    if (self == NULL) return -1;
    if (self->state == CONNECTING) finish_connecting(fd, self);
    if (self->state != CONNECTED) return fail(ENOTCONN);
    __pico_address_from(self->remote, self->family, address, length);
    return 0;
}
