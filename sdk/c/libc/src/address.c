// Converts between a socket's address and the runtime's endpoint, in which IPv4 is ::ffff:a.b.c.d.

#include <string.h>

#include "socket.h"

static const uint8_t IPV4_PREFIX[12] = {[10] = 0xff, [11] = 0xff};

bool __pico_is_ipv4(const pico_endpoint *endpoint) {
    return memcmp(endpoint->address, IPV4_PREFIX, sizeof IPV4_PREFIX) == 0;
}

pico_endpoint __pico_loopback(int family) {
    if (family == AF_INET6) return (pico_endpoint){.address = {[15] = 1}};
    return (pico_endpoint){.address = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
}

int __pico_endpoint_from(const struct sockaddr *address, socklen_t length, pico_endpoint *out) {
    if (length < sizeof(struct sockaddr_in)) return fail(EINVAL);
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
        memcpy(out->address, IPV4_PREFIX, sizeof IPV4_PREFIX);
        memcpy(out->address + sizeof IPV4_PREFIX, &ipv4->sin_addr, sizeof ipv4->sin_addr);
        out->port = ntohs(ipv4->sin_port);
        return 0;
    }
    if (address->sa_family != AF_INET6) return fail(EAFNOSUPPORT);
    if (length < sizeof(struct sockaddr_in6)) return fail(EINVAL);
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    memcpy(out->address, &ipv6->sin6_addr, sizeof out->address);
    out->port = ntohs(ipv6->sin6_port);
    return 0;
}

static void give(const void *address, socklen_t whole, struct sockaddr *out, socklen_t *length) {
    memcpy(out, address, whole < *length ? whole : *length);
    *length = whole;
}

void __pico_address_from(pico_endpoint endpoint, int family, struct sockaddr *out, socklen_t *length) {
    if (out == NULL || length == NULL) return;
    if (family == AF_INET6) {
        struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
        memcpy(&ipv6.sin6_addr, endpoint.address, sizeof ipv6.sin6_addr);
        give(&ipv6, sizeof ipv6, out, length);
    } else if (family == AF_INET) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
        // Only the program itself can reach an IPv4 socket from an IPv6 address.
        if (!__pico_is_ipv4(&endpoint)) endpoint = __pico_loopback(AF_INET);
        memcpy(&ipv4.sin_addr, endpoint.address + sizeof IPV4_PREFIX, sizeof ipv4.sin_addr);
        give(&ipv4, sizeof ipv4, out, length);
    } else {
        // An end of a socket pair has no name.
        give(&(sa_family_t){AF_UNIX}, sizeof(sa_family_t), out, length);
    }
}
