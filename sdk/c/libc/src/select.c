// `select`, by way of `poll`. No descriptor ever has an exceptional condition.

#include <signal.h>
#include <sys/select.h>

#include "internal.h"

// Longer timeouts than this, in seconds, never end.
#define LONGEST (INT64_MAX / SECOND - 1)

static bool has(const fd_set *set, int fd) {
    return set != NULL && FD_ISSET(fd, set);
}

static void clear(fd_set *set, int limit) {
    for (int fd = 0; set != NULL && fd < limit; fd++) FD_CLR(fd, set);
}

static int wait_for_sets(int limit, fd_set *reading, fd_set *writing, fd_set *exceptional, int64_t timeout) {
    struct pollfd fds[FD_SETSIZE];
    nfds_t count = 0;
    for (int fd = 0; fd < limit; fd++) {
        short events = (has(reading, fd) ? POLLIN : 0) | (has(writing, fd) ? POLLOUT : 0);
        if (events != 0) fds[count++] = (struct pollfd){.fd = fd, .events = events};
    }
    if (__pico_poll(fds, count, timeout) < 0) return -1;
    for (nfds_t index = 0; index < count; index++) {
        if (fds[index].revents & POLLNVAL) return fail(EBADF);
    }
    clear(reading, limit);
    clear(writing, limit);
    clear(exceptional, limit);
    int ready = 0;
    for (struct pollfd *entry = fds; entry < fds + count; entry++) {
        short happened = entry->revents & POLLERR ? entry->events : entry->revents;
        if (happened & POLLIN) {
            FD_SET(entry->fd, reading);
            ready++;
        }
        if (happened & POLLOUT) {
            FD_SET(entry->fd, writing);
            ready++;
        }
    }
    return ready;
}

WEAK int pselect(int limit, fd_set *reading, fd_set *writing, fd_set *exceptional, const struct timespec *timeout,
                 const sigset_t *mask) {
    if (limit < 0 || limit > FD_SETSIZE) return fail(EINVAL);
    if (timeout != NULL && (timeout->tv_sec < 0 || timeout->tv_nsec < 0)) return fail(EINVAL);
    bool ends = timeout != NULL && timeout->tv_sec < LONGEST;
    int64_t nanoseconds = ends ? timeout->tv_sec * SECOND + timeout->tv_nsec : PICO_FOREVER;
    sigset_t old_mask;
    sigprocmask(SIG_SETMASK, mask, &old_mask);
    int ready = wait_for_sets(limit, reading, writing, exceptional, nanoseconds);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return ready;
}

WEAK int select(int limit, fd_set *reading, fd_set *writing, fd_set *exceptional, struct timeval *timeout) {
    if (timeout == NULL) return pselect(limit, reading, writing, exceptional, NULL, NULL);
    struct timespec precise = {
        .tv_sec = timeout->tv_sec + timeout->tv_usec / 1000000,
        .tv_nsec = timeout->tv_usec % 1000000 * 1000,
    };
    return pselect(limit, reading, writing, exceptional, &precise, NULL);
}
