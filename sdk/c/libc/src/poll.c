// `poll`, which is also where SIGWINCH is noticed.

#include <signal.h>
#include <stdlib.h>

#include "internal.h"

// A resize wakes no WASI call. So a program that handles SIGWINCH looks for one this often, while it waits.
#define RESIZE_INTERVAL (100 * MILLISECOND)
#define READING (POLLIN | POLLRDNORM)
#define WRITING (POLLOUT | POLLWRNORM)

static __wasi_subscription_t watch(const struct pollfd *entry, __wasi_eventtype_t type) {
    // The two kinds of subscription to a descriptor have one layout.
    return (__wasi_subscription_t){.userdata = (uintptr_t)entry, .u = {.tag = type, .u.fd_read = {entry->fd}}};
}

static __wasi_subscription_t timer(int64_t timeout) {
    __wasi_subscription_clock_t clock = {.id = __WASI_CLOCKID_MONOTONIC, .timeout = timeout < 0 ? INT64_MAX : timeout};
    return (__wasi_subscription_t){.u = {.tag = __WASI_EVENTTYPE_CLOCK, .u.clock = clock}};
}

// WASI fails a whole call for one descriptor that is closed, or that can't be waited on in the way asked. This drops
// those subscriptions, marks the closed ones, and returns how many are left.
static size_t drop_bad(__wasi_subscription_t *subscriptions, size_t count, bool *has_closed) {
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        struct pollfd *entry = (struct pollfd *)(uintptr_t)subscriptions[index].userdata;
        __wasi_subscription_t trial[2] = {subscriptions[index], timer(0)};
        __wasi_event_t events[2];
        __wasi_fdstat_t status;
        size_t fired;
        if (__wasi_poll_oneoff(trial, events, 2, &fired) == 0) {
            subscriptions[kept++] = subscriptions[index];
        } else if (__wasi_fd_fdstat_get(entry->fd, &status) != 0) {
            entry->revents = POLLNVAL;
            *has_closed = true;
        }
    }
    return kept;
}

// `subscriptions` and `events` each have room for two for each descriptor, and one more.
static int wait_once(struct pollfd *fds, nfds_t count, int64_t timeout, __wasi_subscription_t *subscriptions,
                     __wasi_event_t *events) {
    size_t watched = 0;
    for (struct pollfd *entry = fds; entry < fds + count; entry++) {
        entry->revents = 0;
        if (entry->fd < 0) continue;
        if (entry->events & READING) subscriptions[watched++] = watch(entry, __WASI_EVENTTYPE_FD_READ);
        if (entry->events & WRITING) subscriptions[watched++] = watch(entry, __WASI_EVENTTYPE_FD_WRITE);
    }
    size_t fired = 0;
    subscriptions[watched] = timer(timeout);
    int error = __wasi_poll_oneoff(subscriptions, events, watched + 1, &fired);
    if (error == EBADF) {
        bool has_closed = false;
        watched = drop_bad(subscriptions, watched, &has_closed);
        subscriptions[watched] = timer(has_closed ? 0 : timeout);
        error = __wasi_poll_oneoff(subscriptions, events, watched + 1, &fired);
    }
    if (error != 0) return fail(error);
    for (__wasi_event_t *event = events; event < events + fired; event++) {
        if (event->type == __WASI_EVENTTYPE_CLOCK) continue;
        struct pollfd *entry = (struct pollfd *)(uintptr_t)event->userdata;
        short direction = event->type == __WASI_EVENTTYPE_FD_READ ? READING : WRITING;
        entry->revents |= event->error == 0 ? entry->events & direction : POLLERR;
    }
    int ready = 0;
    for (nfds_t index = 0; index < count; index++) ready += fds[index].revents != 0;
    return ready;
}

static bool handles_resizes(void) {
    return __pico_hooks.take_resize != NULL && __pico_hooks.has_handler != NULL && __pico_hooks.has_handler(SIGWINCH);
}

static int wait_or_notice_resize(struct pollfd *fds, nfds_t count, int64_t timeout,
                                 __wasi_subscription_t *subscriptions, __wasi_event_t *events) {
    while (handles_resizes()) {
        if (__pico_hooks.take_resize()) {
            __pico_hooks.raise(SIGWINCH);
            return fail(EINTR);
        }
        if (timeout >= 0 && timeout <= RESIZE_INTERVAL) break;
        int ready = wait_once(fds, count, RESIZE_INTERVAL, subscriptions, events);
        if (ready != 0) return ready;
        if (timeout > 0) timeout -= RESIZE_INTERVAL;
    }
    return wait_once(fds, count, timeout, subscriptions, events);
}

int __pico_poll(struct pollfd *fds, nfds_t count, int64_t timeout) {
    __wasi_subscription_t *subscriptions = calloc(count + 1, 2 * sizeof *subscriptions);
    __wasi_event_t *events = calloc(count + 1, 2 * sizeof *events);
    bool has_room = subscriptions != NULL && events != NULL;
    int ready = has_room ? wait_or_notice_resize(fds, count, timeout, subscriptions, events) : fail(ENOMEM);
    free(subscriptions);
    free(events);
    return ready;
}

int __pico_await(int fd, short events, int64_t timeout) {
    for (;;) {
        int ready = __pico_poll(&(struct pollfd){.fd = fd, .events = events}, 1, timeout);
        bool was_interrupted = ready < 0 && errno == EINTR;
        if (!was_interrupted || (timeout != 0 && !__pico_hooks.restarts(SIGWINCH))) return ready;
    }
}

WEAK int poll(struct pollfd *fds, nfds_t count, int milliseconds) {
    return __pico_poll(fds, count, milliseconds * MILLISECOND);
}
