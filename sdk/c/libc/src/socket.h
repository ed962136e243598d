// What the files of the BSD sockets share.

#ifndef PICO_SOCKET_H
#define PICO_SOCKET_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "internal.h"

// What is known of a socket, beyond what the runtime knows.
struct socket {
    // It is 0 for a descriptor that is no socket.
    int type;
    int family;
    enum { FRESH, BOUND, LISTENING, CONNECTING, CONNECTED } state;
    // The address that it was bound to. The runtime has the port.
    pico_endpoint local;
    pico_endpoint remote;
    // In nanoseconds, or PICO_FOREVER.
    int64_t receive_timeout;
    int64_t send_timeout;
    // A bit for each option of options.c that is only remembered.
    uint32_t switches;
};

// Returns null, with errno set, if the descriptor is no socket.
struct socket *__pico_socket(int fd);
// Returns why a TCP connection has failed, or 0. It doesn't wait.
int __pico_socket_error(int fd);

int __pico_endpoint_from(const struct sockaddr *address, socklen_t length, pico_endpoint *out);
// It writes no more than `*length` bytes, and sets that to the address's whole length.
void __pico_address_from(pico_endpoint endpoint, int family, struct sockaddr *out, socklen_t *length);
pico_endpoint __pico_loopback(int family);
bool __pico_is_ipv4(const pico_endpoint *endpoint);

#endif
