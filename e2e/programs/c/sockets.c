// BSD sockets on loopback. It prints the same when it is built for Linux.
//
// With the argument `listen`, it only holds TCP and UDP port 7 open. With a port, it calls that first.

#define _GNU_SOURCE

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/time.h>
#include <unistd.h>

#define FLOOD (3 << 20)
#define NAME(error) case error: return #error
#define SHOW(call) show(#call, call)

static const char *name_of(int error) {
    switch (error) {
        NAME(0); NAME(EAGAIN); NAME(EADDRINUSE); NAME(ECONNREFUSED); NAME(EINPROGRESS); NAME(ENOTCONN); NAME(EBADF);
        NAME(EISCONN); NAME(EDESTADDRREQ); NAME(ENOTSOCK); NAME(EINVAL);
    }
    return strerror(error);
}

static void show(const char *call, long result) {
    printf("%s = %ld %s\n", call, result, result < 0 ? name_of(errno) : "");
}

static struct sockaddr *any(struct sockaddr_in *address) {
    return (struct sockaddr *)address;
}

static int open_port(int type, int port, struct sockaddr_in *address) {
    int fd = socket(AF_INET, type, 0);
    socklen_t length = sizeof *address;
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    inet_pton(AF_INET, "127.0.0.1", &address->sin_addr);
    if (bind(fd, any(address), length) != 0 || getsockname(fd, any(address), &length) != 0) exit(1);
    if (type == SOCK_STREAM && listen(fd, 8) != 0) exit(1);
    return fd;
}

static void *count_and_answer(void *listener) {
    struct sockaddr_in peer;
    socklen_t length = sizeof peer;
    int fd = accept(*(int *)listener, any(&peer), &length);
    static char bytes[5000];
    unsigned sum = 0;
    for (ssize_t count; (count = read(fd, bytes, sizeof bytes)) > 0;) {
        for (ssize_t index = 0; index < count; index++) sum = sum * 31 + (unsigned char)bytes[index];
    }
    FILE *stream = fdopen(fd, "w");
    fprintf(stream, "%s sent what sums to %u\n", inet_ntoa(peer.sin_addr), sum);
    fclose(stream);
    return NULL;
}

static void call(const char *port) {
    struct addrinfo *found;
    SHOW(getaddrinfo("localhost", port, &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, &found));
    int fd = socket(found->ai_family, found->ai_socktype, found->ai_protocol);
    SHOW(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    SHOW(connect(fd, found->ai_addr, found->ai_addrlen));
    SHOW(connect(fd, found->ai_addr, found->ai_addrlen));
    freeaddrinfo(found);
    static char flood[FLOOD];
    for (int index = 0; index < FLOOD; index++) flood[index] = index % 251;
    SHOW(send(fd, flood, FLOOD, MSG_NOSIGNAL));
    SHOW(shutdown(fd, SHUT_WR));
    char answer[100] = "";
    SHOW(recv(fd, answer, sizeof answer - 1, MSG_WAITALL));
    fputs(answer, stdout);
    close(fd);
}

static void stream_between_threads(void) {
    struct sockaddr_in address;
    int listener = open_port(SOCK_STREAM, 0, &address);
    int rival = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(bind(rival, any(&address), sizeof address));
    pthread_t server;
    pthread_create(&server, NULL, count_and_answer, &listener);
    char port[NI_MAXSERV];
    getnameinfo(any(&address), sizeof address, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    call(port);
    pthread_join(server, NULL);
}

static void without_blocking(void) {
    struct sockaddr_in address;
    int listener = open_port(SOCK_STREAM, 0, &address);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    SHOW(accept(listener, NULL, NULL));
    int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    char bytes[16];
    SHOW(recv(client, bytes, 1, 0));
    SHOW(connect(client, any(&address), sizeof address));
    SHOW(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1));
    int server = accept(listener, NULL, NULL);
    SHOW(poll(&(struct pollfd){.fd = client, .events = POLLOUT}, 1, -1));
    int number = -1;
    SHOW(getsockopt(client, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number}) + number);
    SHOW(read(client, bytes, 1));
    SHOW(recv(server, bytes, 1, MSG_DONTWAIT));
    setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 10000}, sizeof(struct timeval));
    SHOW(read(server, bytes, 1));

    SHOW(write(client, "hello", 5));
    fd_set reading, exceptional;
    FD_ZERO(&reading);
    FD_SET(client, &reading);
    FD_SET(server, &reading);
    exceptional = reading;
    SHOW(select(FD_SETSIZE, &reading, NULL, &exceptional, NULL));
    SHOW(FD_ISSET(server, &reading) - FD_ISSET(client, &reading));
    SHOW(ioctl(server, FIONREAD, &number) == 0 ? number : -1);
    SHOW(recv(server, bytes, 2, MSG_PEEK));
    SHOW(recv(server, bytes, sizeof bytes, 0));
    close(client);
    SHOW(read(server, bytes, 1));
    struct pollfd closed = {.fd = client, .events = POLLIN};
    SHOW(poll(&closed, 1, -1) == 1 && closed.revents == POLLNVAL);
    SHOW(listen(STDOUT_FILENO, 1));
}

static void datagrams(void) {
    struct sockaddr_in address, sender;
    int server = open_port(SOCK_DGRAM, 0, &address);
    int client = socket(AF_INET, SOCK_DGRAM, 0);
    SHOW(send(client, "lost", 4, 0));
    SHOW(connect(client, any(&address), sizeof address));
    SHOW(write(client, "question", 8));
    char bytes[16] = "";
    socklen_t length = sizeof sender;
    SHOW(recvfrom(server, bytes, 5, 0, any(&sender), &length));
    printf("%s from %s\n", bytes, inet_ntoa(sender.sin_addr));
    SHOW(sendto(server, "answer", 6, 0, any(&sender), length));
    SHOW(read(client, bytes, sizeof bytes));
}

static void pipes(void) {
    int ends[2];
    char bytes[8];
    SHOW(pipe(ends));
    SHOW(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 0));
    SHOW(write(ends[1], "last", 4));
    close(ends[1]);
    SHOW(read(ends[0], bytes, sizeof bytes));
    SHOW(read(ends[0], bytes, sizeof bytes));
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    SHOW(write(ends[0], "back", 4));
    SHOW(read(ends[1], bytes, sizeof bytes));
}

// It takes what comes, so that a caller who got through would not be left waiting.
static int hold_ports(void) {
    struct sockaddr_in address;
    struct pollfd ports[2] = {
        {.fd = open_port(SOCK_STREAM, 7, &address), .events = POLLIN},
        {.fd = open_port(SOCK_DGRAM, 7, &address), .events = POLLIN},
    };
    puts("listening");
    fflush(stdout);
    return poll(ports, 2, -1);
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "listen") == 0) return hold_ports();
    if (count > 1) call(arguments[1]);
    stream_between_threads();
    without_blocking();
    datagrams();
    pipes();
}
