// Looking up hosts and services. The runtime asks DNS; no address is ever turned back into a name.

#define _GNU_SOURCE

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "socket.h"

#define MOST_ADDRESSES 8

struct addresses {
    pico_endpoint all[MOST_ADDRESSES];
    int count;
};

// One allocation for each result, so that a list can be freed from any point.
struct result {
    struct addrinfo info;
    struct sockaddr_in6 address;
    char name[];
};

static const struct {
    const char *name;
    uint16_t port;
} SERVICES[] = {
    {"ftp", 21},  {"ssh", 22},  {"telnet", 23}, {"smtp", 25},   {"domain", 53},      {"gopher", 70}, {"http", 80},
    {"ntp", 123}, {"imap", 143}, {"https", 443}, {"pop3", 110}, {"submission", 587}, {"imaps", 993}, {"pop3s", 995},
};

static int family_of(const pico_endpoint *endpoint) {
    return __pico_is_ipv4(endpoint) ? AF_INET : AF_INET6;
}

static void add(struct addresses *found, pico_endpoint endpoint, int family) {
    if (family == AF_UNSPEC || family == family_of(&endpoint)) found->all[found->count++] = endpoint;
}

static bool parse_address(const char *text, pico_endpoint *out) {
    struct sockaddr_in ipv4 = {.sin_family = AF_INET};
    if (inet_aton(text, &ipv4.sin_addr)) return __pico_endpoint_from((struct sockaddr *)&ipv4, sizeof ipv4, out) == 0;
    return inet_pton(AF_INET6, text, out->address) == 1;
}

static int find_addresses(const char *host, int family, int flags, struct addresses *found) {
    pico_endpoint endpoint = {0};
    if (host == NULL && flags & AI_PASSIVE) {
        add(found, (pico_endpoint){.address = {[10] = 0xff, 0xff}}, family);
        add(found, endpoint, family);
    } else if (host != NULL && parse_address(host, &endpoint)) {
        add(found, endpoint, family);
    } else if (host != NULL && flags & AI_NUMERICHOST) {
        return EAI_NONAME;
    } else if (host == NULL || strcasecmp(host, "localhost") == 0) {
        add(found, __pico_loopback(AF_INET), family);
        add(found, __pico_loopback(AF_INET6), family);
    } else {
        uint8_t answers[MOST_ADDRESSES][16];
        uint32_t count;
        int error = pico_host_look_up(host, strlen(host), answers, MOST_ADDRESSES, &count);
        if (error == ENOENT || error == EINVAL || error == EILSEQ || error == ENAMETOOLONG) return EAI_NONAME;
        if (check(error) != 0) return error == EIO ? EAI_AGAIN : EAI_SYSTEM;
        for (uint32_t index = 0; index < count; index++) {
            memcpy(endpoint.address, answers[index], sizeof endpoint.address);
            add(found, endpoint, family);
        }
    }
    return found->count > 0 ? 0 : EAI_NONAME;
}

static int find_port(const char *service, int flags, uint16_t *port) {
    char *end;
    unsigned long number = strtoul(service, &end, 10);
    if (end != service && *end == '\0') {
        *port = number;
        return number <= UINT16_MAX ? 0 : EAI_SERVICE;
    }
    if (flags & AI_NUMERICSERV) return EAI_NONAME;
    for (size_t index = 0; index < sizeof SERVICES / sizeof *SERVICES; index++) {
        if (strcmp(service, SERVICES[index].name) == 0) {
            *port = SERVICES[index].port;
            return 0;
        }
    }
    return EAI_SERVICE;
}

static struct addrinfo *new_result(pico_endpoint endpoint, int type, const char *name) {
    struct result *result = calloc(1, sizeof *result + (name == NULL ? 0 : strlen(name) + 1));
    if (result == NULL) return NULL;
    result->info = (struct addrinfo){
        .ai_family = family_of(&endpoint),
        .ai_socktype = type,
        .ai_protocol = type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP,
        .ai_addr = (struct sockaddr *)&result->address,
        .ai_addrlen = sizeof result->address,
        .ai_canonname = name == NULL ? NULL : strcpy(result->name, name),
    };
    __pico_address_from(endpoint, result->info.ai_family, result->info.ai_addr, &result->info.ai_addrlen);
    return &result->info;
}

WEAK int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **out) {
    struct addrinfo wanted = hints == NULL ? (struct addrinfo){0} : *hints;
    if (host == NULL && service == NULL) return EAI_NONAME;
    if (wanted.ai_family != AF_UNSPEC && wanted.ai_family != AF_INET && wanted.ai_family != AF_INET6) return EAI_FAMILY;
    if (wanted.ai_socktype != 0 && wanted.ai_socktype != SOCK_STREAM && wanted.ai_socktype != SOCK_DGRAM) {
        return EAI_SOCKTYPE;
    }
    uint16_t port = 0;
    struct addresses found = {0};
    int error = service == NULL ? 0 : find_port(service, wanted.ai_flags, &port);
    if (error == 0) error = find_addresses(host, wanted.ai_family, wanted.ai_flags, &found);
    if (error != 0) return error;

    *out = NULL;
    struct addrinfo **end = out;
    for (pico_endpoint *endpoint = found.all; endpoint < found.all + found.count; endpoint++) {
        endpoint->port = port;
        for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
            if (wanted.ai_socktype != 0 && wanted.ai_socktype != type) continue;
            if (wanted.ai_protocol == (type == SOCK_STREAM ? IPPROTO_UDP : IPPROTO_TCP)) continue;
            *end = new_result(*endpoint, type, end == out && wanted.ai_flags & AI_CANONNAME ? host : NULL);
            if (*end == NULL) {
                freeaddrinfo(*out);
                return EAI_MEMORY;
            }
            end = &(*end)->ai_next;
        }
    }
    return *out == NULL ? EAI_SOCKTYPE : 0;
}

WEAK void freeaddrinfo(struct addrinfo *list) {
    while (list != NULL) {
        struct addrinfo *next = list->ai_next;
        free(list);
        list = next;
    }
}

WEAK int getnameinfo(const struct sockaddr *address, socklen_t length, char *host, socklen_t host_capacity,
                     char *service, socklen_t service_capacity, int flags) {
    pico_endpoint endpoint;
    if (__pico_endpoint_from(address, length, &endpoint) != 0) return EAI_FAMILY;
    if (host != NULL && host_capacity > 0) {
        if (flags & NI_NAMEREQD) return EAI_NONAME;
        const uint8_t *bytes = endpoint.address + (address->sa_family == AF_INET ? 12 : 0);
        if (inet_ntop(address->sa_family, bytes, host, host_capacity) == NULL) return EAI_OVERFLOW;
    }
    if (service != NULL && service_capacity > 0) {
        if ((socklen_t)snprintf(service, service_capacity, "%u", endpoint.port) >= service_capacity) return EAI_OVERFLOW;
    }
    return 0;
}

int *__h_errno_location(void) {
    static _Thread_local int error;
    return &error;
}

WEAK struct hostent *gethostbyname(const char *host) {
    static struct {
        struct hostent entry;
        struct addresses found;
        char name[NI_MAXHOST];
        char *list[MOST_ADDRESSES + 1];
        char *no_aliases[1];
    } last;
    memset(&last, 0, sizeof last);
    int error = find_addresses(host, AF_INET, 0, &last.found);
    if (error != 0) {
        h_errno = error == EAI_NONAME ? HOST_NOT_FOUND : TRY_AGAIN;
        return NULL;
    }
    strlcpy(last.name, host, sizeof last.name);
    for (int index = 0; index < last.found.count; index++) last.list[index] = (char *)last.found.all[index].address + 12;
    last.entry = (struct hostent){
        .h_name = last.name,
        .h_aliases = last.no_aliases,
        .h_addrtype = AF_INET,
        .h_length = sizeof(struct in_addr),
        .h_addr_list = last.list,
    };
    return &last.entry;
}
